"""Shards and batches. Reading a shard selects, filters and prepares the texts of one block."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.config import Preparation
from workbench.data.blocks import (
    MAX_RECORD_BYTES,
    TOO_LONG,
    BadRow,
    Block,
    FileStart,
    Rows,
    file_at,
    reading_errors,
)
from workbench.data.conversations import Conversation, conversations_of
from workbench.data.fields import FILE, MISSING, SPLIT, Row, as_json, is_label, steps_of
from workbench.data.filters import Filter
from workbench.data.preparation import prepare_text
from workbench.tokens import Ints
from workbench.tokens.columns import byte_lengths, text_bytes

_STRINGS = (pa.string(), pa.large_string())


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
class ShardStats:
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
    files: list[FileStart]


@dataclass
class Batch:
    numbers: Ints
    texts: dict[str, pa.Array]  # large strings, by field
    preparations: dict[str, Preparation]
    stats: ShardStats
    _unprepared: dict[str, pa.Array] = field(repr=False)
    _block: Block = field(repr=False)
    _rows: Rows = field(repr=False)
    _positions: Ints = field(repr=False)
    conversations: list[Conversation] = field(default_factory=list)  # one a record, for chat

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def split(self) -> str | None:
        """The split that the source puts all these records in, if the source has splits."""
        return self._block.constants.get(SPLIT)

    @property
    def label_fields(self) -> list[str]:
        """The label fields that any row of its block has."""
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
            self.stats,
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
            Record(number, texts, unprepared, _without(row, texts) | of_row, conversation)
            for number, texts, unprepared, row, of_row, conversation in zip(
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
        return [file_at(rows.files, place).name for place in rows.places]
    return [block.constants[path]] * len(rows) if path in block.constants else rows.values(path)


def _without(row: Row, names: dict[str, str]) -> Row:
    return {name: value for name, value in row.items() if name not in names}


@dataclass(frozen=True)
class Selection:
    preparations: dict[str, Preparation]  # by text field
    filters: tuple[Filter, ...]
    join: str
    chat: bool = False

    def columns(self, others: "tuple[str, ...]") -> frozenset[str]:
        paths = [*self.preparations, *(condition.field for condition in self.filters), *others]
        return frozenset([*paths, *(steps_of(path)[0] for path in paths)])

    def contents(
        self, rows: Rows, errors: dict[int, str]
    ) -> tuple[dict[str, pa.Array], list[Conversation]]:
        """Each field's texts, and for chat the conversations. `errors` learns of bad rows."""
        talks = []
        if self.chat:
            [path] = self.preparations
            talks = conversations_of(rows.dicts(range(len(rows))), path, errors)
            texts = {path: pa.array([talk.text for talk in talks], pa.large_string())}
        else:
            texts = {path: self._texts(rows, path, errors) for path in self.preparations}
        for column in texts.values():
            too_long = np.flatnonzero(byte_lengths(column) > MAX_RECORD_BYTES)
            errors.update(dict.fromkeys(too_long.tolist(), TOO_LONG))
        return texts, talks

    def _texts(self, rows: Rows, path: str, errors: dict[int, str]) -> pa.Array:
        if isinstance(rows.table, list):
            values = rows.values(path)
            if set(map(type, values)) <= {str}:
                return pa.array(values, pa.large_string())
        elif path in rows.table.column_names and rows.table[path].type in _STRINGS:
            column = rows.table[path].cast(pa.large_string())
            column.validate(full=True)
            rows.repairs["null_texts"] += column.null_count
            return column.fill_null("") if column.null_count else column
        else:
            values = rows.values(path)
        texts = []
        for position, value in enumerate(values):
            try:
                texts.append(self._as_text(value, path, rows.repairs))
            except ValueError as error:
                errors.setdefault(position, str(error))
                texts.append("")
        return pa.array(texts, pa.large_string())

    def _as_text(self, value: Any, path: str, repairs: Counter[str]) -> str:
        if value is None:
            repairs["null_texts"] += 1
            return ""
        if value is MISSING:
            raise ValueError(f'has no field "{path}"')
        if isinstance(value, list) and "[]" in path:
            parts = (part for part in value if part is not None)
            return self.join.join(
                self._as_text(part, path.replace("[]", "[…]"), repairs) for part in parts
            )
        if isinstance(value, bytes):
            try:
                return value.decode()
            except UnicodeDecodeError:
                raise ValueError(f'has bytes in "{path}" that are not UTF-8') from None
        if type(value) in (str, int):
            return str(value)
        advice = f'. For the items of a list, use "{path}[]"' if isinstance(value, list) else ""
        raise ValueError(
            f'has {as_json(value)[:40].decode(errors="ignore")} in "{path}", not text{advice}'
        )


@dataclass(frozen=True)
class Shard:
    """The unit of work: a block, with what to take from it. It pickles."""

    block: Block
    selection: Selection
    limit: int | None = None  # read no further than this many kept records

    def read(self) -> Batch:
        """The batch, numbered from the block's start."""
        block, selection, errors = self.block, self.selection, dict[int, str]()
        with reading_errors(block.origin):
            rows = block.load()
            rows = replace(rows, repairs=rows.repairs.copy())  # a block may be read twice
            texts, talks = selection.contents(rows, errors)
        good = np.ones(len(rows), bool)
        good[list(errors)] = False
        kept = good.copy()
        for condition in selection.filters:
            kept &= np.array(
                list(map(condition.passes, field_values(block, rows, condition.field))), bool
            )
        positions = np.flatnonzero(kept)[: self.limit]

        bad = sorted([*rows.bad, *(BadRow(rows.places[at], why) for at, why in errors.items())])
        if len(positions) == self.limit:
            good[positions[-1] + 1 :] = False
            bad = [row for row in bad if row.place < rows.places[positions[-1]]]
        if len(positions) < len(rows):
            texts = {path: column.take(positions) for path, column in texts.items()}
        prepared = {
            path: _prepared(texts[path], how) for path, how in selection.preparations.items()
        }
        before_bad = np.searchsorted(np.asarray(rows.places)[positions], bad[0].place) if bad else 0
        stats = ShardStats(
            block.origin,
            block.unit,
            block.share,
            block.opens_file,
            rows.extent,
            records=int(good.sum()),
            kept=len(positions),
            text_bytes=sum(len(text_bytes(column)[0]) for column in prepared.values()),
            bad=bad,
            kept_before_bad=int(before_bad),
            repairs=+rows.repairs,
            notices=rows.notices,
            files=rows.files,
        )
        numbers = (np.cumsum(good) - 1)[positions]
        talks = [talks[position] for position in positions.tolist()] if talks else []
        return Batch(
            numbers, prepared, selection.preparations, stats, texts, block, rows, positions, talks
        )


def _prepared(texts: pa.Array, preparation: Preparation) -> pa.Array:
    if not preparation.non_defaults():
        return texts
    return pa.array(
        [prepare_text(preparation, text) for text in texts.to_pylist()], pa.large_string()
    )
