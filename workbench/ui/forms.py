"""A form from an options model: a new option needs no code here."""

import re
import tomllib
from collections.abc import Callable, Iterable
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import streamlit as st
import tomli_w
from pydantic.fields import FieldInfo

from workbench.errors import library_faults
from workbench.options import Options
from workbench.render.markdown import plain
from workbench.ui import messages
from workbench.ui.widgets import control

_ESCAPES = {"\n": "\\n", "\t": "\\t"}  # a one-line box can hold neither
_WORDS = {"eos": "EOS", "bos": "BOS", "oov": "OOV"}


def form(options: Options, names: Iterable[str], apply: Callable[..., Any], key: str) -> None:
    """A widget for each of the named options, as its model describes it. Calls `apply(name=…)`."""
    for name in names:
        described = type(options).model_fields[name]
        widget, shown, read, settings = _widget_for(name, described, getattr(options, name))
        label = " ".join(_WORDS.get(word, word) for word in name.split("_"))
        control(
            widget,
            label[0].upper() + label[1:],
            shown,
            lambda entered, name=name, read=read: apply(**{name: read(entered)}),  # type: ignore[misc]
            key=f"{key} {name}",
            where=key,
            help=plain(described.description) if described.description else None,
            **settings,
        )
    messages.show_refusal(key)


def _widget_for(
    name: str, option: FieldInfo, value: Any
) -> tuple[Any, Any, Callable[[Any], Any], dict[str, Any]]:
    """The widget, what it shows, how to read what is entered, and its settings."""
    is_union = get_origin(option.annotation) in (Union, UnionType)
    kinds = get_args(option.annotation) if is_union else (option.annotation,)
    kind, is_optional = kinds[0], NoneType in kinds

    def as_entered(entered: Any) -> Any:
        return entered

    if kind is bool and not is_optional:
        return st.toggle, value, as_entered, {}
    if kind is bool or get_origin(kind) is Literal:
        choices = {"yes": True, "no": False} if kind is bool else {c: c for c in get_args(kind)}
        if is_optional:
            choices = {"automatic" if kind is bool else "not set": None} | choices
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
    if option.json_schema_extra:  # of many lines
        return st.text_area, value or "", lambda entered: entered or None, {}
    text, empty = str(value or ""), None if is_optional else ""
    if name == "spec":  # a regex has escapes of its own, which mean the same
        return st.text_input, text.translate(str.maketrans(_ESCAPES)), as_entered, {}
    return st.text_input, _escaped(text), lambda entered: _unescaped(entered) or empty, {}


def _table(lines: str) -> dict[str, Any]:
    with library_faults("That is not TOML", """Write lines such as 'a.b' = "c"."""):
        return tomllib.loads(lines)


def _escaped(text: str) -> str:
    """A backslash is doubled only where it would be misread."""
    return re.sub(r"\\(?=[\\nt\n\t])", r"\\\\", text).translate(str.maketrans(_ESCAPES))


def _unescaped(text: str) -> str:
    meanings = {escape: character for character, escape in _ESCAPES.items()}
    return re.sub(r"\\[\\nt]", lambda escape: meanings.get(escape[0], "\\"), text)
