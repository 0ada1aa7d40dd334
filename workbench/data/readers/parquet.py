"""Parquet. Small row groups are read by whoever gets the block; large ones are streamed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.data.blocks import BLOCK_BYTES, MAX_RECORD_BYTES, TOO_LONG, Block, Rows, loaded
from workbench.data.readers.arrow import arrow_rows
from workbench.data.readers.file import File
from workbench.errors import WorkbenchError

# A group's stated size is that of its dictionary and indices, far below that of repeated text.
_MAX_ROWS = 32_768


def read(file: File) -> Iterator[Block]:
    with _open(file.path) as parquet:
        names = parquet.schema_arrow.names
        columns = [name for name in names if file.columns is None or name in file.columns]
        done, total = 0, max(1, parquet.metadata.num_rows)
        for groups, count, size in _runs_of_groups(parquet.metadata):
            if size > count * MAX_RECORD_BYTES:  # known without unpacking it
                raise WorkbenchError(f"A row of {file.name}, from {done + 1} on, {TOO_LONG}.")
            if size <= 4 * BLOCK_BYTES and count <= 4 * _MAX_ROWS:
                done += count
                load = partial(_load, file.path.resolve(), groups, columns)
                yield replace(file.block("row", load, done / total), is_reference=True)
                continue
            step = min(_MAX_ROWS, max(1, count * BLOCK_BYTES * 7 // 8 // size))
            for batch in parquet.iter_batches(step, groups, columns, use_threads=False):
                for rows in arrow_rows(batch, None):
                    done += len(rows)
                    yield file.block("row", loaded(rows), done / total)


def _open(path: Path) -> pq.ParquetFile:
    # Without these, a whole row group is held in memory, and one may be gigabytes.
    return pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)


def _runs_of_groups(metadata: pq.FileMetaData) -> Iterator[tuple[list[int], int, int]]:
    groups, count, size = list[int](), 0, 0
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)
        if group.num_rows:
            groups.append(number)
            count, size = count + group.num_rows, size + group.total_byte_size
        if size >= BLOCK_BYTES * 3 // 4 or count >= _MAX_ROWS:
            yield groups, count, size
            groups, count, size = [], 0, 0
    if groups:
        yield groups, count, size


def _load(path: Path, groups: list[int], columns: list[str]) -> Rows:
    with _open(path) as parquet:
        table = parquet.read_row_groups(groups, columns, use_threads=False)
    return Rows(pa.concat_batches(table.to_batches()), range(1, len(table) + 1), len(table))
