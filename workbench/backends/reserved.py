"""Strings that a word tokenizer keeps whole. It cuts only the text between them."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np

from workbench.tokens import Ints
from workbench.tokens.spans import Span


class Reserved:
    def __init__(self, by_priority: list[str], absorbs_space: bool) -> None:
        self.pattern = re.compile("|".join(map(re.escape, by_priority)) or "(?!)")
        self._absorbs_space = absorbs_space

    def spans(self, text: str, cut: Callable[[str], "Iterable[Span] | Ints"]) -> Ints:
        parts = []
        for start, end, token_end in self._sections(text):
            spans = cut(text[start:end])
            if not isinstance(spans, np.ndarray):
                spans = np.fromiter(chain.from_iterable(spans), np.int64)
            parts += [spans.reshape(-1, 2) + start, np.array([[end, token_end]])]
        return np.concatenate(parts[:-1])

    def words(self, text: str, cut: Callable[[str], list[str]]) -> list[str]:
        words = []
        for start, end, token_end in self._sections(text):
            words += [*cut(text[start:end]), text[end:token_end]]
        return words

    def _sections(self, text: str) -> Iterator[tuple[int, int, int]]:
        """The start and end of each run of plain text, and the end of the reserved token after."""
        cursor = 0
        for token in self.pattern.finditer(text):
            yield min(cursor, token.start()), *token.span()
            cursor = token.end() + (self._absorbs_space and text.startswith(" ", token.end()))
        yield cursor, len(text), len(text)
