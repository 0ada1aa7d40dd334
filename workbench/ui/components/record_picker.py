"""Moving through the records: by step, by number and by search."""

import re
from typing import Any

import streamlit as st

from workbench.config import DataOptions
from workbench.data import Record
from workbench.errors import WorkbenchError
from workbench.progress import count_of
from workbench.render.escaping import plain
from workbench.ui.components import messages, widgets
from workbench.ui.session import state
from workbench.ui.workers import calls, reading
from workbench.ui.workers.reading import Overview

_MOVE_KEY = "stepping wish"  # a callback can't draw progress, so it only notes where to go


def current_record(data: DataOptions) -> Record:
    view = state.view()
    name, *arguments = st.session_state.pop(_MOVE_KEY, None) or ("stay",)
    if name == "search":
        _search(data, *arguments)
    elif name == "at" and (found := calls.move(data, "at", *arguments)):
        view.go_to(found.number)
    elif name == "at":
        st.toast(
            "There is no record beyond this one."
            if arguments[0] >= 0
            else "This is the first record."
        )
    record: Record | None = calls.move(data, "at", view.record) or calls.move(
        data, "at", view.record, True
    )
    if record is None:
        calls.reading_call(reading.overview, data)  # says so if the source has none at all
        raise WorkbenchError("No record passes the filters.")
    if record.number != view.record:
        if view.record:
            st.toast(f"Record {view.record:,} is not there, or is filtered out.")
        view.record, view.pin = record.number, None
    return record


def _search(data: DataOptions, query: str, start: int) -> None:
    view = state.view()
    found: Record | None = calls.move(data, "search", query, start) or calls.move(
        data, "search", query, 0
    )
    if found is None:
        st.toast(plain(f'No record has "{query}".'))
        return
    view.go_to(found.number)
    for field, text in found.texts.items():
        if match := re.search(re.escape(query), text, re.IGNORECASE):
            view.field = field if len(found.texts) > 1 else None
            view.pin = len(text[: match.start()].encode()), len(text[: match.end()].encode())
            return


def show(overview: Overview, field: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        _position(overview)
        st.space("stretch")
        _field_and_search(overview, field)
    if overview.error:
        messages.warning(overview.error)


def _position(overview: Overview) -> None:
    view = state.view()
    is_first, is_last = view.record == 0, view.record == overview.last
    if view.listed:
        is_first, is_last = view.record == view.listed[0], view.record == view.listed[-1]
    st.button(
        "Previous", on_click=_step, args=(-1,), disabled=is_first, icon=":material/chevron_left:"
    )
    widgets.control(
        st.text_input,
        "Record",
        str(view.record),
        _go_to_number,
        key="record number",
        width=76,
        label_visibility="collapsed",
    )
    st.button(
        "Next",
        on_click=_step,
        args=(1,),
        disabled=is_last,
        icon=":material/chevron_right:",
        icon_position="right",
    )
    st.caption(
        plain(_extent(overview)),
        width="content",
        help=plain(view.listed_as) if view.listed else None,
    )
    if view.listed:
        st.button(
            "All",
            on_click=_unlist,
            help="Step through all records again",
            icon=":material/close:",
            type="tertiary",
        )


def _field_and_search(overview: Overview, field: str) -> None:
    widgets.control(
        st.selectbox,
        "Text field",
        field,
        lambda chosen: _show_field(chosen, overview),
        key="shown field",
        options=overview.text_paths,
        width=150,
        label_visibility="collapsed",
        icon=":material/notes:",
    )
    st.text_input(
        "Search the records",
        key="record search",
        on_change=_find,
        args=(0,),
        placeholder="Search the records",
        icon=":material/search:",
        width=180,
        label_visibility="collapsed",
    )
    if st.session_state["record search"]:
        st.button("Find next", on_click=_find, args=(1,))


def _extent(overview: Overview) -> str:
    view = state.view()
    if view.record in view.listed:
        return f"{view.listed.index(view.record) + 1} of {len(view.listed):,} listed"
    if overview.passing is None:
        return ""
    if overview.records in (None, overview.passing):
        return count_of(overview.passing, "record")
    return f"{overview.passing:,} of {count_of(overview.records, 'record')}"


def _request_move(*wish: Any) -> None:
    st.session_state[_MOVE_KEY] = wish


def _unlist() -> None:
    state.view().listed, state.view().seek = (), None


def _step(direction: int) -> None:
    view = state.view()
    if view.listed:
        place = view.listed.index(view.record) + direction if view.record in view.listed else 0
        view.go_to(view.listed[place % len(view.listed)])
    else:
        _request_move("at", view.record + direction, direction < 0)


def _go_to_number(entered: str) -> None:
    digits = entered.replace(",", "").strip()
    if not digits.isdecimal() or len(digits) > 15:
        raise WorkbenchError(f'"{entered}" is not a record\'s number. They count from 0.')
    state.view().go_to(int(digits))


def _find(skip: int) -> None:
    if query := st.session_state["record search"]:
        _request_move("search", query, state.view().record + skip)


def _show_field(field: str, overview: Overview) -> None:
    """Among several chosen fields this switches the view; otherwise it chooses the field."""
    view = state.view()
    view.field = field if field in overview.fields else None
    if field not in overview.fields:
        state.change("data", fields=[field])
    view.go_to(view.record)
