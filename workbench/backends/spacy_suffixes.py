"""spaCy's search for a suffix, with the same results in less time.

spaCy tries each of a hundred rules at each position from the start of a word. That is a third of
its time, and makes "!!!…" quadratic.
"""

import re
from re import _parser  # type: ignore[attr-defined]

_SHORT = 2  # characters
_WINDOW = 32


class Suffixes:
    def __init__(self, rules: re.Pattern[str]) -> None:
        self.pattern = rules.pattern  # spaCy saves this
        anchored = _short_rules_last(rules)
        self._search, self._window = (
            (anchored.search, _WINDOW) if anchored else (rules.search, 1 << 30)
        )

    def search(self, word: str) -> re.Match[str] | None:
        if len(word) <= (window := self._window):
            return self._search(word)
        while True:
            start = max(0, len(word) - window)
            suffix = self._search(word, start)
            if not start or not suffix or len(word) - suffix.start() < window // 2:
                return suffix
            window *= 4


def _short_rules_last(rules: re.Pattern[str]) -> re.Pattern[str] | None:
    """Rules that match only a character or two are then tried only at the end of the word.

    None unless every rule ends where the word does.
    """
    if re.search(r"\\\d", rules.pattern):  # a group's number would change
        return None
    short, long = list[str](), list[str]()
    for rule in re.split(r"(?<=[^\\]\$)\|", rules.pattern):
        try:
            parsed = _parser.parse(rule)
        except re.error:
            return None
        if not len(parsed) or parsed[-1] != (_parser.AT, _parser.AT_END):
            return None  # the order of such rules may matter
        (short if parsed.getwidth()[1] <= _SHORT else long).append(rule)
    at_the_end = [f"(?!.{{{_SHORT + 1}}})(?:{'|'.join(short)})"] if short else []
    return re.compile("|".join(long + at_the_end), rules.flags)
