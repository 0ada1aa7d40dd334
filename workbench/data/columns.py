"""Arrow's strings and lists as numpy buffers, with no Python object for each value."""

import sys
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.tokens import WHITESPACE, Ints
from workbench.tokens.spans import Mask, bounds_of, code_points

CODE_POINTS = sys.maxunicode + 1
_ASCII = bytes(range(0x80))
_PLAIN = bytes([*b"\t\n", *range(0x20, 0x7F)])


def table_of(points: Iterable[int]) -> Mask:
    """A set of code points, as a table to look them up in."""
    table = np.zeros(CODE_POINTS, bool)
    table[list(points)] = True
    return table


IS_WHITESPACE = table_of(map(ord, WHITESPACE))


def text_bytes(texts: pa.Array) -> tuple[memoryview, Ints]:
    """The UTF-8 of large strings, end to end, and where each starts."""
    _, offsets, content = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8)
    return memoryview(content or b"").cast("B")[bounds[0] : bounds[-1]], bounds - bounds[0]


class Characters:
    """The characters of many texts. ASCII is handled as bytes, and only the rest is decoded."""

    def __init__(self, texts: pa.Array) -> None:
        content, self.bounds = text_bytes(texts)
        self._content = bytes(content)
        self._bytes = np.frombuffer(self._content, np.uint8)

    @cached_property
    def _unusual(self) -> bytes:
        return self._content.translate(None, _PLAIN)

    @cached_property
    def _wide(self) -> NDArray[np.uint32]:
        return code_points(self._unusual.translate(None, _ASCII).decode())

    def distinct(self) -> Ints:
        """The code points that occur, in order. Printable ASCII is always among them."""
        present = np.bincount(code_points(self._unusual.decode()), minlength=0x80)
        present[list(_PLAIN)] = 1
        return np.flatnonzero(present)

    def histogram(self, weights: Ints | None = None) -> Ints:
        """How often each code point occurs, where each text counts `weights` times."""
        each = None if weights is None else np.repeat(weights, np.diff(self.bounds))
        of_wide = None if each is None else each[self._bytes >= 0xC0]
        counts = np.bincount(self._wide, of_wide, 0x80)
        counts[:0x80] = np.bincount(self._bytes, each, 0x80)[:0x80]
        return counts.astype(np.int64)

    def among(self, table: Mask, *, every_byte: bool = False) -> Mask:
        """For each byte, whether it starts a character of the table, or is any part of one."""
        of_ascii = table[:0x80].tobytes() + bytes(0x80)
        mask = np.frombuffer(bytearray(self._content.translate(of_ascii)), np.bool_)
        found = table[self._wide]
        if found.any() and every_byte:
            sizes = 2 + (self._wide >= 0x800) + (self._wide >= 0x10000)
            mask[self._bytes >= 0x80] = np.repeat(found, sizes)
        elif found.any():
            mask[self._bytes >= 0xC0] = found
        return mask

    def counts(self, table: Mask) -> Ints:
        """How many characters of the table each text has."""
        return np.diff(np.searchsorted(np.flatnonzero(self.among(table)), self.bounds))

    def runs(self, table: Mask) -> tuple[pa.Array, Mask, Ints]:
        """The texts cut where characters of the table meet others: the runs, which of them are of
        the table, and where each text's runs start."""
        mask = self.among(table, every_byte=True)
        is_cut = np.ones(len(mask) + 1, bool)
        np.not_equal(mask[1:], mask[:-1], out=is_cut[1:-1])
        is_cut[self.bounds] = True
        cuts = np.flatnonzero(is_cut)
        buffers = [None, pa.py_buffer(cuts), pa.py_buffer(self._content)]
        runs = pa.Array.from_buffers(pa.large_string(), len(cuts) - 1, buffers)
        return runs, mask[cuts[:-1]], np.searchsorted(cuts, self.bounds)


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
