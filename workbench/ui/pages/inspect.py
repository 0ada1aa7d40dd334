"""One record, or typed text, under every tokenizer."""

from dataclasses import replace

import streamlit as st

from workbench.data import Record
from workbench.data.fields import as_label
from workbench.data.sources.tfds_catalogue import NotPreparedError
from workbench.errors import NoSourceError, WorkbenchError
from workbench.render.markdown import plain
from workbench.review.contributing import Place
from workbench.review.report import marks_of
from workbench.review.store import Review
from workbench.ui import (
    address,
    calls,
    lenses,
    messages,
    notes,
    reading,
    seeking,
    state,
    stepping,
    widgets,
)
from workbench.ui.reading import Overview
from workbench.ui.token_view import token_view

_MOST_CHARACTERS = 2_000_000


def show() -> None:
    data, view = state.config().data, state.view()
    record, place = None, Place("")
    with st.container():  # so that the view keeps its place, and its state, whatever is said here
        try:
            record = stepping.current_record(data)
            overview = calls.reading_call(reading.overview, data)
            if view.seek and view.pin is None and view.sought != view.visit:
                _seek(record, overview)
            field = view.field if view.field in overview.fields else overview.fields[0]
            place = Place.of(record, field, overview.preparations[field])
            stepping.show(overview, field)
            if overview.looks_like_chat or data.chat:
                widgets.chat_switch()
        except NoSourceError as fault:
            messages.error(f"{fault} Choose the data in the sidebar.")
        except NotPreparedError as absent:
            st.info(plain(absent.state))
            st.button("Get it on the Data page", on_click=state.go_to_page, args=("data",))
        except WorkbenchError as fault:
            messages.error(fault)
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
        place = Place.of(record, field, overview.preparations[field])
        panes = [
            calls.pane(entry, config.data, place)
            for entry in config.tokenizers
            if not record.conversation
        ]
        if span := seeking.span_of(panes, *view.seek):
            view.field, view.pin = field if len(overview.fields) > 1 else None, span
            return


@st.fragment
def _tokens(record: Record | None, place: Place) -> None:
    """A fragment, so that a keystroke reruns only this."""
    config, view = state.config(), state.view()
    if view.typed is not None and not place.conversation:
        place = Place(view.typed, frame=place.frame)
    shown = replace(place, text=place.text[:_MOST_CHARACTERS])
    data = config.data if record else None
    with st.container(), st.spinner("Tokenizing"):
        panes = [calls.pane(entry, data, shown) for entry in config.tokenizers]
        review = _review()
    # Each template renders a conversation its own way. The first one's text leads.
    text = next((pane.encoding.text for pane in panes if pane.encoding is not None), shown.text)
    own, resolved = (notes.notes_on(review, place), review.resolved) if review else ([], set())
    marks = marks_of([note for note in own if note.id not in resolved])
    token_view(text, panes, notes=marks, isFixed=bool(place.conversation), isShort=bool(review))
    if not config.tokenizers:
        widgets.ask_for_a_tokenizer()
    if review:
        notes.writing(review, place, text)
    lenses.show(panes, data)
    if record:
        _about(record, place)
    address.write()


def _review() -> Review | None:
    """The open review, as long as the records shown are its own."""
    if name := state.view().review:
        with messages.showing_errors():
            review = Review(name)
            if state.in_workspace(review.config).data == state.in_workspace(state.config()).data:
                return review
            messages.caption(f"Notes are hidden, since this is not the data of the review {name}.")
    return None


def _about(record: Record, place: Place) -> None:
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
