"""Texts cut into words that have no ids yet, and the counts that a vocabulary is fitted from."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.data.columns import row_sums
from workbench.tokens.spans import Ints, Mask, bounds_of

# Arrow groups by large strings several times more slowly.
_COUNTS = pa.schema({"word": pa.string(), "count": pa.int64(), "first": pa.int64()})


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
    """How often each piece occurs, and where first. It is summed in Arrow, now and then."""

    def __init__(self) -> None:
        self._tables, self._tokens = [_COUNTS.empty_table()], 0

    def add(self, cut: Cut, rows: Mask | None = None) -> None:
        used = cut.indices
        if rows is not None and not rows.all():
            used = used[np.repeat(rows, cut.lengths)]
        first = np.full(len(cut.pieces), np.iinfo(np.int64).max)
        np.minimum.at(first, used, np.arange(self._tokens, self._tokens + len(used)))
        self._tokens += len(used)
        counts = np.bincount(used, minlength=len(cut.pieces))
        table = pa.table([cut.pieces, counts, first], schema=_COUNTS)
        self._tables.append(table if counts.all() else table.filter(counts > 0))
        if sum(map(len, self._tables[1:])) > max(1 << 20, len(self._tables[0])):
            self._tables = [self.table]
            pa.default_memory_pool().release_unused()

    @property
    def table(self) -> pa.Table:
        if len(self._tables) > 1:
            groups = pa.concat_tables(self._tables).group_by("word", use_threads=False)
            sums = groups.aggregate([("count", "sum"), ("first", "min")])
            self._tables = [sums.rename_columns({"count_sum": "count", "first_min": "first"})]
        return self._tables[0]

    def ranked(self, min_count: int, *, ties_as_seen: bool = False) -> pa.Array:
        """By count; ties in the order of their code points, or as first seen."""
        table = self.table.filter(self.table["count"].to_numpy() >= min_count).combine_chunks()
        order = [("count", "descending"), ("first" if ties_as_seen else "word", "ascending")]
        return (
            table["word"]
            .cast(pa.large_string())
            .combine_chunks()
            .take(pc.sort_indices(table, order))
        )

    def coverage_curve(self, points: int = 60) -> list[tuple[int, float]]:
        """For some numbers of words, the share of all tokens that the most frequent ones cover."""
        running = np.cumsum(np.sort(self.table["count"].to_numpy())[::-1])
        if not len(running):
            return []
        sizes = np.unique(np.geomspace(1, len(running), points).round().astype(int))
        return [(int(size), float(running[size - 1] / running[-1])) for size in sizes]


def distinct(words: pa.Array) -> tuple[list[str], NDArray[np.int32]]:
    cut = Cut.of(words, np.array([len(words)]))
    return cut.pieces.to_pylist(), cut.indices
