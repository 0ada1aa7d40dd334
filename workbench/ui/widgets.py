"""Widgets that edit the config."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from workbench.ui import messages, state


def control(
    widget: Callable[..., Any],
    label: str,
    current: Any,
    apply: Callable[[Any], Any],
    *,
    key: str,
    where: str = "page",
    **settings: Any,
) -> None:
    """A widget that always shows `current`. What the user enters goes to `apply`."""
    if key not in st.session_state or st.session_state[key] != current:
        st.session_state[key] = current

    def changed() -> None:
        if st.session_state[key] != current:
            state.attempt(apply, st.session_state[key], where=where)

    widget(label, key=key, on_change=changed, **settings)


def button(
    label: str, action: Callable[..., Any], *arguments: Any, where: str = "page", **settings: Any
) -> None:
    st.button(label, on_click=lambda: state.attempt(action, *arguments, where=where), **settings)


def tabs(views: Mapping[str, Callable[[], None]]) -> None:
    """Only the open one is drawn. The address remembers which that is."""
    view, names = state.view(), list(views)
    key = f"tabs from {names[0]}"
    st.session_state[key] = view.tab if view.tab in names else names[0]

    def switched() -> None:
        view.tab = st.session_state[key]

    for tab, draw in zip(st.tabs(names, key=key, on_change=switched), views.values(), strict=True):
        if tab.open:
            with tab, messages.showing_errors():
                draw()


def verbatim(text: str) -> None:
    height: Any = 400 if len(text) > 1200 else "content"
    # Streamlit takes a line end off each end.
    st.code(f"\n{text}\n", language=None, wrap_lines=True, height=height)


def ask_for_a_tokenizer() -> None:
    st.info("Add a tokenizer in the sidebar.")


def chat_switch() -> None:
    config = state.config()
    with st.container(horizontal=True, vertical_alignment="center"):
        control(
            st.toggle,
            "Read as conversations: render each tokenizer's chat template, and mark the loss",
            config.data.chat,
            lambda is_on: state.change("data", chat=is_on, fields=(), prepare={}),
            key="chat",
        )
        if config.data.chat:
            control(
                st.toggle,
                "Last answer only",
                config.export.train_on == "last",
                lambda is_on: state.change("export", train_on="last" if is_on else "all"),
                key="last answer",
            )
