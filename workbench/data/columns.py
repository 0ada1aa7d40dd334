"""Arrow's strings and lists as numpy buffers, with no Python object for each value."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.tokens import WHITESPACE, Ints
from workbench.tokens.spans import bounds_of, code_points

_PLAIN = bytes([*b"\t\n", *range(0x20, 0x7F)])
_SOLID = bytes(byte > 0x7F or chr(byte) not in WHITESPACE for byte in range(256))
_WIDE_SPACE = re.compile(b"|".join(space.encode() for space in WHITESPACE if not space.isascii()))


def text_bytes(texts: pa.Array) -> tuple[memoryview, Ints]:
    """The UTF-8 of large strings, end to end, and where each starts."""
    _, offsets, content = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8)
    return memoryview(content or b"").cast("B")[bounds[0] : bounds[-1]], bounds - bounds[0]


def text_points(texts: pa.Array) -> tuple[NDArray[np.uint32], Ints]:
    """The code points of large strings, end to end, and where each string starts."""
    import pyarrow.compute as pc

    content, _ = text_bytes(texts)
    return code_points(str(content, "utf-8")), bounds_of(pc.utf8_length(texts).to_numpy())


def distinct_points(texts: pa.Array) -> NDArray[np.uint32]:
    """The code points that occur, in order. Printable ASCII is always among them."""
    rest = bytes(text_bytes(texts)[0]).translate(None, _PLAIN)
    present = np.zeros(0x110000, bool)
    present[code_points(rest.decode())] = present[list(_PLAIN)] = True
    return np.flatnonzero(present).astype(np.uint32)


def word_counts(texts: pa.Array) -> Ints:
    """How many runs between whitespace each text has."""
    content, bounds = text_bytes(texts)
    data = bytes(content)
    if not data.isascii():
        data = _WIDE_SPACE.sub(lambda space: b" " * len(space[0]), data)
    is_solid = np.frombuffer(data.translate(_SOLID), np.bool_)
    starts = is_solid.copy()
    starts[1:] &= ~is_solid[:-1]
    firsts = bounds[:-1][bounds[:-1] < bounds[1:]]
    starts[firsts] = is_solid[firsts]
    return row_sums(starts, bounds)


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
