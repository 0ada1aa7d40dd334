"""The pages' calls to the workers, each with its deadline."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Concatenate, ParamSpec, TypeVar

import streamlit as st

from workbench.chat.panes import TextLocation
from workbench.config import DataOptions, TokenizerConfig
from workbench.config.option_names import in_app_words
from workbench.errors import WorkbenchError
from workbench.progress import Progress, describe
from workbench.render.token_view import Pane
from workbench.ui.session import state
from workbench.ui.workers import reading, tokenizing
from workbench.ui.workers.process import READING, TOKENIZING, StoppedError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_LOAD_SECONDS, _READ_SECONDS, _WORK_SECONDS = 60, 60, 6
_CHARACTERS_A_SECOND = 200_000
_stopped: dict[int, str] = {}  # so that a rerun does not wait for the same deadline again


def tokenizing_call(
    who: str, seconds: float, function: Callable[..., Result], *arguments: Any
) -> Result:
    def key() -> int:
        return hash((function, *map(repr, arguments)))

    if _stopped and key() in _stopped:
        raise WorkbenchError(_stopped[key()])
    try:
        return TOKENIZING.call(seconds, function, *arguments)
    except StoppedError as stopped:
        message = f"{who} {stopped}."
        if seconds < _LOAD_SECONDS:  # a download may well work next time
            _stopped[key()] = message
        raise WorkbenchError(message) from None


def load(entry: TokenizerConfig, data: DataOptions | None = None) -> None:
    tokenizing_call(entry.label, _LOAD_SECONDS, tokenizing.load, entry, data)


def with_tokenizer(
    function: Callable[Concatenate[TokenizerConfig, DataOptions | None, Arguments], Result],
    entry: TokenizerConfig,
    data: DataOptions | None,
    *arguments: Arguments.args,
    **_: Arguments.kwargs,
) -> Result:
    """Loading may take a download; what follows must be quick."""
    load(entry, data)
    size = sum(len(argument) for argument in arguments if isinstance(argument, str | list))
    seconds = min(_WORK_SECONDS + size / _CHARACTERS_A_SECOND, _LOAD_SECONDS - 1)
    return tokenizing_call(entry.label, seconds, function, entry, data, *arguments)


def pane(entry: TokenizerConfig, data: DataOptions | None, place: TextLocation) -> Pane:
    content, train_on = place.conversation or place.text, state.config().export.train_on
    try:
        encoded = with_tokenizer(tokenizing.encode, entry, data, content, place.affixes, train_on)
        return replace(encoded, notices=list(map(in_app_words, encoded.notices)))
    except WorkbenchError as error:
        return Pane(entry.label, error=in_app_words(error.message))


def reading_call(function: Callable[..., Result], *arguments: Any) -> Result:
    try:
        return READING.call(_READ_SECONDS, function, *arguments)
    except StoppedError as stopped:
        raise WorkbenchError(f"Reading the data {stopped}.") from None


def move(data: DataOptions, name: str, *arguments: Any) -> Any:
    """Run a method of the data's Browser, with a progress bar if it is slow. Any click
    cancels it."""
    result = first = reading_call(reading.move, data, name, *arguments)
    if isinstance(first, Progress):
        bar, started = st.empty(), time.monotonic()
        while isinstance(result, Progress):
            bar.progress(result.share or 0, describe(result, first, time.monotonic() - started))
            result = reading_call(reading.move, data, name, *arguments)
        bar.empty()
    return result
