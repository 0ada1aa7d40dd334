"""The tokens of one text with their byte spans, and where several tokenizers disagree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.tokens.kinds import Kind
from workbench.tokens.spans import Ints, Mask, bounds_of, byte_offsets, covered, is_whitespace, runs

IGNORED = -100  # the label that PyTorch's cross entropy ignores


@dataclass(frozen=True, eq=False, repr=False)
class TokenSpans:
    """Tokens in columns. Spans are half-open ranges of UTF-8 bytes in `text`."""

    tokenizer: str
    text: str
    ids: Ints | None  # None while a word tokenizer has no vocabulary
    starts: Ints
    ends: Ints
    kinds: NDArray[np.uint8]
    distinct_pieces: list[str]
    piece_index: Ints
    lost: Ints  # the spans of deleted characters other than whitespace, a row each
    drops_punctuation: bool = False  # if so, losing punctuation is expected

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def pieces(self) -> list[str]:
        """Each token as its vocabulary writes it."""
        return [self.distinct_pieces[index] for index in self.piece_index.tolist()]

    @property
    def gaps(self) -> Ints:
        """The spans of the bytes that are in no token, a row each."""
        return runs(~covered(self.starts, self.ends, len(self.text.encode())))

    def columns(self) -> dict[str, list[Any]]:
        kind_names = [str(kind) for kind in Kind]
        return {
            "id": [None] * len(self) if self.ids is None else self.ids.tolist(),
            "piece": self.pieces,
            "start": self.starts.tolist(),
            "end": self.ends.tolist(),
            "kind": [kind_names[kind] for kind in self.kinds.tolist()],
        }


def non_space_bytes(text: str) -> Mask:
    """Which bytes are not whitespace."""
    return np.repeat(~is_whitespace(text), np.diff(byte_offsets(text)))


def boundaries(starts: Ints, ends: Ints, non_space_before: Ints) -> Mask:
    """For each position between two non-whitespace bytes, whether a token starts or ends there.

    Whitespace is ignored, so it does not matter whether a space joins a word or stands alone.
    """
    cuts = np.zeros(non_space_before[-1] + 1, np.bool_)
    cuts[non_space_before[starts]] = cuts[non_space_before[ends]] = True
    return cuts


def disagreements(encodings: Sequence[TokenSpans]) -> Ints:
    """The byte ranges that the tokenizers split differently, between boundaries that all share."""
    is_solid = non_space_bytes(encodings[0].text)
    solid, non_space_before = np.flatnonzero(is_solid), bounds_of(is_solid.astype(np.int64))
    votes = np.sum(
        [boundaries(one.starts, one.ends, non_space_before) for one in encodings], axis=0
    )
    votes[[0, -1]] = len(encodings)
    shared = np.flatnonzero(votes == len(encodings))
    disputed = np.flatnonzero((votes > 0) & (votes < len(encodings)))
    closing = np.unique(np.searchsorted(shared, disputed))
    return np.stack([solid[shared[closing - 1]], solid[shared[closing] - 1] + 1], axis=1)
