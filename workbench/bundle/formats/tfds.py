"""A TensorFlow Datasets folder in TFRecord, written without TensorFlow."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from tensorflow_datasets.core.example_parser import tf_example_pb2

from workbench.bundle.formats.base import NUMBERS, SHARD_BYTES, Format, Layout, as_cells, from_cells
from workbench.data.sources import tfrecord
from workbench.data.sources.tfds_catalogue import library

_NAME = "tokens"


class Tfds(Format):
    _file: BinaryIO | None = None

    @cached_property
    def _shards(self) -> list[int]:
        """How many examples each file has."""
        return []

    @staticmethod
    def _is_json(field: pa.Field) -> bool:
        """TFDS has no null, and keeps a float in 32 bits."""
        return bool(field.nullable or field.type not in (NUMBERS, pa.int64(), pa.large_string()))

    def _draft(self, number: int) -> Path:
        return self.folder / f"{self.split}.{number}"

    @classmethod
    def serialize(cls, layout: Layout, rows: pa.RecordBatch) -> list[bytes]:
        columns = {f.name: as_cells(rows[f.name], cls._is_json(f)) for f in layout.schema}
        records = []
        for cells in zip(*columns.values(), strict=True):
            example = tf_example_pb2.Example()
            for name, cell in zip(columns, cells, strict=True):
                feature = example.features.feature[name]
                if isinstance(cell, str):
                    feature.bytes_list.value.append(cell.encode())
                else:
                    feature.int64_list.value.extend(cell if isinstance(cell, list) else [cell])
            records.append(tfrecord.framed(example.SerializeToString(deterministic=True)))
        return records

    def write(self, serialized: list[bytes]) -> None:
        if not self._file or (serialized and self._file.tell() >= SHARD_BYTES // 2):
            self._end_file()
            self._file = self._draft(len(self._shards)).open("wb")
            self._shards.append(0)
        self._file.writelines(serialized)
        self._shards[-1] += len(serialized)

    def _end_file(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def close(self) -> None:
        if self._file:
            self._end_file()
            for number in range(count := len(self._shards)):
                name = f"{_NAME}-{self.split}.tfrecord-{number:05}-of-{count:05}"
                self._draft(number).rename(self.folder / name)

    @classmethod
    def finish(cls, splits: list[Any], tokenizer_folder: Path, about: dict[str, str]) -> None:
        tfds, first = library(), splits[0]
        features = {field.name: first._feature(field) for field in first.layout.schema}
        identity = tfds.core.DatasetIdentity(_NAME, tfds.core.Version("1.0.0"), first.folder, "")
        info = tfds.core.DatasetInfo(
            builder=identity, features=tfds.features.FeaturesDict(features)
        )
        info.set_file_format("tfrecord")
        described = [
            tfds.core.SplitInfo(
                part.split, part._shards, sum(p.stat().st_size for p in part._files)
            )
            for part in splits
        ]
        info.set_splits(tfds.core.SplitDict(described))
        info.write_to_directory(first.folder)

    def _feature(self, field: pa.Field) -> Any:
        features = library().features
        if self._is_json(field) or field.type == pa.large_string():
            return features.Text()
        if field.type == NUMBERS:
            return features.Tensor(shape=(None,), dtype=np.int32)
        return features.Scalar(np.int64)

    @property
    def _files(self) -> list[Path]:
        return self.files(f"{_NAME}-{self.split}.tfrecord-*")

    def batches(self) -> Iterator[pa.RecordBatch]:
        examples = (example for path in self._files for example in tfrecord.read(path))
        while stored := [
            tf_example_pb2.Example.FromString(e).features.feature for e in islice(examples, 1024)
        ]:
            columns = [self._column(f, [row[f.name] for row in stored]) for f in self.layout.schema]
            yield pa.record_batch(columns, self.layout.schema)

    def _column(self, field: pa.Field, features: list[Any]) -> pa.Array:
        if self._is_json(field) or field.type == pa.large_string():
            cells = [feature.bytes_list.value[0].decode() for feature in features]
            return from_cells(cells, field.type, self._is_json(field))
        lists = pa.array(
            [list(feature.int64_list.value) for feature in features], pa.list_(pa.int64())
        )
        return lists.cast(NUMBERS) if field.type == NUMBERS else lists.flatten()

    def loading_code(self) -> str:
        return f"""import tensorflow_datasets as tfds  # as_dataset needs TensorFlow

in_order = tfds.ReadConfig(interleave_cycle_length=1)
rows = tfds.builder_from_directory(bundle).as_dataset("{self.split}", read_config=in_order)
ids = next(iter(rows))["input_ids"].numpy()"""


FORMAT = Tfds
