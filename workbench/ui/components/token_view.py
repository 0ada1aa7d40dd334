"""The token view as a Streamlit component."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st

from workbench.render.token_view import Pane, pack, script, stylesheet
from workbench.ui.session import state

_KEY = "token view"


@cache
def _component() -> Any:
    glue = (files("workbench.render") / "view" / "component.js").read_text(encoding="utf-8")
    return st.components.v2.component("tokens", js=f"{script()}\n{glue}", css=stylesheet())


def token_view(text: str, panes: Sequence[Pane], **settings: Any) -> None:
    view = state.view()
    # The pin is sent only when Python moves it. Else the payload stays as the browser has it.
    start = st.session_state.get("view start")
    if not start or start["turn"] != view.turn or _KEY not in st.session_state:
        start = st.session_state["view start"] = {
            "turn": view.turn,
            "mode": view.mode,
            "pin": view.pin,
        }
    _component()(
        key=_KEY,
        data=pack(
            text, panes, record=view.visit, isTyped=view.typed is not None, start=start, **settings
        ),
        on_typed_change=_typed,
        on_pin_change=_pinned,
        on_mode_change=_switched,
    )


def _typed() -> None:
    if sent := st.session_state[_KEY].get("typed"):
        state.view().typed, state.view().pin = str(sent["text"]), None


def _pinned() -> None:
    if sent := st.session_state[_KEY].get("pin"):
        state.view().pin = (int(sent["value"][0]), int(sent["value"][1])) if sent["value"] else None


def _switched() -> None:
    if sent := st.session_state[_KEY].get("mode"):
        state.view().mode = str(sent["value"])
