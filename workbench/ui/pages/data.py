"""Choosing, reading, preparing and filtering the records."""

from functools import partial
from typing import Any

import streamlit as st

from workbench.data import Record
from workbench.data.fields import as_label
from workbench.data.sources import tfds_catalogue
from workbench.errors import NoSourceError, WorkbenchError
from workbench.render.difference import difference_html
from workbench.render.escaping import plain
from workbench.ui.components import messages, widgets
from workbench.ui.components.job_view import show_jobs
from workbench.ui.components.tables import table
from workbench.ui.components.widgets import form
from workbench.ui.session import state
from workbench.ui.workers import calls, jobs, reading
from workbench.ui.workers.reading import Overview

_change = partial(state.change, "data")


def show() -> None:
    data, overview, is_misread = state.config().data, None, False
    st.subheader(plain(data.source), anchor=False)
    show_jobs("download")
    try:
        overview = calls.reading_call(reading.overview, data, True)
    except tfds_catalogue.NotPreparedError as absent:
        st.info(plain(absent.state))
        widgets.button(
            "Download and prepare",
            jobs.start,
            ["download", data.source],
            data.source,
            type="primary",
        )
    except WorkbenchError as error:
        messages.error(error.message)
        is_misread = not isinstance(error, NoSourceError)
        if data.fields or data.filters or data.prepare or data.keep or data.chat:
            st.button(
                "Forget the chosen fields and filters",
                on_click=lambda: _change(fields=(), filters=(), prepare={}, keep=None, chat=False),
            )
    if overview:
        _preview(overview)
        if not data.chat:
            _preparing(overview)
        _sampling()
    with st.expander(
        "How the source is read", expanded=is_misread or bool(overview and overview.error)
    ):
        _reading()
    with st.expander("TensorFlow Datasets"):
        _catalogue()


def _preview(overview: Overview) -> None:
    data = state.config().data
    left, middle, right = st.columns([2, 2, 1])
    with left:
        widgets.control(
            st.multiselect,
            "Text fields" if data.fields else "Text fields (the likeliest is chosen)",
            overview.fields,
            lambda fields: _change(fields=fields),
            key="text fields",
            options=overview.text_paths,
            accept_new_options=True,
            select_all=False,
        )
    with middle:
        form(data, ["filters"], _change, "filtering")
    with right:
        form(data, ["limit"], _change, "limiting")
    if overview.looks_like_chat or data.chat:
        widgets.chat_switch()
    if overview.error:
        messages.warning(overview.error)
    if overview.passing is not None:
        whole = f" of {overview.records:,}" if overview.records else ""
        messages.caption(f"{overview.passing:,}{whole} records are used.")
    for notice in overview.notices:
        messages.caption(notice)
    rows = [{name: as_label(value)[:300] for name, value in row.items()} for row in overview.rows]
    long = {name for row in rows for name, text in row.items() if len(text) > 60}
    widths = {name: st.column_config.Column(width=320) for name in long}  # so that others show
    table(rows, "first rows", height=min(248, 38 + 35 * len(rows)), column_config=widths)


def _preparing(overview: Overview) -> None:
    is_used = any(how.non_defaults() for how in overview.preparations.values())
    with st.expander(
        "Prepare the text (in use)" if is_used else "Prepare the text", key="preparing"
    ):
        field = overview.fields[0]
        if len(overview.fields) > 1:
            field = st.selectbox("Field to prepare", overview.fields, width=260)
        preparation = overview.preparations[field]

        def prepare(**values: Any) -> None:
            changed = {**overview.preparations, field: preparation.replace(**values)}
            _change(prepare={name: how for name, how in changed.items() if how.non_defaults()})

        groups = ["prefix", "suffix"], ["normal_form", "fold_whitespace", "lower"], ["replace"]
        for column, names in zip(st.columns(3), groups, strict=True):
            with column:
                form(preparation, names, prepare, f"prepare {names[0]}")
        data = state.config().data
        with messages.showing_errors():
            if record := calls.move(data, "at", state.view().record) or calls.move(data, "at", 0):
                st.caption(
                    f"Record {record.number:,}, before and after. Struck through: removed. "
                    "Underlined: added."
                )
                st.html(difference_html(record.unprepared[field], record.texts[field]))


def _sampling() -> None:
    with st.expander("Look at a sample"):
        st.caption(
            "Drawn from the whole dataset, to step through in Inspect. It never limits an export."
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            size = st.number_input("Records", 1, 1000, 100, width=150)
            seed = st.number_input("Seed", 0, value=0, width=150)
            is_wanted = st.button("Draw the sample")
        if is_wanted:
            records: list[Record] = calls.move(state.config().data, "sample", size, seed)
            state.inspect([record.number for record in records], f"the sample of seed {seed}")
            st.rerun()


def _reading() -> None:
    data = state.config().data
    groups = (
        ["read_as", "encoding", "unit", "keep_blank_lines", "skip_bad_rows"],
        ["separator", "header", "quotes"],
        ["skip_rows", "table", "split"],
    )
    for column, group in zip(st.columns(3), groups, strict=True):
        with column:
            form(data, group, _change, f"reading {group[0]}")


def _catalogue() -> None:
    ready = tfds_catalogue.on_disk()
    widgets.control(
        st.selectbox,
        "A dataset on this machine, or one of the catalogue's text datasets",
        None,
        lambda name: state.open_source(f"tfds:{name}"),
        key="catalogue",
        options=[*ready, *tfds_catalogue.text_datasets()],
        format_func=lambda name: f"{name} (on this machine)" if name in ready else name,
        index=None,
        accept_new_options=True,
        placeholder="NAME or NAME/CONFIG",
    )
    st.caption("Nothing is downloaded until you have seen its size.")
