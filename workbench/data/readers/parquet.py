"""Parquet. Small row groups are read by whoever gets the block; large ones are streamed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.data.blocks import BLOCK_BYTES, Block, Rows, loaded, plain_schema, refuse_if_huge
from workbench.data.readers.arrow import arrow_rows
from workbench.data.readers.file import File

_MAX_ROWS = 32_768
_FEW_ROWS = 2048


def read(file: File) -> Iterator[Block]:
    with _open(file.path) as parquet:
        names, metadata = parquet.schema_arrow.names, parquet.metadata
    columns = [name for name in names if file.columns is None or name in file.columns]
    done, total = 0, max(1, metadata.num_rows)
    for groups, count, size in _runs_of_groups(metadata):
        chunks = [
            metadata.row_group(group).column(n)
            for group in groups
            for n in range(metadata.num_columns)
        ]
        for chunk in chunks:
            sizes = chunk.total_uncompressed_size, chunk.total_compressed_size
            refuse_if_huge(
                *sizes, count, f"A row of {file.name}, from {done + 1} on,", "row groups"
            )
        coded = {c.path_in_schema for c in chunks if _repeats_texts(c)}.intersection(columns)
        if size <= 4 * BLOCK_BYTES and count <= 4 * _MAX_ROWS and not coded:
            done += count
            load = partial(_load, file.path.resolve(), groups, columns)
            yield replace(file.block("row", load, done / total), is_reference=True)
            continue
        step = min(_MAX_ROWS, max(1, count * BLOCK_BYTES * 7 // 8 // size))
        with _open(file.path, metadata=metadata, read_dictionary=sorted(coded)) as parquet:
            for batch in parquet.iter_batches(step, groups, columns, use_threads=False):
                for rows in arrow_rows(batch, None):
                    done += len(rows)
                    yield file.block("row", loaded(rows), done / total)


def _open(path: Path, **settings: Any) -> pq.ParquetFile:
    # Without these, a whole row group is held in memory, and one may be gigabytes.
    return pq.ParquetFile(
        path, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True, **settings
    )


def _repeats_texts(chunk: pq.ColumnChunkMetaData) -> bool:
    """Whether it is dictionary-encoded so well that its stated size is far below its real size."""
    if not chunk.has_dictionary_page or chunk.physical_type != "BYTE_ARRAY":
        return False
    indices = chunk.total_compressed_size - (chunk.data_page_offset - chunk.dictionary_page_offset)
    worst = chunk.num_values * chunk.total_uncompressed_size
    return bool(chunk.num_values > _FEW_ROWS and indices < 3 * chunk.num_values and worst > 1 << 28)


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
    batches = table.cast(plain_schema(table.schema)).to_batches()  # dictionaries may not join
    return Rows.of_arrow(pa.concat_batches(batches))
