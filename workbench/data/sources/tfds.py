"""A prepared TensorFlow Datasets folder, read without TensorFlow."""

from collections.abc import Container, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from workbench.config.data import DataOptions
from workbench.data.blocks import BLOCK_BYTES, Block, Rows
from workbench.data.fields import SPLIT, Row
from workbench.data.sources import tfds_catalogue, tfrecord
from workbench.data.sources.base import Source, until_finished, usual_split
from workbench.errors import WorkbenchError, library_errors
from workbench.paths import allowed_folder


class TfdsDataset(Source):
    def __init__(self, options: DataOptions) -> None:
        super().__init__(options)
        self._folder = _folder_of(options.source).resolve()
        with library_errors(f"{self._folder} is not a prepared TFDS dataset"):
            info = _builder(self._folder).info
        self.choose_splits(list(info.splits), usual_split(list(info.splits)))
        self._format = info.file_format.value if info.file_format else "tfrecord"
        if self._format not in _READERS:
            raise WorkbenchError(
                f"{options.source} is stored as {self._format}. Readable: {', '.join(_READERS)}."
            )
        self._shards = [
            (split, self._folder / name, length)
            for split in self.splits
            for name, length in zip(
                info.splits[split].filenames, info.splits[split].shard_lengths, strict=True
            )
        ]
        if any(path.parent != self._folder for _, path, _ in self._shards):
            raise WorkbenchError(f"{options.source} names files outside its folder.")
        self.files = {path.name: path for _, path, _ in self._shards}

    def blocks(
        self, columns: frozenset[str] | None, finished: Container[str | None] = ()
    ) -> Iterator[Block]:
        done = 0
        for split, path, length in self._shards:
            blocks = self._blocks_of(split, path, length, done, columns)
            yield from until_finished(blocks, split, finished)
            done += length

    def _blocks_of(
        self, split: str, path: Path, length: int, before: int, columns: frozenset[str] | None
    ) -> Iterator[Block]:
        count, total = 0, max(1, sum(length for _, _, length in self._shards))
        with library_errors(f"{path} can't be read"):
            for examples in _in_runs(_READERS[self._format](path)):
                is_first, count = not count, count + len(examples)
                load, share = (
                    partial(_decode, self._folder, examples, columns),
                    (before + count) / total,
                )
                yield Block(path.name, "example", share, load, {SPLIT: split}, is_first)
        if count != length:
            raise WorkbenchError(
                f"{path} holds {count:,} examples, and its dataset_info.json says "
                f"{length:,}. Prepare or copy the dataset again."
            )


def _folder_of(source: str) -> Path:
    name = source.removeprefix("tfds:")
    path = allowed_folder(name)
    if (path / "dataset_info.json").is_file():
        return path
    versions = [
        file.parent for depth in ("*", "*/*") for file in path.glob(f"{depth}/features.json")
    ]
    if len(versions) > 1:
        raise WorkbenchError(
            f"{source} holds several datasets. Choose one: {', '.join(map(str, sorted(versions)))}."
        )
    return versions[0] if versions else tfds_catalogue.prepared_folder(name)


@cache
def _builder(folder: Path) -> Any:
    return tfds_catalogue.library().builder_from_directory(folder)


def _in_runs(examples: Iterator[bytes]) -> Iterator[list[bytes]]:
    run, size = [], 0
    for example in examples:
        run.append(example)
        if (size := size + len(example) + 256) >= BLOCK_BYTES:
            yield run
            run, size = [], 0
    if run:
        yield run


def _array_record(path: Path) -> Iterator[bytes]:
    from array_record.python.array_record_module import ArrayRecordReader

    reader = ArrayRecordReader(str(path))
    try:
        for start in range(0, reader.num_records(), 256):
            yield from reader.read(start, min(start + 256, reader.num_records()))
    finally:
        reader.close()


def _parquet(path: Path) -> Iterator[bytes]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as parquet:
        for batch in parquet.iter_batches(256):
            yield from batch.column(0).to_pylist()


_READERS = {"tfrecord": tfrecord.read, "array_record": _array_record, "parquet": _parquet}


def _decode(folder: Path, examples: list[bytes], columns: frozenset[str] | None) -> Rows:
    with library_errors(f"TFDS can't decode an example in {folder}"):
        table = _deserialize(folder, examples, columns)
    return Rows(table, range(1, len(table) + 1), len(table))


def _deserialize(folder: Path, examples: list[bytes], columns: frozenset[str] | None) -> list[Row]:
    from tensorflow_datasets.core.example_parser import tf_example_pb2

    tfds, features = tfds_catalogue.library(), _builder(folder).info.features
    wanted = {name: features[name] for name in features if columns is None or name in columns}
    table: list[Row]
    if all(
        type(kind) in (tfds.features.Text, tfds.features.ClassLabel) for kind in wanted.values()
    ):
        # Nearly every text dataset, and many times faster than the general way.
        stored = (
            tf_example_pb2.Example.FromString(example).features.feature for example in examples
        )
        table = [{name: _scalar(found[name]) for name in wanted} for found in stored]
    else:
        general = tfds.features.FeaturesDict(wanted)
        table = [_plain(general.deserialize_example_np(example)) for example in examples]
    return table


def _scalar(feature: Any) -> Any:
    values = feature.bytes_list.value or feature.int64_list.value
    return _plain(values[0]) if values else None


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    return [_plain(inner) for inner in value] if isinstance(value, list) else value
