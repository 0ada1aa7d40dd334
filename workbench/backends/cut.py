"""Texts cut into words that have no ids yet, and the counts that a vocabulary is fitted from."""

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


class WordCounts:
    """How often each piece occurs, in the order first seen. It is summed in Arrow, now and then."""

    def __init__(self) -> None:
        self._tables = [
            pa.table({"word": pa.array([], pa.large_string()), "count": pa.array([], pa.int64())})
        ]

    def add(self, cut: Cut, rows: Mask | None = None) -> None:
        is_all = rows is None or rows.all()
        used = cut.indices if is_all else cut.indices[np.repeat(rows, cut.lengths)]  # type: ignore[arg-type]
        positions, counts = pa.array(used).value_counts().flatten()
        self._tables.append(pa.table({"word": cut.pieces.take(positions), "count": counts}))
        if sum(map(len, self._tables[1:])) > max(1 << 21, len(self._tables[0])):
            self._tables = [self.table]
            pa.default_memory_pool().release_unused()

    @property
    def table(self) -> pa.Table:
        if len(self._tables) > 1:
            both = pa.concat_tables(self._tables)
            encoded = both["word"].combine_chunks().dictionary_encode()
            counts = np.bincount(encoded.indices.to_numpy(), both["count"].to_numpy()).astype(
                np.int64
            )
            self._tables = [pa.table({"word": encoded.dictionary, "count": counts})]
        return self._tables[0]

    def ranked(self, min_count: int, *, ties_as_seen: bool = False) -> list[str]:
        """By count; ties in the order of their code points, or as first seen."""
        table = self.table.filter(self.table["count"].to_numpy() >= min_count)
        order = [("count", "descending")] + [("word", "ascending")] * (not ties_as_seen)
        words: list[str] = table.sort_by(order)["word"].to_pylist()
        return words

    def coverage_curve(self, points: int = 60) -> list[tuple[int, float]]:
        """For some numbers of words, the share of all tokens that the most frequent ones cover."""
        running = np.cumsum(np.sort(self.table["count"].to_numpy())[::-1])
        if not len(running):
            return []
        sizes = np.unique(np.geomspace(1, len(running), points).round().astype(int))
        return [(int(size), float(running[size - 1] / running[-1])) for size in sizes]


def distinct(words: pa.Array) -> tuple[list[str], NDArray[np.int32]]:
    encoded = words.dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
