"""Widgets that edit the config."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, get_origin

import streamlit as st
import tomli_w

from workbench.config.base import OptionInfo, Options
from workbench.errors import library_errors
from workbench.render.escaping import plain
from workbench.ui.components import messages
from workbench.ui.session import state

_ESCAPES = {"\n": "\\n", "\t": "\\t"}  # a one-line box can hold neither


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


def form(options: Options, names: Iterable[str], apply: Callable[..., Any], key: str) -> None:
    """A widget for each of the named options, as its model describes it. Calls `apply(name=…)`."""
    for name in names:
        option = options.describe()[name]
        widget, shown, read, settings = _widget_for(option, getattr(options, option.attribute))
        control(
            widget,
            option.label,
            shown,
            lambda entered, name=name, read=read: apply(**{name: read(entered)}),  # type: ignore[misc]
            key=f"{key} {name}",
            where=key,
            help=plain(option.help) or None,
            **settings,
        )
    messages.show_refusal(key)


def _widget_for(
    option: OptionInfo, value: Any
) -> tuple[Any, Any, Callable[[Any], Any], dict[str, Any]]:
    """The widget, what it shows, how to read what is entered, and its settings."""
    kind, is_optional = option.type, option.is_optional

    def as_entered(entered: Any) -> Any:
        return entered

    if kind is bool and not is_optional:
        return st.toggle, value, as_entered, {}
    if kind is bool or option.choices:
        choices: dict[str, Any] = (
            {"yes": True, "no": False} if kind is bool else {c: c for c in option.choices}
        )
        if is_optional:
            choices = {
                "automatic" if kind is bool or option.offered.choices else "not set": None
            } | choices
        shown = next(label for label, choice in choices.items() if choice == value)
        return st.selectbox, shown, choices.get, {"options": list(choices)}
    if kind in (int, float) and abs(value or 0) < 2**53:  # beyond, JavaScript's numbers round
        settings: dict[str, Any] = {"value": None, "placeholder": "not set"} if is_optional else {}
        settings |= {"step": 1} if kind is int else {"step": 0.01, "format": "%g"}
        return st.number_input, value, as_entered, settings
    if get_origin(kind) is tuple:
        settings = {"options": list(value or ()), "accept_new_options": True, "select_all": False}
        return (
            st.multiselect,
            list(value or ()),
            as_entered,
            settings | {"placeholder": "Type, then Enter"},
        )
    if get_origin(kind) is dict:
        lines = "".join(
            tomli_w.dumps({k: v}).replace("\n    ", " ").replace(",\n]", " ]")
            for k, v in value.items()
        )
        return (
            st.text_area,
            lines,
            _table,
            {"placeholder": "A line of TOML for each: key = value", "height": 68},
        )
    if option.offered.from_file:
        return st.text_area, value or "", lambda entered: entered or None, {}
    text, empty = str(value or ""), None if is_optional else ""
    if option.name == "spec":  # a regex has escapes of its own, which mean the same
        return st.text_input, text.translate(str.maketrans(_ESCAPES)), as_entered, {}
    return st.text_input, _escaped(text), lambda entered: _unescaped(entered) or empty, {}


def _table(lines: str) -> dict[str, Any]:
    with library_errors("That is not TOML", """Write lines such as 'a.b' = "c"."""):
        return tomllib.loads(lines)


def _escaped(text: str) -> str:
    """A backslash is doubled only where it would be misread."""
    return re.sub(r"\\(?=[\\nt\n\t])", r"\\\\", text).translate(str.maketrans(_ESCAPES))


def _unescaped(text: str) -> str:
    meanings = {escape: character for character, escape in _ESCAPES.items()}
    return re.sub(r"\\[\\nt]", lambda escape: meanings.get(escape[0], "\\"), text)
