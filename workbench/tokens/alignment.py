"""Where several tokenizers cut one text differently."""

from collections.abc import Sequence

import numpy as np

from workbench.tokens.encoding import Encoding
from workbench.tokens.spans import Ints, bounds_of, byte_offsets, is_whitespace


def disagreements(encodings: Sequence[Encoding]) -> Ints:
    """The stretches, between boundaries that all share, which the tokenizers cut differently.

    Whether a space goes with a word, alone or in no token is no disagreement: a boundary counts
    as lying after the whitespace that follows it.
    """
    text = encodings[0].text
    offsets = byte_offsets(text)
    is_solid = np.repeat(~is_whitespace(text), np.diff(offsets))
    solid, solid_before = np.flatnonzero(is_solid), bounds_of(is_solid.astype(np.int64))
    votes = np.zeros(len(solid) + 1, np.int64)
    for encoding in encodings:
        cuts = np.zeros(len(votes), np.bool_)
        cuts[solid_before[np.concatenate([encoding.starts, encoding.ends])]] = True
        votes += cuts
    votes[[0, -1]] = len(encodings)
    shared = np.flatnonzero(votes == len(encodings))
    disputed = np.flatnonzero((votes > 0) & (votes < len(encodings)))
    closing = np.unique(np.searchsorted(shared, disputed))
    return np.stack([solid[shared[closing - 1]], solid[shared[closing] - 1] + 1], axis=1)
