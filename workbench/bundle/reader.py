"""A bundle opened for reading."""

import operator
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from workbench.backends import Affixes, Ids, Tokenizer, load_tokenizer
from workbench.backends.tensorflow import in_graph, through_python
from workbench.bundle.formats import Format, format_named
from workbench.bundle.formats.base import rows_of
from workbench.bundle.manifest import Manifest
from workbench.chat import Chat
from workbench.config import Preparation
from workbench.data.conversations import Conversation
from workbench.data.fields import Row
from workbench.data.preparation import prepare_text
from workbench.errors import WorkbenchError, import_extra, library_errors
from workbench.paths import MANIFEST_FILE, allowed
from workbench.pipeline.sequences import Sequences
from workbench.pipeline.special_tokens import SpecialIds
from workbench.render.document import Html

if TYPE_CHECKING:
    import pandas as pd

_MISSING = {pa.int64(): -1, pa.float64(): np.nan, pa.large_string(): "", pa.bool_(): False}


class Rows:
    """Rows that are read only as they are asked for."""

    def __init__(
        self, read: Callable[[], Iterator[pa.RecordBatch]], schema: pa.Schema, where: Path
    ):
        self._read, self.schema, self.path = read, schema, where

    def __repr__(self) -> str:
        return f"<Rows of {self.path}: loop over them, or call to_pandas()>"

    def record_batches(self) -> Iterator[pa.RecordBatch]:
        """The rows in Arrow batches, of whatever size the format stores."""
        with library_errors(f"{self.path} can't be read", "Check it with: workbench verify"):
            yield from self._read()

    def __iter__(self) -> Iterator[Row]:
        return (row for batch in self.record_batches() for row in rows_of(batch))

    def batches(self, size: int) -> Iterator[dict[str, list[Any]]]:
        """`size` rows at a time, by column. The last batch may be smaller."""
        if size < 1:
            raise WorkbenchError("The size of a batch has to be 1 or more.")
        rows = iter(self)
        while batch := list(islice(rows, size)):
            yield {name: [row[name] for row in batch] for name in batch[0]}

    def to_pandas(self) -> "pd.DataFrame":
        frame: pd.DataFrame = pa.Table.from_batches(self.record_batches(), self.schema).to_pandas()
        return frame

    def to_tf_dataset(self) -> Any:
        """A `tf.data.Dataset` of rows, ready for `padded_batch`."""
        return _tf_dataset(self.record_batches, self.schema)


