"""Where several tokenizers cut one text differently."""

from collections.abc import Sequence

import numpy as np

from workbench.tokens.encoding import Encoding
from workbench.tokens.spans import Ints, Mask, bounds_of, byte_offsets, is_whitespace


def solid_bytes(text: str) -> Mask:
    """Which bytes are not whitespace."""
    return np.repeat(~is_whitespace(text), np.diff(byte_offsets(text)))


def boundaries(starts: Ints, ends: Ints, solid_before: Ints) -> Mask:
    """Whether a token starts or ends in each place between two solid bytes.

    So it is no disagreement whether a space goes with a word, alone or in no token.
    """
    cuts = np.zeros(solid_before[-1] + 1, np.bool_)
    cuts[solid_before[starts]] = cuts[solid_before[ends]] = True
    return cuts


def disagreements(encodings: Sequence[Encoding]) -> Ints:
    """The stretches, between boundaries that all share, which the tokenizers cut differently."""
    is_solid = solid_bytes(encodings[0].text)
    solid, solid_before = np.flatnonzero(is_solid), bounds_of(is_solid.astype(np.int64))
    votes = np.sum([boundaries(one.starts, one.ends, solid_before) for one in encodings], axis=0)
    votes[[0, -1]] = len(encodings)
    shared = np.flatnonzero(votes == len(encodings))
    disputed = np.flatnonzero((votes > 0) & (votes < len(encodings)))
    closing = np.unique(np.searchsorted(shared, disputed))
    return np.stack([solid[shared[closing - 1]], solid[shared[closing] - 1] + 1], axis=1)
