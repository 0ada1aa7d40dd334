"""The data and the tokenizers, beside every page."""

import hashlib
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from workbench.config import TokenizerConfig
from workbench.config.data import INPUT_FORMATS
from workbench.config.families import NAMED, WELL_KNOWN, is_path_spec
from workbench.data.readers.archive import ARCHIVE_ENDINGS, COMPRESSIONS
from workbench.data.sources.files import sample_names
from workbench.paths import allowed, write_atomically
from workbench.render.escaping import plain
from workbench.render.token_view import colour_of
from workbench.ui.components import messages, widgets
from workbench.ui.components.widgets import form
from workbench.ui.session import state
from workbench.ui.session.state import TRAINED, UPLOADS, listed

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
    *(end for kind in INPUT_FORMATS.values() for end in kind.extensions),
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
            form(options, options.describe(), change, key)


def _change(position: int, **values: Any) -> None:
    config = state.config()
    entries = list(config.tokenizers)
    old, new = entries[position], entries[position].replace(**values)
    if "spec" in values:  # keep the options that the new family has too
        known = new.options_model.model_fields
        new = new.replace(**{name: None for name in new.options if name not in known})
    if "name" not in values:
        new.checked_options()
    entries[position] = new
    is_exported = config.export.tokenizer == old.label
    export = config.export.replace(tokenizer=new.label) if is_exported else config.export
    state.set_config(config.replace(tokenizers=entries, export=export))


def _remove(position: int) -> None:
    entries = list(state.config().tokenizers)
    del entries[position]
    st.session_state[f"tokenizer {position}"] = False
    state.set_config(state.config().replace(tokenizers=entries))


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
        state.add_tokenizer(
            entry.replace(name=Path(spec).name or None) if is_path_spec(spec) else entry
        )


def uploader(label: str, use: Callable[[str], None], key: str) -> None:
    """`use` gets the path of the one file, or of the folder of several."""
    turn = st.session_state.get(f"{key} turn", 0)

    def received() -> None:
        if files := st.session_state[f"{key} {turn}"]:
            st.session_state[f"{key} turn"] = turn + 1  # a new widget lets go of the bytes
            state.attempt(lambda: use(_keep(files)))

    st.file_uploader(label, accept_multiple_files=True, key=f"{key} {turn}", on_change=received)


def _keep(files: Sequence[Any]) -> str:
    """In a folder named by their content, so that no upload replaces another."""
    named = {
        re.sub(r"[^\w.-]+", "_", file.name).lstrip(".")[-120:] or "file": file for file in files
    }
    if len(named) < len(files):
        named = {
            f"{n}-{re.sub(r'[^A-Za-z0-9.-]+', '_', f.name)[-120:]}": f for n, f in enumerate(files)
        }
    digest = hashlib.sha256()
    for name, file in sorted(named.items()):
        digest.update(name.encode())
        digest.update(file.getbuffer())
    folder = allowed(UPLOADS / digest.hexdigest()[:8])
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in named.items():
        write_atomically(allowed(folder / name), file.getbuffer())
    return (folder if len(named) > 1 else folder / next(iter(named))).as_posix()
