"""Word tokenizers that one regular expression describes."""

import re
from collections.abc import Iterable
from itertools import pairwise

import regex

from workbench.backends.word import WordOptions, WordTokenizer
from workbench.data.columns import IS_WHITESPACE
from workbench.data.patterns import UserPattern
from workbench.tokens import WHITESPACE
from workbench.tokens.spans import Mask, Span


class Whitespace(WordTokenizer):
    releases_gil = True
    _word = re.compile(f"[^{WHITESPACE}]+")

    def spans(self, text: str) -> Iterable[Span]:
        return map(re.Match.span, self._word.finditer(text))

    def words(self, text: str) -> list[str]:
        return self._word.findall(text)

    def words_code(self) -> str:
        return r"""words = re.compile(r"[\S\x1c-\x1f]+").findall"""

    def letters(self) -> Mask:
        return ~IS_WHITESPACE


class Regex(WordTokenizer):
    libraries = ("regex",)

    def __init__(self, argument: str, options: WordOptions) -> None:
        super().__init__(argument, options)
        self._pattern = UserPattern(argument)

    def spans(self, text: str) -> Iterable[Span]:
        return sorted(self._pattern.spans(text))  # the flag (?r) searches backwards

    def words_code(self) -> str:
        matches = f"sorted(regex.finditer({self._argument!r}, text), key=regex.Match.start)"
        return f"import regex\nwords = lambda text: [match[0] for match in {matches}]"


class Graphemes(WordTokenizer):
    libraries = ("regex",)
    keeps_whitespace = True
    _grapheme = regex.compile(r"\X")

    def spans(self, text: str) -> Iterable[Span]:
        return (match.span() for match in self._grapheme.finditer(text))

    def words(self, text: str) -> list[str]:
        return self._grapheme.findall(text)

    def words_code(self) -> str:
        return f"import regex\nwords = regex.compile({self._grapheme.pattern!r}).findall"


class Words(WordTokenizer):
    libraries = ("regex",)
    keeps_whitespace = True
    _boundary = regex.compile(r"(?wV1)\b")

    def spans(self, text: str) -> Iterable[Span]:
        return pairwise(match.start() for match in self._boundary.finditer(text))

    def words(self, text: str) -> list[str]:
        return self._boundary.split(text)

    def words_code(self) -> str:
        return f"import regex\nwords = regex.compile({self._boundary.pattern!r}).split"
