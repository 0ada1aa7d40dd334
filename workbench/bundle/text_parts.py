"""The part of a record's text that belongs to each row that the record was split into."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.bundle.sequences import Sequences
from workbench.data.columns import text_bytes
from workbench.tokens.spans import Ints, bounds_of


class TextParts(NamedTuple):
    texts: pa.Array
    starts: Ints  # in bytes of the record's text
    rows: Sequences  # with offsets that count from the start of their own part


def text_parts(
    texts: pa.Array, record: Ints, rows: Sequences, head: Ints, stride: int, has_offsets: bool
) -> TextParts:
    """A part runs from its row's first token to the token that follows its last.

    `record` has each row's position in `texts`, and `head` its number of opening tokens.
    """
    content, bounds = text_bytes(texts)
    raw, origin = np.frombuffer(content, np.uint8), bounds[record]
    starts, ends = np.zeros(len(record), np.int64), np.diff(bounds)[record]
    later = np.flatnonzero(record[1:] == record[:-1]) + 1  # the rows that continue a record
    first_token = (bounds_of(rows.lengths)[:-1] + head)[later]
    starts[later] = rows.values["starts"][first_token]
    ends[later - 1] = rows.values["starts"][first_token + stride]
    # A character that two rows share goes to the later one, and to both where offsets point at it.
    starts = _whole_characters(raw, origin + starts, -1) - origin
    ends = _whole_characters(raw, origin + ends, 1 if has_offsets else -1) - origin

    spans = zip((origin + starts).tolist(), (origin + ends).tolist(), strict=True)
    parts = pa.array([str(content[start:end], "utf-8") for start, end in spans], pa.large_string())
    shift, size = np.repeat(starts, rows.lengths), np.repeat(ends - starts, rows.lengths)
    offsets = {name: np.clip(rows.values[name] - shift, 0, size) for name in ("starts", "ends")}
    return TextParts(parts, starts, Sequences(rows.values | offsets, rows.lengths))


def _whole_characters(raw: NDArray[np.uint8], positions: Ints, step: int) -> Ints:
    """Move each position that is inside a character to that character's start or end."""
    padded = np.append(raw, np.uint8(0))
    for _ in range(3):
        positions = positions + step * (padded[positions] & 0xC0 == 0x80)
    return positions
