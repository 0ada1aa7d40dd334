"""From a block's rows to a batch: the text fields, prepared, of the rows that pass the filters."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.data.batch import Batch, Receipt, field_values
from workbench.data.blocks import MAX_RECORD_BYTES, TOO_LONG, BadRow, Block, Rows
from workbench.data.columns import text_bytes
from workbench.data.conversations import Conversation, conversations_of
from workbench.data.fields import MISSING, as_json, steps_of
from workbench.data.filters import Filter
from workbench.data.preparation import Preparation
from workbench.errors import library_faults

NULLS = "Null texts read as empty"
_STRINGS = (pa.string(), pa.large_string())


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
        self, rows: Rows, faults: dict[int, str]
    ) -> tuple[dict[str, pa.Array], list[Conversation]]:
        """Each field's texts, and for chat the conversations. `faults` learns of bad rows."""
        talks = []
        if self.chat:
            [path] = self.preparations
            talks = conversations_of(rows.dicts(range(len(rows))), path, faults)
            texts = {path: pa.array([talk.text for talk in talks], pa.large_string())}
        else:
            texts = {path: self._texts(rows, path, faults) for path in self.preparations}
        for column in texts.values():
            too_long = np.flatnonzero(np.diff(text_bytes(column)[1]) > MAX_RECORD_BYTES)
            faults.update(dict.fromkeys(too_long.tolist(), TOO_LONG))
        return texts, talks

    def _texts(self, rows: Rows, path: str, faults: dict[int, str]) -> pa.Array:
        if isinstance(rows.table, list):
            values = rows.values(path)
            if set(map(type, values)) <= {str}:
                return pa.array(values, pa.large_string())
        elif path in rows.table.column_names and rows.table[path].type in _STRINGS:
            column = rows.table[path].cast(pa.large_string())
            column.validate(full=True)
            rows.repairs[NULLS] += column.null_count
            return column.fill_null("") if column.null_count else column
        else:
            values = rows.values(path)
        texts = []
        for position, value in enumerate(values):
            try:
                texts.append(self._as_text(value, path, rows.repairs))
            except ValueError as fault:
                faults.setdefault(position, str(fault))
                texts.append("")
        return pa.array(texts, pa.large_string())

    def _as_text(self, value: Any, path: str, repairs: Counter[str]) -> str:
        if value is None:
            repairs[NULLS] += 1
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
    """A block with what to take from it: the unit of work. It pickles."""

    block: Block
    selection: Selection
    limit: int | None = None  # read no further than this many kept records

    def read(self) -> Batch:
        """The batch, numbered from the block's start."""
        block, selection, faults = self.block, self.selection, dict[int, str]()
        with library_faults(f"{block.origin} can't be read"):
            rows = block.load()
            rows = replace(rows, repairs=rows.repairs.copy())  # a block may be read twice
            texts, talks = selection.contents(rows, faults)
        good = np.ones(len(rows), bool)
        good[list(faults)] = False
        kept = good.copy()
        for condition in selection.filters:
            kept &= np.array(
                list(map(condition.passes, field_values(block, rows, condition.field))), bool
            )
        positions = np.flatnonzero(kept)[: self.limit]

        bad = sorted([*rows.bad, *(BadRow(rows.places[at], why) for at, why in faults.items())])
        if len(positions) == self.limit:
            good[positions[-1] + 1 :] = False
            bad = [row for row in bad if row.place < rows.places[positions[-1]]]
        if len(positions) < len(rows):
            texts = {path: column.take(positions) for path, column in texts.items()}
        prepared = {
            path: _prepared(texts[path], how) for path, how in selection.preparations.items()
        }
        before_bad = np.searchsorted(np.asarray(rows.places)[positions], bad[0].place) if bad else 0
        receipt = Receipt(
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
            numbers, prepared, selection.preparations, receipt, texts, block, rows, positions, talks
        )


def _prepared(texts: pa.Array, preparation: Preparation) -> pa.Array:
    if not preparation.chosen():
        return texts
    return pa.array(list(map(preparation.apply, texts.to_pylist())), pa.large_string())
