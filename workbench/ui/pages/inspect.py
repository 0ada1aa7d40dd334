"""One record, or typed text, under every tokenizer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import streamlit as st

from workbench.chat.panes import TextLocation
from workbench.data import Record
from workbench.data.fields import as_label
from workbench.data.sources.tfds_catalogue import NotPreparedError
from workbench.errors import Message, NoSourceError, WorkbenchError
from workbench.render.escaping import plain
from workbench.render.token_view import Pane
from workbench.review.report import marks_of
from workbench.review.store import Review
from workbench.tokens import Kind
from workbench.tokens.encoding import disagreements
from workbench.ui.components import messages, notes, record_picker, token_details, widgets
from workbench.ui.components.token_view import token_view
from workbench.ui.session import state, url_state
from workbench.ui.workers import calls, reading
from workbench.ui.workers.reading import Overview

_MOST_CHARACTERS = 2_000_000


def show() -> None:
    data, view = state.config().data, state.view()
    record, place = None, TextLocation("")
    with st.container():  # so that messages here do not move the view and reset it
        try:
            record = record_picker.current_record(data)
            overview = calls.reading_call(reading.overview, data)
            if view.seek and view.pin is None and view.sought != view.visit:
                _seek(record, overview)
            field = view.field if view.field in overview.fields else overview.fields[0]
            place = TextLocation.of(record, field, overview.preparations[field])
            record_picker.show(overview, field)
            if overview.looks_like_chat or data.chat:
                widgets.chat_switch()
        except NoSourceError as error:
            messages.error(Message(error.message, " Choose the data in the sidebar."))
        except NotPreparedError as absent:
            st.info(plain(absent.state))
            st.button("Get it on the Data page", on_click=state.go_to_page, args=("data",))
        except WorkbenchError as error:
            messages.error(error.message)
            st.button("Change how it is read", on_click=state.go_to_page, args=("data",))
    _tokens(record, place)
    if view.review:
        notes.keep_up(view.review)


def _seek(record: Record, overview: Overview) -> None:
    """Pin the bytes that the finding which led here is about, in whichever field has them."""
    config, view = state.config(), state.view()
    assert view.seek
    view.sought = view.visit
    for field in overview.fields:
        place = TextLocation.of(record, field, overview.preparations[field])
        panes = [
            calls.pane(entry, config.data, place)
            for entry in config.tokenizers
            if not record.conversation
        ]
        if span := span_of(panes, *view.seek):
            view.field, view.pin = field if len(overview.fields) > 1 else None, span
            return


@st.fragment
def _tokens(record: Record | None, place: TextLocation) -> None:
    """A fragment, so that a keystroke reruns only this."""
    config, view = state.config(), state.view()
    if view.typed is not None and not place.conversation:
        place = TextLocation(view.typed, affixes=place.affixes)
    shown = replace(place, text=place.text[:_MOST_CHARACTERS])
    data = config.data if record else None
    with st.container(), st.spinner("Tokenizing"):
        panes = [calls.pane(entry, data, shown) for entry in config.tokenizers]
        review = _review()
    # Each template renders a conversation its own way. The first one's text leads.
    text = next((pane.encoding.text for pane in panes if pane.encoding is not None), shown.text)
    record_notes, resolved = (
        (notes.notes_on(review, place), review.resolved) if review else ([], set())
    )
    marks = marks_of([note for note in record_notes if note.id not in resolved])
    token_view(text, panes, notes=marks, isFixed=bool(place.conversation), isShort=bool(review))
    if not config.tokenizers:
        widgets.ask_for_a_tokenizer()
    if review:
        notes.writing(review, place, text)
    token_details.show(panes, data)
    if record:
        _about(record, place)
    url_state.write()


def _review() -> Review | None:
    """The open review, as long as the records shown are its own."""
    if name := state.view().review:
        with messages.showing_errors():
            review = Review(name)
            if state.in_workspace(review.config).data == state.in_workspace(state.config()).data:
                return review
            messages.caption(f"Notes are hidden, since this is not the data of the review {name}.")
    return None


def _about(record: Record, place: TextLocation) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if place.record is None:
            st.caption("This is your own text. The data is unchanged.", width="content")
            st.button(
                "Back to the record",
                on_click=state.view().go_to,
                args=(record.number,),
                type="tertiary",
            )
            return
        others = {**record.texts, **record.fields}
        facts = [
            f"{name}: {_short(as_label(value))}"
            for name, value in others.items()
            if name != place.field
        ]
        if len(place.text) > _MOST_CHARACTERS:
            facts.insert(0, f"Only the first {_MOST_CHARACTERS:,} characters are shown.")
        st.caption(plain("  ·  ".join(facts[:8])))


def _short(text: str) -> str:
    text = " ".join(text[:200].split())
    return text if len(text) <= 70 else f"{text[:70]}…"


def span_of(
    panes: Sequence[Pane], name: str, check: str, causes: Sequence[str] = ()
) -> tuple[int, int] | None:
    encoding = next((pane.encoding for pane in panes if pane.name == name), None)
    if encoding is None:
        return None
    tokens, content = np.stack([encoding.starts, encoding.ends], axis=1), encoding.text.encode()
    unknown = tokens[encoding.kinds == Kind.UNKNOWN]
    spelled = [
        (at, at + len(cause.encode()))
        for cause in causes
        if (at := content.find(cause.encode())) >= 0
    ]
    if check == "disagreement":
        spans = disagreements(
            [
                p.encoding
                for p in panes
                if p.encoding is not None and p.encoding.text == encoding.text
            ]
        ).tolist()
        spans.sort(key=lambda span: span[0] - span[1])
    elif check in ("special_strings", "control_ids"):
        spans = sorted(spelled)
    else:
        lost = encoding.lost.tolist()
        # If punctuation is dropped on purpose, prefer any other loss.
        lost.sort(key=lambda span: not any(span[0] <= start < span[1] for start, _ in spelled))
        spans = unknown.tolist() if check == "unknown_tokens" else [*lost, *unknown.tolist()]
    return (int(spans[0][0]), int(spans[0][1])) if spans else None
