"""Arrow IPC files and streams, such as Feather and the files of `datasets.save_to_disk`."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.data.blocks import BLOCK_BYTES, Block, Rows, loaded
from workbench.data.readers.file import File
from workbench.tokens import Ints

_TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def read(file: File) -> Iterator[Block]:
    size = file.path.stat().st_size
    with pa.input_stream(file.path, compression=file.compression) as stream:
        is_file = stream.read(6) == b"ARROW1"
    with pa.input_stream(file.path, compression=file.compression) as stream:
        if is_file:
            reader = pa.ipc.open_file(stream)
            count = reader.num_record_batches
            batches = ((reader.get_batch(n), (n + 1) / count) for n in range(count))
        else:
            plain = not file.compression
            batches = (
                (b, stream.tell() / size if plain else 0) for b in pa.ipc.open_stream(stream)
            )
        for batch, share in batches:
            for rows in arrow_rows(batch, file.columns):
                yield file.block("row", loaded(rows), share)


def arrow_rows(batch: pa.RecordBatch, columns: frozenset[str] | None) -> Iterator[Rows]:
    """Cut a batch of any size into blocks."""
    if columns is not None:
        batch = batch.select([name for name in batch.column_names if name in columns])
    sizes = np.cumsum(_row_sizes(batch))
    _, starts = np.unique((sizes - 1) // BLOCK_BYTES, return_index=True)
    for start, end in pairwise([*starts.tolist(), len(batch)]):
        # A copy: a slice would pickle with all of its parent.
        part = batch if len(starts) == 1 else pa.concat_batches([batch[start:end]])
        arrays = [c.dictionary_decode() if _is_coded(c) else c for c in part.columns]
        part = pa.record_batch(arrays, part.column_names) if arrays else part
        yield Rows(part, range(1, len(part) + 1), len(part))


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
