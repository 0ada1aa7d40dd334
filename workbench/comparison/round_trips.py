"""Why decoding a text's tokens does not give the text back."""

import unicodedata

from workbench.backends import Tokenizer, WordTokenizer
from workbench.comparison.losses import lowered
from workbench.tokens import WHITESPACE, Encoding, Kind, kind_of

REAL_LOSS = "real loss"
_NO_WHITESPACE = str.maketrans("", "", WHITESPACE)


def round_trip_cause(tokenizer: Tokenizer, encoding: Encoding) -> str | None:
    """The mildest change that explains how the decoded text differs from the source."""
    if encoding.ids is None:
        assert isinstance(tokenizer, WordTokenizer)
        decoded = tokenizer.joined(encoding.pieces)
    else:
        decoded = tokenizer.decode(encoding.ids)
    if decoded == encoding.text:
        return None
    pair = [text.translate(_NO_WHITESPACE) for text in (encoding.text, decoded)]
    if pair[0] == pair[1]:
        return "whitespace"
    if len(set(map(lowered, pair))) == 1:
        return "case"
    pair = [_folded(text) for text in pair]
    if pair[0] == pair[1]:
        return "normal form"
    if encoding.drops_punctuation:
        pair = ["".join(c for c in text if kind_of(c) is not Kind.PUNCTUATION) for text in pair]
    return "dropped punctuation" if pair[0] == pair[1] else REAL_LOSS


def _folded(text: str) -> str:
    folded = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFKD", folded).translate(_NO_WHITESPACE)
