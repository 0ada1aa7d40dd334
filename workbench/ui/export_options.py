"""The Export page's options, and its questions."""

from functools import partial

import streamlit as st

from workbench.config import Config
from workbench.errors import QuestionError
from workbench.formats import FORMATS
from workbench.ui import messages, state, widgets
from workbench.ui.forms import form
from workbench.ui.reading import Overview

_change = partial(state.change, "export")


def show(config: Config, overview: Overview) -> None:
    options = config.export
    labels = [tokenizer.label for tokenizer in config.tokenizers]
    widgets.control(
        st.selectbox,
        "Tokenizer",
        options.tokenizer,
        lambda label: _change(tokenizer=label),
        key="exported",
        options=labels,
    )
    widgets.control(
        st.multiselect,
        "Text fields",
        overview.fields,
        lambda fields: state.change("data", fields=fields),
        key="exported fields",
        options=overview.text_paths,
        select_all=False,
    )
    widgets.control(
        st.selectbox,
        "Format",
        options.format,
        lambda name: _change(format=name, compress=False),
        key="format",
        options=list(FORMATS),
    )
    messages.caption(FORMATS[options.format])
    _folded(config, overview)


def _folded(config: Config, overview: Overview) -> None:
    options = config.export
    with st.expander("Loss" if config.data.chat else "Special tokens"):
        form(
            options,
            ["train_on"] if config.data.chat else ["add", "eos_token", "bos_token"],
            _change,
            "specials",
        )
    with st.expander("Columns"):
        widgets.control(
            st.multiselect,
            "Other fields to carry along",
            overview.kept,
            lambda fields: state.change("data", keep=fields),
            key="kept fields",
            options=list(dict.fromkeys([*overview.kept, *overview.paths])),
            select_all=False,
        )
        form(
            options,
            ["offsets", "text", "pieces"] + ["compress"] * (options.format == "sqlite"),
            _change,
            "columns",
        )
    with st.expander("Length"):
        form(
            options,
            ["max_length", "overflow"] + ["stride"] * (options.overflow == "split"),
            _change_length,
            "length",
        )
    with st.expander("Splits"):
        for name in ("validation", "test"):
            widgets.control(
                st.number_input,
                f"Set aside for {name}, in percent",
                100.0 * options.splits.get(name, 0),
                partial(_set_aside, name),
                key=f"share of {name}",
                min_value=0.0,
                step=1.0,
                format="%g",
            )
        form(options, ["seed", "split_by"], _change, "splits")


def _change_length(**values: object) -> None:
    """A length and what to do about it go together, and are entered one at a time."""
    options = state.config().export
    if None in values.values():
        _change(max_length=None, overflow=None, stride=0)
    else:
        both = {
            "max_length": options.max_length or 1024,
            "overflow": options.overflow or "truncate",
            **values,
        }
        _change(**both | ({} if both["overflow"] == "split" else {"stride": 0}))


def _set_aside(name: str, percent: float) -> None:
    shares = {**state.config().export.splits, name: round(percent / 100, 10)}
    _change(splits={split: share for split, share in shares.items() if share})


def ask(question: QuestionError, config: Config) -> None:
    messages.warning(str(question))
    if question.option != "parse_special":
        form(config.export, [question.option], _change, "answer")
        if question.option != "split_by":
            st.button(
                "Add none", on_click=lambda: _change(add="none", eos_token=None, bos_token=None)
            )
        return

    def answer(are_tokens: bool) -> None:
        chosen = config.tokenizer(config.export.tokenizer)
        entries = [t.but(parse_special=are_tokens) if t == chosen else t for t in config.tokenizers]
        state.set_config(config.but(tokenizers=entries))

    with st.container(horizontal=True):
        widgets.button("They are tokens", answer, True)
        widgets.button("They are text", answer, False)
