"""Arrow IPC files and streams, such as Feather and the files of `datasets.save_to_disk`."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.data.blocks import BLOCK_BYTES, Block, Rows, loaded
from workbench.data.readers.arrow_sizes import checked_batches
from workbench.data.readers.file import File
from workbench.tokens import Ints

_TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def read(file: File) -> Iterator[Block]:
    with pa.memory_map(str(file.path)) as mapped:
        checks = checked_batches(mapped.read_buffer(), file.name)
        next(checks, None)
        for batch, share in _batches(file.path):
            for rows in arrow_rows(batch, file.columns):
                yield file.block("row", loaded(rows), share)
            next(checks, None)


def _batches(path: Path) -> Iterator[tuple[pa.RecordBatch, float]]:
    with pa.OSFile(str(path)) as stream:
        magic, _ = stream.read(6), stream.seek(0)
        if magic == b"ARROW1":
            reader = pa.ipc.open_file(stream)
            count = reader.num_record_batches
            yield from ((reader.get_batch(n), (n + 1) / count) for n in range(count))
            return
        while stream.tell() < stream.size():  # streams may be joined end to end
            yield from ((b, stream.tell() / stream.size()) for b in pa.ipc.open_stream(stream))


def arrow_rows(batch: pa.RecordBatch, columns: frozenset[str] | None) -> Iterator[Rows]:
    """Cut a batch of any size into blocks."""
    if columns is not None:
        batch = batch.select([name for name in batch.column_names if name in columns])
    sizes = np.cumsum(_row_sizes(batch))
    _, starts = np.unique((sizes - 1) // BLOCK_BYTES, return_index=True)
    for start, end in pairwise([*starts.tolist(), len(batch)]):
        # A copy: a slice would pickle with all of its parent.
        yield Rows.of_arrow(batch if len(starts) == 1 else pa.concat_batches([batch[start:end]]))


def _row_sizes(batch: pa.RecordBatch) -> Ints:
    """A text that a dictionary holds once counts in each row that has it."""
    coded = list(filter(_is_coded, batch.columns))
    others = batch.nbytes - sum(column.nbytes for column in coded)
    sizes = np.full(len(batch), max(1, others // max(1, len(batch))))
    for column in coded:
        sizes += pc.binary_length(column.dictionary).take(column.indices).fill_null(0).to_numpy()
    return sizes


def _is_coded(column: pa.Array) -> bool:
    return pa.types.is_dictionary(column.type) and column.type.value_type in _TEXTS
