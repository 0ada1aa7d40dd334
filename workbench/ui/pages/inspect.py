"""One record, or typed text, under every tokenizer."""

import streamlit as st

from workbench.backends import Frame
from workbench.data import Record
from workbench.data.fields import as_label
from workbench.errors import WorkbenchError
from workbench.render.markdown import plain
from workbench.ui import calls, lenses, reading, state, stepping, widgets
from workbench.ui.token_view import token_view

_MOST_CHARACTERS = 2_000_000


def show() -> None:
    data, view = state.config().data, state.view()
    record, field, frame = None, "", Frame()
    with st.container():  # so that the view keeps its place, and its state, whatever is said here
        try:
            record = stepping.current_record(data)
            overview = calls.reading_call(reading.overview, data)
            field = view.field if view.field in overview.fields else overview.fields[0]
            frame = Frame(overview.preparations[field].prefix, overview.preparations[field].suffix)
            stepping.show(overview, field)
        except WorkbenchError as fault:
            widgets.error(fault)
            st.button("Change how it is read", on_click=state.go_to_page, args=("data",))
    _tokens(record, field, frame)


@st.fragment
def _tokens(record: Record | None, field: str, frame: Frame) -> None:
    """A fragment, so that a keystroke reruns only this."""
    config, view = state.config(), state.view()
    text = view.typed if view.typed is not None else record.texts[field] if record else ""
    is_cut, text = len(text) > _MOST_CHARACTERS, text[:_MOST_CHARACTERS]
    data = config.data if record else None
    with st.container(), st.spinner("Tokenizing"):
        panes = [calls.pane(entry, data, text, frame) for entry in config.tokenizers]
    token_view(text, panes)

    if not config.tokenizers:
        st.info("Add a tokenizer in the sidebar.")
    lenses.show(panes, data)
    with st.container(horizontal=True, vertical_alignment="center"):
        if view.typed is not None and record:
            st.caption("This is your own text. The data is unchanged.", width="content")
            st.button(
                "Back to the record", on_click=view.go_to, args=(record.number,), type="tertiary"
            )
        elif record:
            others = {**record.texts, **record.fields}
            facts = [
                f"{name}: {_short(as_label(value))}"
                for name, value in others.items()
                if name != field
            ]
            cut = [f"Only the first {_MOST_CHARACTERS:,} characters are shown."] * is_cut
            st.caption(plain("  ·  ".join(cut + facts[:8])))
    state.write_address()


def _short(text: str) -> str:
    text = " ".join(text[:200].split())
    return text if len(text) <= 70 else f"{text[:70]}…"
