"""The page's URL holds the config and the view, so a reload, a link or Back restores them."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import streamlit as st

from workbench.config import TokenizerConfig, TrainOptions
from workbench.config.file import Config
from workbench.errors import WorkbenchError, library_errors
from workbench.paths import CONFIG_FILE
from workbench.review.store import Review
from workbench.ui.session import state

FIRST_TOKENIZERS = ("whitespace", "tfds", "spacy:en", "hf:openai-community/gpt2")
_AS_THEY_ARE = ("field", "review", "bundle", "output", "lens", "tab")
_LONGEST_TEXT, _LONGEST_CONFIG = 2000, 32_000  # the server takes an address of 64 KiB
_long_configs: dict[str, str] = {}


def restore() -> None:
    """At the start of a session, and after Back or Forward, whose addresses page.js marks."""
    session, mark = st.session_state, st.query_params.get("returned")
    if "config" not in session:
        session.config, session.view = _first_config(), state.View()
    elif mark in (None, session.get("returned")):
        return
    session["returned"] = mark
    state.attempt(_restore_view)
    state.attempt(_restore_config)


def write() -> None:
    view, config = state.view(), state.config()
    is_short = view.typed is not None and len(view.typed) <= _LONGEST_TEXT
    values = {
        "record": str(view.record),
        **{name: getattr(view, name) for name in _AS_THEY_ARE},
        "view": "aligned" if view.mode == "aligned" else None,
        "pin": "{}-{}".format(*view.pin) if view.pin else None,
        "text": view.typed if is_short else None,
        "train": _packed(view.training.non_defaults()) if view.training.non_defaults() else None,
        "config": None if _is_implied(config) else _short(_packed(config.non_defaults())),
    }
    wanted = {name: value for name, value in values.items() if value is not None}
    if wanted != st.query_params.to_dict():
        st.query_params.from_dict(wanted)


def _restore_view() -> None:
    given, view = st.query_params, state.view()
    for name in _AS_THEY_ARE:
        setattr(view, name, given.get(name))
    view.mode = "aligned" if given.get("view") == "aligned" else "panes"
    with library_errors("This link is damaged"):
        start, end = map(int, given.get("pin", f"0-{1 << 32}").split("-"))
        record = min(max(0, int(given.get("record", 0))), (1 << 53) - 1)
        view.go_to(record, (start, end) if end < 1 << 32 else None)
        view.typed, view.sought = given.get("text"), view.visit
        view.training = TrainOptions.parse(json.loads(given.get("train", "{}")), "This link")
    if record not in view.listed:
        view.listed, view.seek = (), None


def _restore_config() -> None:
    if "config" not in st.query_params:
        st.session_state.config = _implied(state.view().review)
        return
    given = st.query_params["config"]
    if given.isalnum() and given not in _long_configs:
        raise WorkbenchError(
            "This config was too long for a link, and was kept only until the app stopped. "
            "Load it from a file, on the Export page."
        )
    with library_errors("The config in this link is damaged"):
        values = json.loads(_long_configs.get(given, given))
    st.session_state.config = state.with_some_data(Config.parse(values, "The config in this link"))


def _implied(review: str | None) -> Config:
    """The config of an address that names none."""
    if review:
        return state.in_workspace(Review(review).config)
    if Path(CONFIG_FILE).is_file():
        return state.with_some_data(state.in_workspace(Config.load(CONFIG_FILE)))
    return _first_config()


def _is_implied(config: Config) -> bool:
    review = state.view().review
    if not review and Path(CONFIG_FILE).is_file():
        return False  # the file may be edited, so it can't stand for a link
    with suppress(WorkbenchError):
        return config == _implied(review)
    return False


def _first_config() -> Config:
    tokenizers = tuple(TokenizerConfig(spec=spec) for spec in FIRST_TOKENIZERS)
    return state.with_some_data(Config(tokenizers=tokenizers))


def _short(config: str) -> str:
    if len(quote(config)) <= _LONGEST_CONFIG:
        return config
    _long_configs[key := hashlib.sha256(config.encode()).hexdigest()] = config
    return key


def _packed(values: dict[str, Any]) -> str:
    return json.dumps(values, separators=(",", ":"))
