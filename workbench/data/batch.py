"""Records in columns, as every later step gets them, with the receipt of reading them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.data.blocks import BadRow, Block, Opening, Rows, opening_at
from workbench.data.conversations import Conversation
from workbench.data.fields import FILE, MISSING, SPLIT, Row, is_label
from workbench.data.preparation import Preparation
from workbench.tokens import Ints


class Record(NamedTuple):
    number: int  # from 0, among all the source's records, so a filter does not change it
    texts: dict[str, str]  # prepared
    unprepared: dict[str, str]
    fields: Row
    conversation: Conversation | None = None

    @property
    def text(self) -> str:
        return next(iter(self.texts.values()))


@dataclass
class Receipt:
    """What reading a block found. Its numbers count from the block's start."""

    origin: str
    unit: str
    share: float | None
    opens_file: bool
    extent: int
    records: int
    kept: int
    text_bytes: int
    bad: list[BadRow]
    kept_before_bad: int
    repairs: Counter[str]
    notices: list[str]
    files: list[Opening]


@dataclass
class Batch:
    numbers: Ints
    texts: dict[str, pa.Array]  # large strings, by field
    preparations: dict[str, Preparation]
    receipt: Receipt
    _unprepared: dict[str, pa.Array] = field(repr=False)
    _block: Block = field(repr=False)
    _rows: Rows = field(repr=False)
    _positions: Ints = field(repr=False)
    conversations: list[Conversation] = field(default_factory=list)  # one a record, for chat

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def split(self) -> str | None:
        """The one that the source gives all its records, where the source has splits."""
        return self._block.constants.get(SPLIT)

    @property
    def label_fields(self) -> list[str]:
        """Those that any row of its block has."""
        return sorted(
            name for name in self._rows.names if is_label(name) and name not in self.texts
        )

    def has(self, name: str) -> bool:
        """Whether any row of its block has this field at its top level."""
        return name in self._rows.names

    def values(self, path: str) -> list[Any]:
        """Another field of each record; None where a record lacks it."""
        values = field_values(self._block, self._rows, path)
        found = (values[position] for position in self._positions.tolist())
        return [None if value is MISSING else value for value in found]

    def take(self, chosen: "Ints | slice") -> "Batch":
        positions = np.arange(len(self))[chosen]
        return Batch(
            self.numbers[positions],
            {name: texts.take(positions) for name, texts in self.texts.items()},
            self.preparations,
            self.receipt,
            {name: texts.take(positions) for name, texts in self._unprepared.items()},
            self._block,
            self._rows,
            self._positions[positions],
            [self.conversations[n] for n in positions] if self.conversations else [],
        )

    def records(self, with_file: bool) -> list[Record]:
        whence = {k: self.values(k) for k in self._block.constants if with_file or k != FILE}
        constants = [{k: values[n] for k, values in whence.items()} for n in range(len(self))]
        conversations: list[Any] = [*self.conversations] or [None] * len(self)
        return [
            Record(number, texts, unprepared, _without(row, texts) | own, conversation)
            for number, texts, unprepared, row, own, conversation in zip(
                self.numbers.tolist(),
                pa.table(self.texts).to_pylist(),
                pa.table(self._unprepared).to_pylist(),
                self._rows.dicts(self._positions.tolist()),
                constants,
                conversations,
                strict=True,
            )
        ]


def field_values(block: Block, rows: Rows, path: str) -> list[Any]:
    if path == FILE and rows.files:
        return [opening_at(rows.files, place).name for place in rows.places]
    return [block.constants[path]] * len(rows) if path in block.constants else rows.values(path)


def _without(row: Row, names: dict[str, str]) -> Row:
    return {name: value for name, value in row.items() if name not in names}
