"""Rows of tokens in flat arrays, and the ways to frame them and bring them to a length."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.backends import Ids
from workbench.data.columns import row_sums
from workbench.errors import UsageError
from workbench.markers import Markers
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

    def framed(self, markers: Markers, beside_ids: Values) -> "Sequences":
        """Put markers around each row, unless the row has that marker there already.

        `beside_ids` has the markers' other values: a row for each of ours, or one for all.
        """
        if not (count := len(markers.before) + len(markers.after)):
            return self
        own = beside_ids | {"ids": np.array([*markers.before, *markers.after], np.int32)}
        wanted, bounds = markers.lacking_in(self.ids), bounds_of(self.lengths)[:, None]
        places = np.where(np.arange(count) < len(markers.before), bounds[:-1], bounds[1:])[wanted]
        values = {
            name: np.insert(array, places, np.broadcast_to(own[name], wanted.shape)[wanted])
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
