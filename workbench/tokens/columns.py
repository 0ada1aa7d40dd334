"""Arrow's strings and lists as numpy buffers, with no Python object for each value."""

import sys
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.tokens.kinds import WHITESPACE
from workbench.tokens.spans import Ints, Mask, bounds_of, code_points, runs

CODE_POINTS = sys.maxunicode + 1


def table_of(points: Iterable[int]) -> Mask:
    """A set of code points, as a table to look them up in."""
    table = np.zeros(CODE_POINTS, bool)
    table[list(points)] = True
    return table


IS_WHITESPACE = table_of(map(ord, WHITESPACE))


def text_bytes(texts: pa.Array) -> tuple[memoryview, Ints]:
    """The UTF-8 bytes of a large_string array, and the offset of each string."""
    _, offsets, content = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8)
    return memoryview(content or b"").cast("B")[bounds[0] : bounds[-1]], bounds - bounds[0]


def byte_lengths(texts: pa.Array) -> Ints:
    return np.diff(text_bytes(texts)[1])


class CodePointsByText(NamedTuple):
    points: NDArray[np.uint32]
    bounds: Ints  # the offset of each text's first point

    @property
    def counts(self) -> Ints:
        return np.diff(self.bounds)

    def only(self, table: Mask) -> "CodePointsByText":
        kept = np.flatnonzero(table[self.points])
        return CodePointsByText(self.points[kept], np.searchsorted(kept, self.bounds))

    def by_character(self) -> Counter[str]:
        histogram = np.bincount(self.points)
        points = np.flatnonzero(histogram).tolist()
        return Counter(dict(zip(map(chr, points), histogram[points].tolist(), strict=True)))


class Characters:
    """The characters of many texts. ASCII is handled as bytes, and only the rest is decoded."""

    def __init__(self, texts: pa.Array) -> None:
        content, self.bounds = text_bytes(texts)
        self._bytes = np.frombuffer(content, np.uint8)

    @cached_property
    def _wide(self) -> NDArray[np.uint32]:
        return code_points(self._bytes[self._bytes >= 0x80].tobytes().decode())

    def distinct(self) -> Ints:
        """The code points that occur, in order. U+0020 to U+007F and the line feed always count."""
        others = self._bytes[(self._bytes.view(np.int8) < 0x20) & (self._bytes != 0x0A)]
        present = np.bincount(code_points(others.tobytes().decode()), minlength=0x80)
        present[0x20:0x80] = present[0x0A] = 1
        return np.flatnonzero(present)

    def histogram(self, weights: Ints | None = None) -> Ints:
        """How often each code point occurs, where each text counts `weights` times."""
        each = None if weights is None else np.repeat(weights, np.diff(self.bounds))
        of_wide = None if each is None else each[self._bytes >= 0xC0]
        counts = np.bincount(self._wide, of_wide, 0x80)
        counts[:0x80] = np.bincount(self._bytes, each, 0x80)[:0x80]
        return counts.astype(np.int64)

    def found(self, table: Mask) -> CodePointsByText:
        """The occurrences of the characters that are in the table."""
        starts = np.flatnonzero(self.among(table))
        points = self._bytes[starts].astype(np.uint32)
        if (is_wide := points >= 0x80).any():
            points[is_wide] = self._wide[table[self._wide]]
        return CodePointsByText(points, np.searchsorted(starts, self.bounds))

    def among(self, table: Mask, *, every_byte: bool = False) -> Mask:
        """For each byte, whether it starts a character of the table, or is any part of one."""
        mask = _among_ascii(self._bytes, table)
        found = table[self._wide]
        if found.any() and every_byte:
            sizes = 2 + (self._wide >= 0x800) + (self._wide >= 0x10000)
            mask[self._bytes >= 0x80] = np.repeat(found, sizes)
        elif found.any():
            mask[self._bytes >= 0xC0] = found
        return mask

    def runs(self, table: Mask) -> tuple[pa.Array, Mask, Ints]:
        """Split the texts into runs of characters that are all in the table, or all not in it.

        Returns the runs, a mask of those that are in the table, and the offset of each text's first
        run.
        """
        mask = self.among(table, every_byte=True)
        is_cut = np.ones(len(mask) + 1, bool)
        np.not_equal(mask[1:], mask[:-1], out=is_cut[1:-1])
        is_cut[self.bounds] = True
        cuts = np.flatnonzero(is_cut)
        buffers = [None, pa.py_buffer(cuts), pa.py_buffer(self._bytes)]
        parts = pa.Array.from_buffers(pa.large_string(), len(cuts) - 1, buffers)
        return parts, mask[cuts[:-1]], np.searchsorted(cuts, self.bounds)


def _among_ascii(content: NDArray[np.uint8], table: Mask) -> Mask:
    """A comparison for each range: several times as fast as a look-up for each byte."""
    mask = np.zeros(len(content), bool)
    for low, high in runs(table[:0x80]).tolist():
        mask |= content - np.uint8(low) < high - low
    return mask


def word_counts(texts: pa.Array) -> Ints:
    """How many runs between whitespace each text has."""
    _, is_blank, bounds = Characters(texts).runs(IS_WHITESPACE)
    return row_sums(~is_blank, bounds)


def row_sums(values: NDArray[Any], bounds: Ints) -> Ints:
    sums, filled = np.zeros(len(bounds) - 1, np.int64), bounds[:-1] < bounds[1:]
    if filled.any():
        sums[filled] = np.add.reduceat(values, bounds[:-1][filled], dtype=np.int64)
    return sums


def as_lists(values: "NDArray[Any] | pa.Array", lengths: Ints) -> pa.Array:
    return pa.ListArray.from_arrays(bounds_of(lengths).astype(np.int32), values)


def from_lists(lists: pa.Array) -> tuple[NDArray[Any], Ints]:
    """The numbers in a column of lists, end to end, and each list's length."""
    return lists.flatten().to_numpy(), np.diff(lists.offsets.to_numpy()).astype(np.int64)
