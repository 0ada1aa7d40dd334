"""Arithmetic on half-open ranges of characters and bytes."""

import numpy as np
from numpy.typing import NDArray

from workbench.tokens.kinds import WHITESPACE

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Span = tuple[int, int]


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def is_whitespace(text: str) -> Mask:
    return np.isin(code_points(text), code_points(WHITESPACE), kind="table")


def byte_offsets(text: str) -> Ints:
    """Where each character starts in the UTF-8 form, and last the length of that form."""
    data = np.frombuffer(text.encode(), np.uint8)
    return np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))


def bounds_of(lengths: Ints) -> Ints:
    """Where each of several runs laid end to end starts, and last where they end."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def covered(starts: Ints, ends: Ints, size: int) -> Mask:
    """Whether each position lies in one of the ranges."""
    edges = np.stack([starts, ends], axis=1)[np.argsort(starts, kind="stable")].ravel()
    stretches = np.diff(np.maximum.accumulate(edges), prepend=0, append=size)
    return np.repeat(np.arange(len(stretches)) % 2 == 1, stretches)


def runs(mask: Mask) -> Ints:
    """The ranges in which `mask` is true, a row each."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def lost_spans(text: str, kept: Mask) -> Ints:
    """The byte ranges of the characters that are neither kept nor whitespace."""
    return byte_offsets(text)[runs(~kept & ~is_whitespace(text))]
