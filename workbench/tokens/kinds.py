"""What kind of token a piece of text makes."""

from enum import IntEnum
from functools import lru_cache

import regex

# Unicode's White_Space. Python's `str.split` would also swallow the controls U+001C to U+001F.
WHITESPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)


class Kind(IntEnum):
    WORD = 0
    NUMBER = 1
    PUNCTUATION = 2
    SYMBOL = 3
    WHITESPACE = 4
    BYTES = 5
    SPECIAL = 6
    UNKNOWN = 7

    def __str__(self) -> str:
        return self.name.lower()


# The first class with a character in the piece decides: "'s" is a word and "3.5" a number.
_CLASSES = [
    (regex.compile(r"\p{L}").search, Kind.WORD),
    (regex.compile(r"\p{N}").search, Kind.NUMBER),
    (regex.compile(r"\p{S}").search, Kind.SYMBOL),
    (regex.compile(r"\p{P}").search, Kind.PUNCTUATION),
    (regex.compile(r"[^\P{M}\p{Variation_Selector}]").search, Kind.WORD),
]


@lru_cache(maxsize=1 << 16)
def kind_of(piece: str | bytes) -> Kind:
    """The kind by content. Special and unknown tokens are told by their ids instead."""
    try:
        text = piece.decode() if isinstance(piece, bytes) else piece
    except UnicodeDecodeError:
        return Kind.BYTES
    if not text.strip(WHITESPACE):
        return Kind.WHITESPACE
    return next((kind for found, kind in _CLASSES if found(text)), Kind.SYMBOL)
