"""Preparing a text before it is tokenized, and running users' regexes with a time limit."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import regex

from workbench.config import Preparation
from workbench.config.data import compile_regex
from workbench.errors import WorkbenchError
from workbench.tokens import WHITESPACE

_BASE_SECONDS = 2
_CHARACTERS_PER_SECOND = 200_000
_BLANKS = re.compile(f"[{WHITESPACE}]+")


class UserPattern:
    """A regex that a user wrote. It is stopped if it runs too long."""

    def __init__(self, pattern: str) -> None:
        self._compiled = compile_regex(pattern)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where it matches one character or more."""
        with self._deadline(text) as seconds:
            matches = self._compiled.finditer(text, timeout=seconds)
            return [span for match in matches if (span := match.span())[0] < span[1]]

    def is_in(self, text: str) -> bool:
        with self._deadline(text) as seconds:
            return self._compiled.search(text, timeout=seconds) is not None

    def replace(self, text: str, replacement: str) -> str:
        with self._deadline(text) as seconds:
            try:
                return str(self._compiled.sub(replacement, text, timeout=seconds))
            except (regex.error, IndexError) as invalid:
                raise WorkbenchError(
                    f'"{replacement}" is not a valid replacement: {invalid}.'
                ) from invalid

    @contextmanager
    def _deadline(self, text: str) -> Iterator[float]:
        seconds = _BASE_SECONDS + len(text) / _CHARACTERS_PER_SECOND
        try:
            yield seconds
        except (TimeoutError, MemoryError):
            raise WorkbenchError(
                f'The regex "{self._compiled.pattern}" was stopped after {seconds:.0f} s on one '
                "text. Look for a repeat inside a repeat, such as (a+)+, and simplify it."
            ) from None


_pattern = cache(UserPattern)


def prepare_text(preparation: Preparation, text: str) -> str:
    if preparation.normal_form:
        text = unicodedata.normalize(preparation.normal_form, text)
    for pattern, replacement in preparation.replacements.items():
        text = _pattern(pattern).replace(text, replacement)
    if preparation.fold_whitespace:
        text = _BLANKS.sub(" ", text).strip(" ")
    if preparation.lower:
        text = text.lower()
    return preparation.prefix + text + preparation.suffix
