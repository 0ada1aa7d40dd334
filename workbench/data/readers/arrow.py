"""Arrow IPC files and streams, such as Feather and the files of `datasets.save_to_disk`."""

from collections.abc import Iterator

import pyarrow as pa

from workbench.data.blocks import BLOCK_BYTES, Block, Rows, loaded
from workbench.data.readers.file import File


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
    step = max(1, len(batch) * BLOCK_BYTES // max(BLOCK_BYTES, batch.nbytes))
    for start in range(0, len(batch), step):
        # A copy: a slice would pickle with all of its parent.
        part = batch if step == len(batch) else pa.concat_batches([batch.slice(start, step)])
        yield Rows(part, range(1, len(part) + 1), len(part))
