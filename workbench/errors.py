"""Failures that a user can act on. Their text says what, where and the fix."""

import difflib
import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType


class WorkbenchError(Exception):
    """Refused input or a failed check."""


class UsageError(WorkbenchError):
    """A wrong call: options that are missing or do not go together."""


class QuestionError(WorkbenchError):
    """The work needs an answer that no default can give safely."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


class NoSourceError(WorkbenchError):
    """The data is not there, so no other way of reading it can help."""


class RunawayError(WorkbenchError):
    """A user's program was stopped. Unlike a fault in one record, it is not one to skip."""


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest choices, led by a space; empty when none is near."""
    nearest = difflib.get_close_matches(name, sorted(choices), n=3, cutoff=0.55)
    return f" Did you mean {' or '.join(nearest)}?" if nearest else ""


@contextmanager
def library_faults(what: str, fix: str = "") -> Iterator[None]:
    """Turn whatever a library raises into a message that starts with `what`."""
    try:
        yield
    except (WorkbenchError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as fault:  # a Rust panic is not an Exception
        lines = str(fault).strip().splitlines() or [type(fault).__name__]
        raise WorkbenchError(f"{what}: {lines[0][:300].rstrip('.')}. {fix}".strip()) from fault


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as missing:
        raise WorkbenchError(
            f"{purpose} needs {module}, which is not installed. "
            f'In the workbench\'s folder, run: pip install ".[{extra}]"'
        ) from missing
