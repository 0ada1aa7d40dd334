"""A review's notes on a page, and writing one from Inspect."""

from collections.abc import Collection, Sequence
from urllib.parse import unquote

import streamlit as st

from workbench.chat.panes import TextLocation
from workbench.errors import WorkbenchError
from workbench.render.escaping import plain
from workbench.review.entries import Note, Resolution, digest_of
from workbench.review.notes import add_note, pin_example
from workbench.review.report import place_of
from workbench.review.store import Review, folder_of
from workbench.ui.components import messages, widgets
from workbench.ui.session import state
from workbench.ui.workers import calls

_ALL = "all tokenizers"
_A_PAGE = 10
_HERE = "here"


def author() -> str:
    if not (name := st.session_state.get("author", "").strip()):
        raise WorkbenchError("Enter your name first, so that the others know who wrote it.")
    return str(name)


def author_box() -> None:
    remembered = unquote(st.context.cookies.get("workbench-author", ""))  # by page.js
    st.session_state.setdefault("author", remembered)
    st.text_input("Your name", key="author", persist_state="session", width=200)


def notes_on(review: Review, place: TextLocation) -> list[Note]:
    """Notes are matched by the text's hash, so none is shown on bytes that it was not written
    about."""
    digest = digest_of(place.text)
    return [
        note for note in review.notes if (note.record, note.text_digest) == (place.record, digest)
    ]


def show(review: Review, notes: Sequence[Note], stale: Collection[str], key: str) -> None:
    is_in_inspect = key == _HERE  # where only a fragment runs again
    resolved, pages = review.resolved, -(-len(notes) // _A_PAGE)
    page = st.pagination(pages, key=f"{key} page {pages}") if pages > 1 else 1
    for note in notes[(page - 1) * _A_PAGE : page * _A_PAGE]:
        badges = " :green-badge[resolved]" if note.id in resolved else ""
        if note.id in stale:
            badges += " :orange-badge[stale]"
        about = "  ·  ".join(filter(None, [note.signature, place_of(note)]))
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"{plain(note.text)}  \n:small[{plain(' '.join(about.split()))}]{badges}",
                width="stretch",
            )
            if note.record is not None:
                st.button(
                    "Show", on_click=_go_to, args=(note, is_in_inspect), key=f"{key} show {note.id}"
                )
            is_open = note.id not in resolved
            widgets.button(
                "Resolve" if is_open else "Reopen",
                _resolve,
                review,
                note,
                is_open,
                where="note" if is_in_inspect else "page",
                key=f"{key} resolve {note.id}",
            )


def _go_to(note: Note, is_in_inspect: bool) -> None:
    view = state.view()
    view.go_to(note.record or 0, note.span)
    view.field, view.listed = note.field, ()
    if not is_in_inspect:
        state.go_to_page("inspect")


def _resolve(review: Review, note: Note, is_resolved: bool) -> None:
    review.add(Resolution, author=author(), note=note.id, is_resolved=is_resolved)


def writing(review: Review, place: TextLocation, shown: str) -> None:
    pin = state.view().pin
    with st.container(border=True):
        about = (
            f"the selected bytes {pin[0]}–{pin[1]}"
            if pin
            else "this text (click a token to narrow it)"
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input(
                plain(f"Note on {about}, in the review {review.name}"),
                key="note text",
                persist_state="session",
            )
            st.selectbox("About", [_ALL, *review.header.tokenizers], key="note about", width=200)
            author_box()
        with st.container(horizontal=True):
            widgets.button("Add the note", _add, review, place, shown, where="note", type="primary")
            widgets.button(
                "Pin as an example", _pin, review, place, where="note", icon=":material/keep:"
            )
        messages.show_refusal("note")
        if any(example.text == place.text for example in review.examples):
            st.caption("Pinned, with each tokenizer's tokens.")
        show(review, notes_on(review, place), (), _HERE)


def _add(review: Review, place: TextLocation, shown: str) -> None:
    about, text = st.session_state["note about"], st.session_state["note text"]
    if not text.strip():
        raise WorkbenchError("Write the note first.")
    add_note(
        review, author(), text, place, state.view().pin, None if about == _ALL else about, shown
    )
    st.session_state["note text"] = ""


def _pin(review: Review, place: TextLocation) -> None:
    panes = [calls.pane(entry, None, place) for entry in review.config.tokenizers]
    pin_example(review, author(), st.session_state["note text"], place, panes)
    st.session_state["note text"] = ""


def keep_up(name: str) -> None:
    """Draw the page again when a colleague adds to the review."""
    _watch(name, _stamp(name))


@st.fragment(run_every=3)
def _watch(name: str, seen: int) -> None:
    if _stamp(name) != seen:
        st.rerun()


def _stamp(name: str) -> int:
    entries = folder_of(name) / "entries"
    return entries.stat().st_mtime_ns if entries.is_dir() else 0
