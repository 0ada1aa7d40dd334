"""Rows of tokens in flat arrays: adding special tokens, cutting to a length, and packing."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.backends import Ids
from workbench.errors import UsageError
from workbench.pipeline.special_tokens import SpecialIds
from workbench.tokens.columns import row_sums, text_bytes
from workbench.tokens.spans import Ints, Mask, bounds_of

Values = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Sequences:
    values: Values  # "ids", and whatever else each token has
    lengths: Ints

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def tokens(self) -> int:
        return len(self.values["ids"])

    def tokens_where(self, kept: Mask) -> "Sequences":
        values = {name: array[kept] for name, array in self.values.items()}
        return Sequences(values, row_sums(kept, bounds_of(self.lengths)))

    def rows(self, kept: Mask) -> "Sequences":
        if kept.all():
            return self
        tokens = np.repeat(kept, self.lengths)
        return Sequences({n: array[tokens] for n, array in self.values.items()}, self.lengths[kept])

    @property
    def ids(self) -> Ids:
        return Ids(self.values["ids"], self.lengths)

    def with_added(self, added: SpecialIds, beside_ids: Values) -> "Sequences":
        """Add special tokens around each row, except where the row already has them.

        `beside_ids` has their other values, such as offsets: one set for each row, or one for all.
        """
        if not (count := len(added.before) + len(added.after)):
            return self
        inserted = beside_ids | {"ids": np.array([*added.before, *added.after], np.int32)}
        wanted, bounds = added.lacking_in(self.ids), bounds_of(self.lengths)[:, None]
        places = np.where(np.arange(count) < len(added.before), bounds[:-1], bounds[1:])[wanted]
        values = {
            name: np.insert(array, places, np.broadcast_to(inserted[name], wanted.shape)[wanted])
            for name, array in self.values.items()
        }
        return Sequences(values, self.lengths + wanted.sum(1))

    def windows(
        self, head: Ints, tail: Ints, max_length: int, stride: int | None
    ) -> tuple["Sequences", Ints]:
        """Cut long rows into windows that each keep the row's `head` and `tail` tokens.

        With no stride, only the first window is kept. Also gives each window's row.
        """
        too_long = self.lengths > max_length
        room = np.where(too_long, max_length - head - tail, self.lengths - head - tail)
        step = np.where(too_long, room - (stride or 0), 1)
        if (step < 1).any():
            raise UsageError(
                f"A max_length of {max_length} leaves no room beside the special tokens and the "
                "stride. Raise it."
            )
        beyond = np.maximum(self.lengths - max_length, 0)
        count = np.ones(len(self), np.int64) if stride is None else 1 - (-beyond // step)
        row = np.repeat(np.arange(len(self)), count)
        bounds = bounds_of(self.lengths)
        start, end = bounds[:-1][row], bounds[1:][row]
        middle = start + head[row] + (np.arange(len(row)) - bounds_of(count)[row]) * step[row]
        starts = np.stack([start, middle, end - tail[row]], axis=1)
        sizes = np.stack([head[row], np.minimum(room[row], end - tail[row] - middle), tail[row]], 1)
        shifts = starts.ravel() - bounds_of(sizes.ravel())[:-1]
        positions = np.repeat(shifts, sizes.ravel()) + np.arange(sizes.sum())
        return Sequences({n: a[positions] for n, a in self.values.items()}, sizes.sum(1)), row


class Packer:
    """Joins the rows of one split, and cuts the stream into rows of one length."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._waiting: Values = {}

    @property
    def remainder(self) -> int:
        return len(self._waiting.get("ids", ()))

    def add(self, rows: Sequences, records: Ints) -> tuple[Sequences, Ints]:
        """The rows that are now full, and the record in which each starts."""
        new = {**rows.values, "record": np.repeat(records, rows.lengths)}
        stream = {n: np.concatenate([self._waiting.get(n, a[:0]), a]) for n, a in new.items()}
        count = len(stream["ids"]) // self._length
        full = {name: array[: count * self._length] for name, array in stream.items()}
        self._waiting = {
            name: array[count * self._length :].copy() for name, array in stream.items()
        }
        records = full.pop("record")[:: self._length]
        return Sequences(full, np.full(count, self._length)), records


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