class Bundle(Rows):
    """One split of an export, open for reading.

    A row is a dict, in which ids are int64 arrays. Use `len`, an index, a slice or a loop. It
    pickles, so it serves as a PyTorch map-style dataset with workers.

    Attributes:
        path: Its folder.
        split, splits: The split that is open, and all that the bundle has.
        manifest: Its counts, options, versions and hashes.
        tokenizer: The tokenizer that it was made with.
    """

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

    def __fspath__(self) -> str:
        return str(self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bundle, (self.path, self.split), {"manifest": self.manifest}

    def _require_same(self) -> None:
        """Refuse to read on if another export has replaced the bundle, since files are opened
        lazily."""
        with library_errors(f"{self.path} can't be read"):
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

    def _repr_html_(self) -> str:
        facts, document = self.manifest.tokenizer, Html("")
        document.paragraph(
            f"{self.path}: {self.manifest.format}, by {facts.name}. Columns: "
            f"{', '.join(self.schema.names)}."
        )
        document.table(
            [
                {"split": f"{name} (open)" if name == self.split else name, **dict(size)}
                for name, size in self.manifest.splits.items()
            ]
        )
        return "".join(document.parts)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, position: Any) -> Any:
        """A row, or for a slice `Rows`."""
        if isinstance(position, slice):
            start, stop, step = position.indices(len(self))
            if step != 1:
                raise WorkbenchError("A slice of a bundle takes no step.")
            return self._rows(lambda: self._format.between(start, max(start, stop)))
        if isinstance(position, str | list):
            raise TypeError(
                "A bundle takes a row's number or a slice. For columns, use to_pandas()."
            )
        number = operator.index(position)
        if not -self._length <= number < self._length:
            raise IndexError(f"There is no row {number}: the split has {self._length:,}.")
        self._require_same()
        return self._format.row(number % self._length)

    def query(self, *, min_length: int = 0, max_length: int | None = None, **equal: Any) -> Rows:
        """The rows whose input_ids have a length in this range, and whose columns have these
        values.

        A column of lists matches if any of its items does.
        """
        for name, value in equal.items():
            if name not in self.schema.names:
                raise WorkbenchError(
                    f'There is no column "{name}". They are: {", ".join(self.schema.names)}.'
                )
            kind = self.schema.field(name).type
            kind = kind.value_type if pa.types.is_list(kind) else kind
            with library_errors(f'The column "{name}" holds {kind}, and {value!r} is not that'):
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

    def encode_batch(self, texts: Iterable[str], field: str | None = None) -> Ids:
        """The ids that the export would give these raw texts, before `max_length` is applied."""
        if isinstance(texts, str):
            raise WorkbenchError("encode_batch takes a list of texts. For one text, use encode.")
        preparation, facts = self.preparation(field), self.manifest.tokenizer
        affixes = Affixes.of(preparation)
        ids = self.tokenizer.encode_batch(
            [prepare_text(preparation, text) for text in texts], affixes=affixes
        )
        added = SpecialIds(tuple(facts.before), tuple(facts.after))
        return Sequences({"ids": ids.values}, ids.lengths).with_added(added, {}).ids

    def encode(self, text: "str | list[Row]", field: str | None = None) -> list[int]:
        """The ids that the export would give one raw text, or one list of messages."""
        if not isinstance(text, str):
            chat = Chat(self.tokenizer, "all")
            return chat.ids_of(Conversation(text))
        ids: list[int] = self.encode_batch([text], field).values.tolist()
        return ids

    def tf_encoder(self, field: str | None = None) -> Callable[[Any], Any]:
        """`encode` for `Dataset.map`: from a batch of strings to a ragged tensor of ids."""
        facts, preparation = self.manifest.tokenizer, self.preparation(field)
        has_only_affixes = set(preparation.non_defaults()) <= {"prefix", "suffix"}
        if has_only_affixes and not (facts.before or facts.after):
            content = in_graph(self.tokenizer, preparation.prefix, preparation.suffix)
            if content:
                return content
        return through_python(lambda texts: self.encode_batch(texts, field))


def _tf_dataset(read: Callable[[], Iterator[pa.RecordBatch]], schema: pa.Schema) -> Any:
    """Python passes whole batches, which TensorFlow splits into rows. That is much faster."""
    tf = import_extra("tensorflow", "tf", "A tf.data.Dataset")
    empty = _without_nulls(pa.RecordBatch.from_pylist([], schema), schema)
    lists = [name for name, column in empty.items() if pa.types.is_list(column.type)]

    def parts(columns: dict[str, pa.Array]) -> tuple[dict[str, Any], dict[str, Any]]:
        arrays = {
            name: (column.flatten() if name in lists else column).to_numpy(zero_copy_only=False)
            for name, column in columns.items()
        }
        return {n: (arrays.pop(n), columns[n].value_lengths().to_numpy()) for n in lists}, arrays

    def batches() -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        return (parts(_without_nulls(batch, schema)) for batch in read())

    def rows(ragged: dict[str, Any], columns: dict[str, Any]) -> Any:
        bounds = {
            name: tf.pad(tf.cumsum(lengths), [[1, 0]]) for name, (_, lengths) in ragged.items()
        }
        return tf.data.Dataset.range(tf.size(ragged[lists[0]][1], tf.int64)).map(
            lambda n: {
                **{name: ragged[name][0][ends[n] : ends[n + 1]] for name, ends in bounds.items()},
                **{name: column[n] for name, column in columns.items()},
            }
        )

    signature = tf.nest.map_structure(
        lambda array: tf.TensorSpec([None], array.dtype), parts(empty)
    )
    return tf.data.Dataset.from_generator(batches, output_signature=signature).flat_map(rows)


def _without_nulls(batch: pa.RecordBatch, schema: pa.Schema) -> dict[str, pa.Array]:
    """TensorFlow has no null. TFDS gives a missing label as -1."""
    columns = {}
    for field in schema:
        column = batch[field.name]
        if field.type == pa.list_(pa.null()):
            column = column.cast(pa.list_(pa.int64()))
        elif field.nullable and field.type == pa.bool_():
            column = column.cast(pa.int64())
        columns[field.name] = column.fill_null(_MISSING.get(column.type, []))
    return columns
