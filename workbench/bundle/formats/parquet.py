"""Parquet shards, with zstd."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.bundle.formats.base import SHARD_BYTES, Format, rows_of
from workbench.data.fields import Row

_GROUP_BYTES = 1 << 20  # reading one row means reading its whole group


class Parquet(Format):
    _writer: pq.ParquetWriter | None = None
    _shards = _written = 0
    _last_group: tuple[int, pa.RecordBatch] | None = None

    def write(self, rows: pa.RecordBatch) -> None:
        if self._writer is None:
            self._writer = pq.ParquetWriter(
                self.folder / f"{self.split}-{self._shards:05}.parquet",
                self.layout.schema,
                compression="zstd",
                use_dictionary=False,
                write_statistics=[
                    f.name for f in self.layout.schema if not pa.types.is_nested(f.type)
                ],
            )
            self._shards, self._written = self._shards + 1, 0
        if len(rows):
            self._writer.write_batch(rows, max(1, len(rows) * _GROUP_BYTES // rows.nbytes))
        self._written += rows.nbytes
        if self._written >= SHARD_BYTES:
            self.close()

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    @cached_property
    def _groups(self) -> tuple[list[tuple[Path, pq.FileMetaData, int]], list[int]]:
        """Every row group, and the position at which each starts."""
        footers = {path: pq.read_metadata(path) for path in self.files(f"{self.split}-*.parquet")}
        groups = [(path, m, n) for path, m in footers.items() for n in range(m.num_row_groups)]
        return groups, list(accumulate((m.row_group(n).num_rows for _, m, n in groups), initial=0))

    def _group(self, number: int) -> pa.RecordBatch:
        last = self._last_group
        if last is None or last[0] != number:
            path, footer, group = self._groups[0][number]
            with pq.ParquetFile(path, metadata=footer) as parquet:
                table = parquet.read_row_group(group, use_threads=False).cast(self.layout.schema)
            last = self._last_group = number, pa.concat_batches(table.to_batches())
        return last[1]

    def batches(self) -> Iterator[pa.RecordBatch]:
        return map(self._group, range(len(self._groups[0])))

    def between(self, start: int, stop: int) -> Iterator[pa.RecordBatch]:
        starts = self._groups[1]
        while start < stop:
            number = bisect_right(starts, start) - 1
            yield self._group(number).slice(start - starts[number], stop - start)
            start = starts[number + 1]

    def row(self, position: int) -> Row:
        return rows_of(next(self.between(position, position + 1)))[0]

    def loading_code(self) -> str:
        return f"""import datasets

rows = datasets.load_dataset("parquet", data_files=f"{{bundle}}/{self.split}-*.parquet")["train"]
ids = rows[0]["input_ids"]"""


FORMAT = Parquet
