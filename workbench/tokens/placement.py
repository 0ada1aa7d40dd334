"""Find each subword token's bytes in the source text.

The libraries give offsets in characters, and those can overlap, shift or be empty. So spans are
computed by matching each token's bytes, its surface, against the normalized text.
"""

from collections.abc import Sequence

import numpy as np

from workbench.errors import WorkbenchError
from workbench.tokens.spans import (
    Ints,
    Mask,
    bounds_of,
    byte_offsets,
    code_points,
    covered,
    is_whitespace,
    lost_spans,
)
from workbench.tokens.trace import Trace

_SPACE = ord(" ")
_NOWHERE = -1


def place(trace: Trace, surfaces: Sequence[bytes]) -> tuple[Ints, Ints, Ints]:
    """The tokens' starts and ends in the source, and the spans of lost text."""
    spelled, source = b"".join(surfaces), trace.source.encode()
    bounds = bounds_of(np.fromiter(map(len, surfaces), np.int64, len(surfaces)))
    if spelled == source and trace.text == trace.source:
        return bounds[:-1], bounds[1:], np.empty((0, 2), np.int64)

    positions = _positions(spelled, trace.text.encode())
    placed = positions[positions != _NOWHERE]
    placed_before = bounds_of((positions != _NOWHERE).astype(np.int64))[bounds]
    first, last = placed_before[:-1], placed_before[1:] - 1
    lows, highs = _source_of_each_byte(trace)
    # A token with no byte in the text gets no width, and stands where the next one starts.
    starts = np.append(lows[placed], len(source))[first]
    ends = np.where(last >= first, np.append(highs[placed], 0)[last], starts)
    return starts, ends, lost_spans(trace.source, _kept(trace, placed))


def _positions(spelled: bytes, text: bytes) -> Ints:
    """Where in `text` each byte of `spelled` stands."""
    wanted, present = np.frombuffer(spelled, np.uint8), np.frombuffer(text, np.uint8)
    solid = wanted != _SPACE
    anchors = np.flatnonzero(np.isin(present, wanted[solid], kind="table"))
    if not np.array_equal(present[anchors], wanted[solid]):
        anchors = _subsequence(wanted[solid].tobytes(), text)

    # Tokenizers add, merge and drop spaces. Between two other bytes, the tokens' spaces are matched
    # with the last spaces of the text. Any that are left over have no source.
    spaces = np.flatnonzero(present == _SPACE)
    spaces_before = np.searchsorted(spaces, np.concatenate([[0], anchors, [len(text)]]))
    markers = np.flatnonzero(~solid)
    following = markers - np.arange(len(markers))
    distance = np.append(np.flatnonzero(solid), len(spelled))[following] - markers
    rank = spaces_before[following + 1] - distance
    has_source = rank >= spaces_before[following]

    positions = np.full(len(spelled), _NOWHERE)
    positions[solid] = anchors
    positions[markers[has_source]] = spaces[rank[has_source]]
    return positions


def _subsequence(wanted: bytes, text: bytes) -> Ints:
    """Match whole characters, so that no byte is found inside a character that was dropped."""
    positions: list[int] = []
    cursor = 0
    for character in wanted.decode(errors="surrogateescape"):
        unit = character.encode(errors="surrogateescape")
        start = text.find(unit, cursor)
        if start < 0:
            raise WorkbenchError(
                f"The tokens contain {unit!r}, which is not at that place in the text."
            )
        cursor = start + len(unit)
        positions.extend(range(start, cursor))
    return np.array(positions, np.int64)


def _source_of_each_byte(trace: Trace) -> tuple[Ints, Ints]:
    """The source range of each normalized byte. A changed character maps to all of its source."""
    source_offsets, offsets = byte_offsets(trace.source), byte_offsets(trace.text)
    alone = np.bincount(trace.starts, minlength=1)[trace.starts] == 1
    same = code_points(trace.source)[trace.starts] == code_points(trace.text)
    character = np.repeat(np.arange(len(trace.text)), np.diff(offsets))
    untouched = (alone & same & (trace.ends - trace.starts == 1))[character]
    lows, highs = source_offsets[trace.starts][character], source_offsets[trace.ends][character]
    byte_positions = lows + np.arange(offsets[-1]) - offsets[character]
    return np.where(untouched, byte_positions, lows), np.where(untouched, byte_positions + 1, highs)


def _kept(trace: Trace, placed: Ints) -> Mask:
    """The source characters that reach the tokens as something other than whitespace."""
    offsets = byte_offsets(trace.text)
    whole = np.diff(np.searchsorted(placed, offsets)) == np.diff(offsets)
    kept = whole & ~is_whitespace(trace.text)
    return covered(trace.starts[kept], trace.ends[kept], len(trace.source))
