"""The compressed form of the SQLite store. Rows are too short to compress alone, so they share
blocks.

A block has the differences between record numbers as int64, each list column's lengths as int32,
and then each list column's values, all under zstd. Each array is stored as byte planes, lowest
bytes first, since the high bytes hardly vary and then compress well.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.bundle.formats.base import INPUT_IDS, RECORD
from workbench.tokens.columns import as_lists, from_lists
from workbench.tokens.spans import bounds_of

_IDS_A_BLOCK = 8192
_ZSTD = pa.Codec("zstd", 3)


def pack(
    rows: pa.RecordBatch, types: dict[str, str], first: int
) -> Iterator[tuple[int, int, int, bytes]]:
    """Each block's first row, number of rows, size when unpacked, and content."""
    records = rows[RECORD].to_numpy()
    columns = {name: from_lists(rows[name]) for name in types}
    bounds = {name: bounds_of(lengths) for name, (_, lengths) in columns.items()}
    block_of_row = bounds_of(columns[INPUT_IDS][1] + 1)[:-1] // _IDS_A_BLOCK
    starts = np.flatnonzero(np.diff(block_of_row, prepend=-1)).tolist()
    for start, stop in pairwise([*starts, len(rows)]):
        arrays = [np.diff(records[start:stop], prepend=0)]
        arrays += [lengths[start:stop].astype(np.int32) for _, lengths in columns.values()]
        for name, (values, _) in columns.items():
            arrays.append(values[bounds[name][start] : bounds[name][stop]].astype(types[name]))
        content = b"".join(a.view(np.uint8).reshape(-1, a.itemsize).T.tobytes() for a in arrays)
        yield first + start, stop - start, len(content), _ZSTD.compress(content, asbytes=True)


def unpack(content: bytes, count: int, size: int, types: dict[str, str]) -> dict[str, pa.Array]:
    rest = np.frombuffer(_ZSTD.decompress(content, size), np.uint8)

    def take(length: int, stored_as: str) -> NDArray[Any]:
        nonlocal rest
        width = np.dtype(stored_as).itemsize
        planes, rest = rest[: length * width].reshape(width, length), rest[length * width :]
        return np.stack(list(planes), axis=1).ravel().view(stored_as)

    columns = {RECORD: pa.array(take(count, "int64").cumsum())}
    lengths = {name: take(count, "int32") for name in types}
    for name, of_column in lengths.items():
        columns[name] = as_lists(
            take(int(of_column.sum()), types[name]).astype(np.int32), of_column
        )
    return columns


def loading_code(table: str, id_type: str, columns: int) -> str:
    return f"""import pyarrow as pa

query = 'SELECT rows, size, content FROM {table} WHERE first_row = 0'
rows, size, content = store.execute(query).fetchone()
block = np.frombuffer(pa.decompress(content, size, "zstd"), np.uint8)

def array(start, count, kind):  # stored a byte plane at a time
    width = np.dtype(kind).itemsize
    return block[start : start + count * width].reshape(width, count).T.flatten().view(kind)

lengths = array(8 * rows, rows, np.int32)
ids = array({4 + 4 * columns} * rows, lengths.sum(), np.{id_type})[: lengths[0]]"""
