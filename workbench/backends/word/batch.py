"""Batches of words that have no ids yet, and their counts."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.tokens.columns import row_sums, text_bytes
from workbench.tokens.spans import Ints, Mask, bounds_of

KEY_BITS = 52  # of a hash, which leaves room for the number of a slice beside it
_COUNTS = pa.schema({"word": pa.large_string(), "count": pa.int64(), "first": pa.int64()})
_MOST_UNSUMMED = 1 << 20  # rows; or as many as there are distinct words
_ROWS_A_PART = 1 << 16


class WordBatch(NamedTuple):
    """Token `i` is `pieces[indices[i]]`. A piece may be listed twice, or not be used."""

    pieces: pa.Array
    indices: NDArray[np.int32]
    lengths: Ints

    @classmethod
    def of(cls, words: pa.Array, lengths: Ints) -> "WordBatch":
        encoded = words.dictionary_encode()
        return cls(encoded.dictionary, encoded.indices.to_numpy(), lengths)

    def only(self, is_kept: Mask) -> "WordBatch":
        """Without the tokens of the pieces that are not kept."""
        if is_kept.all():
            return self
        kept = is_kept[self.indices]
        return WordBatch(self.pieces, self.indices[kept], row_sums(kept, bounds_of(self.lengths)))


def distinct(words: pa.Array) -> tuple[list[str], NDArray[np.int32]]:
    cut = WordBatch.of(words, np.array([len(words)]))
    return cut.pieces.to_pylist(), cut.indices


def by_record(cuts: list[WordBatch]) -> WordBatch:
    """Interleave several fields record by record, so that word order does not depend on
    batching."""
    if len(cuts) == 1:
        return cuts[0]
    firsts = bounds_of(np.array([len(cut.pieces) for cut in cuts]))
    index = np.concatenate([cut.indices + first for cut, first in zip(cuts, firsts, strict=False)])
    rows = np.concatenate([np.repeat(np.arange(len(cut.lengths)), cut.lengths) for cut in cuts])
    pieces = pa.concat_arrays([cut.pieces for cut in cuts])
    lengths = np.sum([cut.lengths for cut in cuts], axis=0)
    return WordBatch(pieces, index[np.argsort(rows, kind="stable")].astype(np.int32), lengths)


def hashes(texts: list[str]) -> Ints:
    """A hash of each text. The chance of any collision among a million texts is 1 in 9,000."""
    digests = b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, np.int64) & ((1 << KEY_BITS) - 1)


class WordCounts:
    """How often each word occurs, and where it first does. Batches are summed lazily, in Arrow."""

    def __init__(self) -> None:
        self._tables, self._tokens = [_COUNTS.empty_table()], 0

    def add(self, cut: WordBatch, rows: Mask | None = None) -> None:
        used = cut.indices
        if rows is not None and not rows.all():
            used = used[np.repeat(rows, cut.lengths)]
        first = np.full(len(cut.pieces), np.iinfo(np.int64).max)
        np.minimum.at(first, used, np.arange(self._tokens, self._tokens + len(used)))
        self._tokens += len(used)
        counts = np.bincount(used, minlength=len(cut.pieces))
        table = pa.table([cut.pieces, counts, first], schema=_COUNTS)
        self._tables.append(table if counts.all() else table.filter(counts > 0))
        if sum(map(len, self._tables[1:])) > max(_MOST_UNSUMMED, len(self._tables[0])):
            self._tables = [self.table]
            pa.default_memory_pool().release_unused()

    @property
    def table(self) -> pa.Table:
        if len(self._tables) > 1:
            # Two assignments, so that the parts are freed before the sums are allocated.
            self._tables = [pa.concat_tables(self._tables).combine_chunks()]
            self._tables = [_in_parts(_summed, self._tables[0])]
        return self._tables[0]

    def ranked(self, min_count: int, *, ties_as_seen: bool = False) -> pa.Array:
        """The words by falling count. Ties are in code point order, or in the order first seen."""
        table = self.table.filter(self.table["count"].to_numpy() >= min_count)
        if ties_as_seen:
            table = table.sort_by("first")
        else:
            table = _in_parts(lambda part: part.sort_by("word"), table)
        words = table["word"].combine_chunks()
        return words.take(pc.sort_indices(table["count"].combine_chunks(), [("", "descending")]))

    def coverage_curve(self, points: int = 60) -> list[tuple[int, float]]:
        """Points (n, share): the share of all tokens that the n most frequent words cover."""
        running = np.cumsum(np.sort(self.table["count"].to_numpy())[::-1])
        if not len(running):
            return []
        sizes = np.unique(np.geomspace(1, len(running), points).round().astype(int))
        return [(int(size), float(running[size - 1] / running[-1])) for size in sizes]


def _summed(table: pa.Table) -> pa.Table:
    # Arrow's group_by is several times slower on large_string.
    table = table.set_column(0, "word", table["word"].cast(pa.string()))
    sums = table.group_by("word", use_threads=False).aggregate([("count", "sum"), ("first", "min")])
    return sums.rename_columns({"count_sum": "count", "first_min": "first"}).cast(_COUNTS)


def _in_parts(work: Callable[[pa.Table], pa.Table], table: pa.Table) -> pa.Table:
    """Run `work` in threads on parts that fit a core's cache. Words are divided by first byte."""
    if len(table) <= _ROWS_A_PART:
        return work(table)
    table = table.combine_chunks()
    content, bounds = text_bytes(table["word"].chunk(0))
    initials = np.frombuffer(content, np.uint8)[bounds[:-1]]  # no word is empty
    order, starts = np.argsort(initials, kind="stable"), bounds_of(np.bincount(initials))
    edges = np.unique(
        starts[np.searchsorted(starts, np.r_[0 : len(table) : _ROWS_A_PART, len(table)])]
    )
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        parts = threads.map(lambda edge: work(table.take(order[slice(*edge)])), pairwise(edges))
        return pa.concat_tables(parts)
