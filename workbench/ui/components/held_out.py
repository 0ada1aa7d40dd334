"""Comparing on a new tokenizer's held-out records, and the way back to the data."""

from pathlib import Path

import streamlit as st

from workbench.render.escaping import plain
from workbench.training.trainer import HELD_OUT
from workbench.ui.components import messages, widgets
from workbench.ui.session import state

_BEFORE = "source before held out"


def open_those_of(folder: str) -> None:
    if not _are_open():
        st.session_state[_BEFORE] = state.config().data.source
    state.open_source(f"{folder}/{HELD_OUT}")


def remind() -> None:
    """Warn that the open data is only held-out records, which is seldom right for training or
    export."""
    if _are_open():
        messages.warning("The data is only the records that were held out from training.")
        if before := st.session_state.get(_BEFORE):
            widgets.button(plain(f"Go back to {before}"), state.open_source, before)


def _are_open() -> bool:
    return Path(state.config().data.source).name == HELD_OUT
