"""Train a tokenizer on the loaded data."""

from typing import Any

import streamlit as st

from workbench.config import TokenizerConfig, TrainOptions
from workbench.config.option_names import as_arguments
from workbench.paths import checked_name, free_name
from workbench.render.escaping import plain
from workbench.ui.components import held_out, widgets
from workbench.ui.components.job_view import show_jobs
from workbench.ui.components.widgets import form
from workbench.ui.session import state
from workbench.ui.session.state import TRAINED
from workbench.ui.workers import jobs


def show() -> None:
    st.subheader("Train a tokenizer", anchor=False)
    st.caption(
        plain(
            f"On {state.config().data.source}. Some records are held out, so that it can be "
            "compared on text that it has not seen."
        )
    )
    held_out.remind()
    view, options = state.view(), state.view().training

    def change(**values: Any) -> None:
        view.training = view.training.replace(**values)

    groups = (
        ["model", "vocab_size", "split_digits"],
        ["eos_token", "pad_token", "special_tokens"],
        ["held_out", "seed"],
    )
    for column, names in zip(st.columns(3), groups, strict=True):
        with column:
            form(options, names, change, f"train {names[0]}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Name", placeholder=_suggested(options), key="train name", width=260)
        widgets.button("Train", _start, type="primary")
    show_jobs("train", _trained)


def _suggested(options: TrainOptions) -> str:
    return free_name(TRAINED, f"{options.model}-{options.vocab_size}")


def _start() -> None:
    options = state.view().training  # a value may arrive together with the click
    name = checked_name(st.session_state["train name"] or _suggested(options), "a tokenizer")
    arguments = as_arguments(options)
    job = jobs.start(["train", f"--output={TRAINED / name}", *arguments], name, state.config())
    st.session_state.setdefault("train jobs", set()).add(job.folder)


def _trained(job: jobs.Job) -> None:
    entry = TokenizerConfig(spec=f"./{TRAINED}/{job.title}", name=job.title)
    if job.folder in st.session_state.get("train jobs", ()):  # add it for the user who trained it
        st.session_state["train jobs"].remove(job.folder)
        state.attempt(state.add_tokenizer, entry)
        st.rerun()
    widgets.button(
        "Compare on the held-out records", _compare, entry, key=f"compare {job.folder.name}"
    )


def _compare(entry: TokenizerConfig) -> None:
    if entry.spec not in [tokenizer.spec for tokenizer in state.config().tokenizers]:
        state.add_tokenizer(entry)
    held_out.open_those_of(entry.spec)
    state.go_to_page("compare")
