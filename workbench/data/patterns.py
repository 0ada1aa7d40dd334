"""A regular expression that a user wrote: checked at once, and stopped if it runs away."""

from collections.abc import Iterator
from contextlib import contextmanager

import regex

from workbench.errors import WorkbenchError

_BASE_SECONDS = 2
_CHARACTERS_PER_SECOND = 200_000


class UserPattern:
    def __init__(self, pattern: str) -> None:
        try:
            self._compiled = regex.compile(pattern)
        except (regex.error, RecursionError, OverflowError) as invalid:
            raise WorkbenchError(f'"{pattern}" is not a valid regex: {invalid}.') from invalid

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
                return self._compiled.sub(replacement, text, timeout=seconds)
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
