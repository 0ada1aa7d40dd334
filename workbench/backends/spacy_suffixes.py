"""spaCy's search for a suffix, with the same results in less time.

spaCy tries each of a hundred rules at each position from the start of a word. That is a third of
its time, and makes "!!!…" quadratic.
"""

import re
import sys
from re import _parser  # type: ignore[attr-defined]

_SHORT = 2  # characters
_WINDOW = 32
_DOTS = r"\.\.+$"  # of any length, but it also matches the end of what it matches


class Suffixes:
    def __init__(self, rules: re.Pattern[str]) -> None:
        self.pattern = rules.pattern  # spaCy saves this
        self._search, self._window = rules.search, sys.maxsize
        if widths := _widths(rules):
            self._search = re.compile(_short_rules_last(widths), rules.flags).search
            if all(width <= _WINDOW // 2 or rule == _DOTS for rule, width in widths.items()):
                self._window = _WINDOW

    def search(self, word: str) -> re.Match[str] | None:
        if len(word) <= (window := self._window):
            return self._search(word)
        while True:
            start = max(0, len(word) - window)
            suffix = self._search(word, start)
            if not start or not suffix or len(word) - suffix.start() < window // 2:
                return suffix
            window *= 4


def _widths(rules: re.Pattern[str]) -> dict[str, int] | None:
    """The most characters that each rule matches; None unless all end where the word does."""
    widths = {}
    for rule in re.split(r"(?<=[^\\]\$)\|", rules.pattern):
        try:
            parsed = _parser.parse(rule)
        except re.error:
            return None
        is_anchored = len(parsed) and parsed[-1] == (_parser.AT, _parser.AT_END)
        if not is_anchored or re.search(r"\\\d", rule):  # a group's number would change
            return None
        widths[rule] = parsed.getwidth()[1]
    return widths


def _short_rules_last(widths: dict[str, int]) -> str:
    """Rules that match only a character or two are then tried only at the end of the word."""
    short = "|".join(rule for rule, width in widths.items() if width <= _SHORT) or "(?!)"
    long = [rule for rule, width in widths.items() if width > _SHORT]
    return "|".join([*long, f"(?!.{{{_SHORT + 1}}})(?:{short})"])
