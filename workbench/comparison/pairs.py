"""Comparing two tokenizers: the first token that differs, and the overlap of their vocabularies."""

from itertools import zip_longest

from workbench.backends import Affixes, Tokenizer
from workbench.comparison.formulas import ratio
from workbench.comparison.results import Difference, PairMetrics, PieceChanges
from workbench.data import Batch
from workbench.tokens.spans import Span

_FIRST_LOOK = 1 << 14  # characters
_LARGEST = 1 << 20  # entries; only `chars` has more, and that is not a real vocabulary
_SHOWN = 50


def first_difference(
    one: Tokenizer, other: Tokenizer, batch: Batch, field_affixes: list[Affixes]
) -> Difference | None:
    for row, number in enumerate(batch.numbers.tolist()):
        for texts, affixes in zip(batch.texts.values(), field_affixes, strict=True):
            if found := _in_a_long_text(one, other, texts[row].as_py(), affixes):
                return Difference(record=number, token=found[0], span=found[1])
    return None


def _in_a_long_text(
    one: Tokenizer, other: Tokenizer, text: str, affixes: Affixes
) -> tuple[int, Span] | None:
    """Try longer and longer prefixes of the text, since spans need 100 bytes for each token."""
    size = _FIRST_LOOK
    while size < len(text):
        found = _in_text(one, other, text[:size], affixes)
        # Far enough from the prefix's end not to be caused by it.
        if found and found[1][1] < size // 2:
            return found
        size *= 8
    return _in_text(one, other, text, affixes)


def _in_text(
    one: Tokenizer, other: Tokenizer, text: str, affixes: Affixes
) -> tuple[int, Span] | None:
    both = [tokenizer.encode(text, affixes=affixes) for tokenizer in (one, other)]
    mine, theirs = (
        encoding.pieces if encoding.ids is None else encoding.ids.tolist() for encoding in both
    )
    if mine == theirs:
        return None
    token = next(n for n, (a, b) in enumerate(zip_longest(mine, theirs)) if a != b)
    longer = max(both, key=len)
    return token, (int(longer.starts[token]), int(longer.ends[token]))


class Entries:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.ids: dict[str, int] = {}
        self.forms: set[bytes] = set()
        if not tokenizer.fits_on_data and tokenizer.vocab_size < _LARGEST:
            entries = tokenizer.vocab_items()
            self.ids = {piece: number for number, piece, _ in entries}
            self.forms = {tokenizer.word_start(piece) + text for _, piece, text in entries}


def add_vocabulary_metrics(pair: PairMetrics, one: Entries, other: Entries) -> None:
    """Their overlap. If they share most pieces, as two versions do, also what has changed."""
    pair.overlap = None
    if not (one.ids and other.ids):
        return
    shared = len(one.forms & other.forms)
    pair.overlap = ratio(shared, len(one.forms) + len(other.forms) - shared)
    if len(one.ids.keys() & other.ids.keys()) >= 0.8 * min(len(one.ids), len(other.ids)):
        pair.added = _changes([piece for piece in other.ids if piece not in one.ids])
        pair.removed = _changes([piece for piece in one.ids if piece not in other.ids])
        pair.renumbered = _changes([p for p, n in one.ids.items() if other.ids.get(p, n) != n])


def _changes(pieces: list[str]) -> PieceChanges:
    return PieceChanges(count=len(pieces), first=pieces[:_SHOWN])
