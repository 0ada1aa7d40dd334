"""Errors that a user can act on. Each says what is wrong, where, and how to fix it.

A message names an option with `Option`, and never by its flag. Each interface then words it:

    WorkbenchError("There is no such field. Choose one with ", Option("fields"), ".")

reads `fields=` in Python, --field on the command line and “Text fields” in the app.
"""

import difflib
import importlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, NamedTuple, Self


class Option(NamedTuple):
    """An option that a message refers to, by its config key, with the value to give it, if any."""

    name: str
    value: Any = None


def as_keyword(option: Option) -> str:
    if option.value is None:
        return f"`{option.name}=`"
    literal = json.dumps(option.value, ensure_ascii=False)
    return f"`{option.name}={option.value if isinstance(option.value, bool) else literal}`"


class Message(str):
    """An error or notice that refers to options. As a string, it is worded for Python."""

    parts: list[str | Option]

    def __new__(cls, *parts: str | Option) -> Self:
        message = super().__new__(cls, "".join(worded(part, as_keyword) for part in parts))
        message.parts = []
        for part in parts:
            message.parts += part.parts if isinstance(part, Message) else [part]
        return message


def worded(text: str | Option, name_of: Callable[[Option], str]) -> str:
    """The text, with each option named as one interface names it."""
    if isinstance(text, Message):
        return "".join(worded(part, name_of) for part in text.parts)
    return name_of(text) if isinstance(text, Option) else text


class WorkbenchError(Exception):
    """Input was refused, or a check failed."""

    def __init__(self, *parts: str | Option) -> None:
        self.message = Message(*parts)
        super().__init__(self.message)

    @property
    def option(self) -> str | None:
        """The name of the option that the message points to first, if any."""
        return next((part.name for part in self.message.parts if isinstance(part, Option)), None)


class UsageError(WorkbenchError):
    """The call is wrong: options are missing, invalid, or do not go together."""


class QuestionError(WorkbenchError):
    """No default is safe here, so the user has to set `option`."""


class NoSourceError(WorkbenchError):
    """The data does not exist, so no reading option can help."""


class TemplateTimeoutError(WorkbenchError):
    """A user's chat template ran too long. Unlike a bad record, this is never skipped."""


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choices, after a space. Empty if none is near."""
    nearest = difflib.get_close_matches(name, sorted(choices), n=3, cutoff=0.55)
    return f" Did you mean {' or '.join(nearest)}?" if nearest else ""


@contextmanager
def library_errors(
    what: str, *fix: str | Option, only: tuple[type[BaseException], ...] = (BaseException,)
) -> Iterator[None]:
    """Turn what a library or plug-in raises into a WorkbenchError that starts with `what`.

    By default this catches everything, since a Rust panic is not an Exception. So put only the
    library's call inside, or name the types in `only`. Otherwise it would hide our own bugs.
    """
    try:
        yield
    except (WorkbenchError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except only as error:
        lines = str(error).strip().splitlines() or [type(error).__name__]
        reason = f"{what}: {lines[0][:300].rstrip('.')}."
        raise WorkbenchError(f"{reason} " if fix else reason, *fix) from error


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as missing:
        raise WorkbenchError(
            f"{purpose} needs {module}, which is not installed. "
            f'In the workbench\'s folder, run: pip install ".[{extra}]"'
        ) from missing


def joined(texts: Iterable[str], separator: str = " ") -> Message:
    """`separator.join(texts)` that keeps the options that the texts refer to."""
    parts = [part for text in texts for part in (separator, text)]
    return Message(*parts[1:])


def unexpected(error: BaseException) -> str:
    """For an error that no message was written for."""
    return f"Unexpected error, which is a bug in the workbench. {type(error).__name__}: {error}."
