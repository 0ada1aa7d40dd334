"""Texts cut into words that have no ids yet."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.data.columns import row_sums
from workbench.tokens.spans import Ints, Mask, bounds_of


class Cut(NamedTuple):
    """Token `i` is `pieces[indices[i]]`. A piece may be listed twice, or not be used."""

    pieces: pa.Array
    indices: NDArray[np.int32]
    lengths: Ints

    @classmethod
    def of(cls, words: pa.Array, lengths: Ints) -> "Cut":
        encoded = words.dictionary_encode()
        return cls(encoded.dictionary, encoded.indices.to_numpy(), lengths)

    def only(self, is_kept: Mask) -> "Cut":
        """Without the tokens of the pieces that are not kept."""
        if is_kept.all():
            return self
        kept = is_kept[self.indices]
        return Cut(self.pieces, self.indices[kept], row_sums(kept, bounds_of(self.lengths)))


def distinct(words: pa.Array) -> tuple[list[str], NDArray[np.int32]]:
    cut = Cut.of(words, np.array([len(words)]))
    return cut.pieces.to_pylist(), cut.indices


def by_record(cuts: list[Cut]) -> Cut:
    """Several fields as one, so that the order first seen does not depend on where batches end."""
    if len(cuts) == 1:
        return cuts[0]
    firsts = bounds_of(np.array([len(cut.pieces) for cut in cuts]))
    index = np.concatenate([cut.indices + first for cut, first in zip(cuts, firsts, strict=False)])
    rows = np.concatenate([np.repeat(np.arange(len(cut.lengths)), cut.lengths) for cut in cuts])
    pieces = pa.concat_arrays([cut.pieces for cut in cuts])
    lengths = np.sum([cut.lengths for cut in cuts], axis=0)
    return Cut(pieces, index[np.argsort(rows, kind="stable")].astype(np.int32), lengths)
