"""Word tokenizers that need no library: by a regex, by whitespace or by Unicode script."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

import numpy as np
import regex

from workbench.backends.word.base import WordTokenizer
from workbench.config.tokenizers import ScriptOptions, WordOptions
from workbench.data.preparation import UserPattern
from workbench.tokens import WHITESPACE, Ints
from workbench.tokens.columns import IS_WHITESPACE
from workbench.tokens.spans import Mask, Span, code_points, is_whitespace

_WITHOUT_WHITESPACE = str.maketrans("", "", WHITESPACE)


class Whitespace(WordTokenizer):
    releases_gil = True
    _word = re.compile(f"[^{WHITESPACE}]+")

    def spans(self, text: str) -> Iterable[Span]:
        return map(re.Match.span, self._word.finditer(text))

    def words(self, text: str) -> list[str]:
        return self._word.findall(text)

    def letters(self) -> Mask:
        return ~IS_WHITESPACE


class Regex(WordTokenizer):
    libraries = ("regex",)

    def __init__(self, argument: str, options: WordOptions) -> None:
        super().__init__(argument, options)
        self._pattern = UserPattern(argument)

    def spans(self, text: str) -> Iterable[Span]:
        return sorted(self._pattern.spans(text))  # the flag (?r) searches backwards


class Graphemes(WordTokenizer):
    libraries = ("regex",)
    keeps_whitespace = True
    pattern = regex.compile(r"\X")

    def spans(self, text: str) -> Iterable[Span]:
        return (match.span() for match in self.pattern.finditer(text))

    def words(self, text: str) -> list[str]:
        return self.pattern.findall(text)


class Words(WordTokenizer):
    libraries = ("regex",)
    keeps_whitespace = True
    pattern = regex.compile(r"(?wV1)\b")

    def spans(self, text: str) -> Iterable[Span]:
        return pairwise(match.start() for match in self.pattern.finditer(text))

    def words(self, text: str) -> list[str]:
        return self.pattern.split(text)


class Script(WordTokenizer):
    options_model = ScriptOptions
    options: ScriptOptions
    libraries = ("fonttools",)

    def __init__(self, argument: str, options: ScriptOptions) -> None:
        super().__init__(argument, options)
        self.keeps_whitespace = options.keep_whitespace

    def spans(self, text: str) -> Ints:
        script, blank = _script_of_each_code_point()[code_points(text)], is_whitespace(text)
        if self.keeps_whitespace:
            script, blank = np.where(blank, -script, script), np.zeros_like(blank)
        # Whitespace has the Common script, so it separates two words, but not "1 ." or "! ?".
        run = np.cumsum(np.diff(script, prepend=0) != 0)[~blank]
        positions = np.flatnonzero(~blank)
        starts = positions[np.diff(run, prepend=-1) != 0]
        return np.stack([starts, positions[np.diff(run, append=-1) != 0] + 1], axis=1)

    def as_piece(self, word: str) -> str:
        if not self.keeps_whitespace and word not in self.reserved:
            word = word.translate(_WITHOUT_WHITESPACE)
        return super().as_piece(word)


@cache
def _script_of_each_code_point() -> Ints:
    from fontTools.unicodedata import Scripts

    _, numbers = np.unique(Scripts.VALUES, return_inverse=True)
    return np.repeat(numbers + 1, np.diff([*Scripts.RANGES, 0x110000]))
