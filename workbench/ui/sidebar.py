"""The data and the tokenizers, beside every page."""

from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from workbench.backends import TokenizerConfig
from workbench.backends.families import NAMED, is_path
from workbench.backends.hub import WELL_KNOWN
from workbench.data.readers import FORMATS
from workbench.data.readers.archive import ARCHIVE_ENDINGS
from workbench.data.readers.compression import COMPRESSIONS
from workbench.data.sources.files import sample_names
from workbench.render.colours import colour_of
from workbench.render.markdown import plain
from workbench.ui import messages, state, widgets
from workbench.ui.forms import form
from workbench.ui.uploads import uploader
from workbench.ui.workspace import TRAINED, listed

_SUGGESTED = [
    *(f"hf:{model}" for model in WELL_KNOWN),
    "tiktoken:o200k_base",
    "tiktoken:cl100k_base",
    "spacy:en",
    "spacy:xx",
    r"regex:\w+|[^\w\s]",
    *(family.usage for family in NAMED if ":" not in family.usage),
]
_DATA_ENDINGS = (
    *(end for kind in FORMATS.values() for end in kind.extensions),
    *COMPRESSIONS,
    *ARCHIVE_ENDINGS,
)
_NOT_DATA = ("README.md", "CHANGELOG.md", "requirements.txt", "requirements-dev.txt")


def show() -> None:
    with st.sidebar:
        _data()
        st.markdown(":small[Tokenizers]")
        with st.container(gap="xsmall"):
            for position, entry in enumerate(state.config().tokenizers):
                _tokenizer(position, entry)
        _adding()


def _data() -> None:
    source = state.config().data.source
    here = [
        path.name
        for path in listed("*")
        if path.name.lower().endswith(_DATA_ENDINGS) and path.name not in _NOT_DATA
    ]
    widgets.control(
        st.selectbox,
        "Data",
        source,
        lambda entered: state.open_source(entered.strip()),
        key="source",
        options=list(dict.fromkeys([source, *sample_names(), *here[:200]])),
        accept_new_options=True,
        help="Choose, or type a file, folder or glob, tfds:NAME or hf:DATASET.",
    )
    with st.popover("Upload data", icon=":material/upload:", width="stretch", type="tertiary"):
        uploader("JSON Lines, CSV, text, Parquet, xlsx…", state.open_source, "data upload")


def _tokenizer(position: int, entry: TokenizerConfig) -> None:
    dot = f':color[●]{{foreground="{colour_of(position)}"}}'
    key, change = f"tokenizer {position}", partial(_change, position)
    is_open = st.session_state.get(key, False)  # or a new name would fold it
    box = st.expander(f"{dot} {plain(entry.label)}", is_open, key=key, on_change="rerun")
    if not box.open:
        return
    with box:
        with st.container(horizontal=True, gap="xsmall"):
            widgets.button(
                "Remove", _remove, position, key=f"{key} remove", icon=":material/close:"
            )
            widgets.button(
                "Copy",
                state.add_tokenizer,
                entry,
                key=f"{key} copy",
                icon=":material/content_copy:",
            )
        form(entry, ["name", "spec"], change, f"{key} named")
        with messages.showing_errors():
            options = entry.checked_options()
            form(options, type(options).model_fields, change, key)


def _change(position: int, **values: Any) -> None:
    config = state.config()
    entries = list(config.tokenizers)
    old, new = entries[position], entries[position].but(**values)
    if "spec" in values:  # keep the options that the new family has too
        known = new.backend.options_model.model_fields
        new = new.but(**{name: None for name in new.options if name not in known})
    if "name" not in values:
        new.checked_options()
    entries[position] = new
    is_exported = config.export.tokenizer == old.label
    export = config.export.but(tokenizer=new.label) if is_exported else config.export
    state.set_config(config.but(tokenizers=entries, export=export))


def _remove(position: int) -> None:
    entries = list(state.config().tokenizers)
    del entries[position]
    st.session_state[f"tokenizer {position}"] = False
    state.set_config(state.config().but(tokenizers=entries))


def _adding() -> None:
    trained = [f"./{path.parent.as_posix()}" for path in listed(f"{TRAINED}/*/tokenizer.json")]
    widgets.control(
        st.selectbox,
        "Add a tokenizer",
        None,
        _add,
        key="new tokenizer",
        where="adding",
        options=[*trained, *_SUGGESTED],
        index=None,
        accept_new_options=True,
        placeholder="Add one: choose or type",
        label_visibility="collapsed",
    )
    messages.show_refusal("adding")
    with st.popover(
        "Upload a tokenizer", icon=":material/upload:", width="stretch", type="tertiary"
    ):
        kinds = (
            "tokenizer.json, vocab.txt, vocab.json with merges.txt, .model, .tiktoken or .subwords"
        )
        uploader(plain(kinds), _add, "tokenizer upload")


def _add(spec: str | None) -> None:
    if spec:
        entry = TokenizerConfig.parse({"spec": spec}, "The tokenizer")
        entry.checked_options()
        state.add_tokenizer(entry.but(name=Path(spec).name or None) if is_path(spec) else entry)
