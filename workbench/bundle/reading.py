"""A bundle opened for reading."""

import operator
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from workbench.backends import Frame, Tokenizer, load_tokenizer
from workbench.bundle.manifest import Manifest
from workbench.bundle.sequences import Sequences
from workbench.chat import Chat
from workbench.confinement import allowed
from workbench.data import Preparation
from workbench.data.conversations import Conversation
from workbench.errors import WorkbenchError, library_faults
from workbench.formats import Format, format_named
from workbench.formats.base import Row, rows_of
from workbench.markers import Markers
from workbench.paths import MANIFEST_FILE

if TYPE_CHECKING:
    import pandas as pd


class Rows:
    """Rows that are read only as they are asked for."""

    def __init__(
        self, read: Callable[[], Iterator[pa.RecordBatch]], schema: pa.Schema, where: Path
    ):
        self._read, self.schema, self.path = read, schema, where

    def record_batches(self) -> Iterator[pa.RecordBatch]:
        """The rows in Arrow batches, of whatever size the format stores."""
        with library_faults(f"{self.path} can't be read", "Check it with: workbench verify"):
            yield from self._read()

    def __iter__(self) -> Iterator[Row]:
        return (row for batch in self.record_batches() for row in rows_of(batch))

    def batches(self, size: int) -> Iterator[dict[str, list[Any]]]:
        """`size` rows at a time, by column. The last batch may be smaller."""
        rows = iter(self)
        while batch := list(islice(rows, size)):
            yield {name: [row[name] for row in batch] for name in batch[0]}

    def to_pandas(self) -> "pd.DataFrame":
        frame: pd.DataFrame = pa.Table.from_batches(self.record_batches(), self.schema).to_pandas()
        return frame

    def to_tf_dataset(self) -> Any:
        """A `tf.data.Dataset` of rows, ready for `padded_batch`."""
        from workbench.bundle.tensorflow import dataset_of

        return dataset_of(self.record_batches, self.schema)


class Bundle(Rows):
    """One split of a bundle. It pickles, so it serves as a PyTorch map-style dataset."""

    def __init__(self, path: str | Path, split: str | None = None) -> None:
        path = allowed(path).resolve()
        self._manifest_file = str(path / MANIFEST_FILE)
        self._stamp: tuple[int, int] | None = None
        self.manifest = Manifest.load(path)
        self.splits = list(self.manifest.splits)
        self.split = self.splits[0] if split is None else split
        if self.split not in self.splits:
            raise WorkbenchError(
                f'{path} has no split "{split}". Its splits are: {", ".join(self.splits)}.'
            )
        if missing := [name for name in self.manifest.files if not (path / name).is_file()]:
            raise WorkbenchError(f"{path} is incomplete: {missing[0]} is missing.")
        self._length = self.manifest.splits[self.split].rows
        layout, options = self.manifest.layout, self.manifest.options
        self._format: Format = format_named(options.format)(path, self.split, layout, options)
        super().__init__(self._all, layout.schema, path)

    def _all(self) -> Iterator[pa.RecordBatch]:
        count = 0
        for batch in self._while_same(self._format.batches()):
            count += len(batch)
            yield batch
        if count != len(self):
            raise WorkbenchError(f"{self.path} has {count:,} rows of {len(self):,}. It is damaged.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Bundle, (self.path, self.split), {"manifest": self.manifest}

    def _require_same(self) -> None:
        """Files are opened as they are needed, and by then another export may stand there."""
        with library_faults(f"{self.path} can't be read"):
            found = os.stat(self._manifest_file)  # noqa: PTH116 (it is done for each row)
        if (stamp := (found.st_ino, found.st_mtime_ns)) != self._stamp:
            if Manifest.load(self.path).files != self.manifest.files:
                raise WorkbenchError(
                    f"{self.path} was replaced after it was opened. Open it again."
                )
            self._stamp = stamp

    def _while_same(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        self._require_same()
        for batch in batches:
            self._require_same()
            yield batch

    def _rows(self, read: Callable[[], Iterable[pa.RecordBatch]]) -> Rows:
        return Rows(lambda: self._while_same(read()), self.schema, self.path)

    def __repr__(self) -> str:
        return f"<Bundle {self.path} ({self.split}): {len(self):,} rows, {self.manifest.format}>"

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, position: Any) -> Any:
        """A row, or for a slice `Rows`."""
        if isinstance(position, slice):
            start, stop, step = position.indices(len(self))
            if step != 1:
                raise WorkbenchError("A slice of a bundle takes no step.")
            return self._rows(lambda: self._format.between(start, max(start, stop)))
        number = operator.index(position)
        if not -self._length <= number < self._length:
            raise IndexError(f"There is no row {number}: the split has {self._length:,}.")
        self._require_same()
        return self._format.row(number % self._length)

    def query(self, *, min_length: int = 0, max_length: int | None = None, **equal: Any) -> Rows:
        """The rows whose input_ids have such a length, and whose columns have those values.

        A column of lists has a value if one of its items does.
        """
        for name, value in equal.items():
            if name not in self.schema.names:
                raise WorkbenchError(
                    f'There is no column "{name}". They are: {", ".join(self.schema.names)}.'
                )
            kind = self.schema.field(name).type
            kind = kind.value_type if pa.types.is_list(kind) else kind
            with library_faults(f'The column "{name}" holds {kind}, and {value!r} is not that'):
                equal[name] = pa.scalar(value).cast(kind).as_py()
        lengths = range(min_length, 1 << 62 if max_length is None else max_length + 1)
        return self._rows(lambda: self._format.matching(lengths, equal))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        self._require_same()
        tokenizer = load_tokenizer(self.path)
        if ignored := self.manifest.ignored_options(tokenizer):
            tokenizer = load_tokenizer(self.path, **dict.fromkeys(ignored, False))
        tokenizer.name = self.manifest.tokenizer.name
        return tokenizer

    def decode(self, ids: Iterable[int]) -> str:
        return self.tokenizer.decode(list(ids))

    def preparation(self, field: str | None = None) -> Preparation:
        prepare = self.manifest.preparations
        if field is not None and field not in prepare:
            raise WorkbenchError(
                f'There is no text field "{field}". They are: {", ".join(prepare)}.'
            )
        return prepare[field or next(iter(prepare))]

    def encode_batch(self, texts: Iterable[str], field: str | None = None) -> Sequences:
        """Raw texts as the export would give them, before any cut to a length."""
        if isinstance(texts, str):
            raise WorkbenchError("encode_batch takes a list of texts. For one text, use encode.")
        preparation, facts = self.preparation(field), self.manifest.tokenizer
        frame = Frame.of(preparation)
        ids = self.tokenizer.encode_batch(list(map(preparation.apply, texts)), frame=frame)
        markers = Markers(tuple(facts.before), tuple(facts.after))
        return Sequences({"ids": ids.values}, ids.lengths).framed(markers, {})

    def encode(self, text: "str | list[Row]", field: str | None = None) -> list[int]:
        """One text, or for a bundle of conversations a list of messages."""
        if not isinstance(text, str):
            chat = Chat(self.tokenizer, "all")
            return chat.ids_of(Conversation(text))
        ids: list[int] = self.encode_batch([text], field).values["ids"].tolist()
        return ids

    def tf_encoder(self, field: str | None = None) -> Callable[[Any], Any]:
        """`encode` for `Dataset.map`: from a batch of strings to a ragged tensor of ids."""
        from workbench.bundle.tensorflow import encoder_of

        return encoder_of(self, field)
