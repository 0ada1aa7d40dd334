"""Compare over the whole corpus. Each check and metric links to its records."""

import json
from pathlib import Path
from typing import Any

import streamlit as st

from workbench.comparison.comparison import Comparison
from workbench.comparison.report import NO_BEST, add_comparison
from workbench.comparison.results import ComparisonData
from workbench.config import TokenizerConfig
from workbench.config.file import Config
from workbench.config.option_names import option_info
from workbench.errors import Message, WorkbenchError
from workbench.progress import count_of
from workbench.render.document import Html
from workbench.render.escaping import plain
from workbench.render.token_view import colour_of
from workbench.ui.components import comparison_views, messages, widgets
from workbench.ui.components.widgets import form
from workbench.ui.session import state
from workbench.ui.workers import calls, jobs, reading, tokenizing
from workbench.ui.workers.stamps import config_stamp

_NONE = "(nothing)"


def show() -> None:
    config = state.config()
    if not config.tokenizers:
        widgets.ask_for_a_tokenizer()
        return
    _options(config)
    with st.container():
        usable = [position for position, entry in enumerate(config.tokenizers) if _loads(entry)]
        if not usable:
            return
        comparison = _results(config.replace(tokenizers=[config.tokenizers[n] for n in usable]))
    comparison = comparison.at(config.compare.context_length, config.compare.width)
    comparison.colours = list(map(colour_of, usable))
    comparison_views.summary(comparison)
    st.caption(NO_BEST)
    comparison_views.details(comparison)
    for notice in comparison.data.notices:
        messages.caption(notice)

    def page() -> str:
        add_comparison(document := Html(f"Tokenizers on {config.data.source}"), comparison)
        return str(document)

    st.download_button(
        "Download as one page",
        page,
        "comparison.html",
        "text/html",
        on_click="ignore",
        icon=":material/download:",
    )


def _loads(entry: TokenizerConfig) -> bool:
    try:
        with st.spinner(plain(f"Loading {entry.label}")):
            calls.load(entry)
    except WorkbenchError as error:
        messages.error(Message(f"{entry.label} is left out. ", error.message))
        return False
    return True


def _options(config: Config) -> None:
    options, overview = config.compare, calls.reading_call(reading.overview, config.data)
    fields = [_NONE, *(path for path in overview.paths if path not in overview.fields)]
    labels = [tokenizer.label for tokenizer in config.tokenizers]

    def choice(label: str, name: str, **more: Any) -> None:
        def apply(field: str) -> None:
            cleared = {"aligned_by": None, "reference": None} if name == "by" else {}
            state.change("compare", **cleared | {name: None if field == _NONE else field})

        current = getattr(options, name) or _NONE
        widgets.control(
            st.selectbox,
            label,
            current,
            apply,
            key=name,
            options=list(dict.fromkeys([*fields, current])),
            **more,
        )

    with st.container(horizontal=True):
        widgets.control(
            st.selectbox, "Baseline", labels[0], _make_baseline, key="baseline", options=labels
        )
        choice("Slice by", "by")
        if options.by:
            choice(
                "Parallel text, aligned by",
                "aligned_by",
                help=option_info("aligned_by").help,
            )
        if options.aligned_by:
            form(
                options,
                ["reference"],
                lambda **values: state.change("compare", **values),
                "premium",
            )


def _make_baseline(label: str) -> None:
    entries = sorted(state.config().tokenizers, key=lambda entry: entry.label != label)
    state.set_config(state.config_to_export().replace(tokenizers=entries))
    for position in range(len(entries)):  # an open panel would now show another tokenizer
        st.session_state[f"tokenizer {position}"] = False


def _results(config: Config) -> Comparison:
    """Show a preview of the first records at once, while a job counts all of them."""
    to_count = config.replace(compare=config.compare.replace(context_length=1024, width=1024))
    key = json.dumps([to_count.non_defaults(), config_stamp(config)])
    job, mine = jobs.find(key), st.session_state.get("comparison job")
    me = st.session_state.setdefault("watcher", object())
    if mine and mine is not job:
        mine.leave(me)
    if job and job.has_succeeded:
        return _read(job) or _preview(key, to_count)
    with st.spinner("Counting the first records"):
        first = _preview(key, to_count)
    if first.data.share == 1:
        return first
    st.session_state["comparison job"] = job = job or jobs.start(
        ["compare"], "Comparing", to_count, key
    )
    job.watchers.add(me)
    so_far = _read(job) or first
    scope = f"These metrics are from the first {count_of(so_far.data.records, 'record')}."
    if job.is_running:
        _refining(job, so_far.data.records, scope)
    else:
        messages.warning(f"{'Cancelled.' if job.was_cancelled else job.error} {scope}")
        st.button("Count all records", on_click=job.forget)
    return so_far


@st.cache_resource(max_entries=16, show_spinner=False)
def _preview(key: str, _config: Config) -> Comparison:
    return calls.tokenizing_call("The comparison", 60, tokenizing.preview, _config)


def _read(job: jobs.Job) -> Comparison | None:
    path = job.folder / "result.json"
    return _parsed(str(path), path.stat().st_mtime_ns) if path.is_file() else None


@st.cache_resource(max_entries=8, show_spinner=False)
def _parsed(path: str, changed: int) -> Comparison:
    return Comparison(ComparisonData.model_validate_json(Path(path).read_bytes()))


@st.fragment(run_every=0.4)
def _refining(job: jobs.Job, shown: int, scope: str) -> None:
    latest = _read(job)
    if not job.is_running or (latest and latest.data.records != shown):
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(
            job.state.get("share") or 0, plain(f"{scope} {job.state.get('line', 'Starting')}…")
        )
        st.button("Cancel", on_click=job.cancel)
