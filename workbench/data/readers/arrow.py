"""Arrow IPC files and streams, such as Feather and the files of `datasets.save_to_disk`."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from flatbuffers import number_types
from flatbuffers.table import Table

from workbench.data.blocks import BLOCK_BYTES, Block, Rows, loaded, refuse_if_huge
from workbench.data.readers.file import File
from workbench.errors import WorkbenchError, library_errors
from workbench.tokens import Ints

_TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
# pyarrow can't tell the size of a compressed batch without unpacking it, so the sizes are read from
# the file's own metadata. These are the slots in Arrow's Message.fbs and File.fbs.
_HEADER = 8  # of a Message
_DATA = 6  # of a DictionaryBatch
_ROWS, _BUFFERS, _COMPRESSION = 4, 8, 10  # of a RecordBatch
_DICTIONARIES, _BATCHES = 8, 10  # of a Footer
_MAGIC = b"ARROW1"


def read(file: File) -> Iterator[Block]:
    with pa.memory_map(str(file.path)) as mapped:
        checks = checked_batches(mapped.read_buffer(), file.name)
        _check_next(checks, file)
        for batch, share in _batches(file.path):
            batch.validate(full=True)  # pyarrow follows a damaged file's offsets unchecked
            for rows in arrow_rows(batch, file.columns):
                yield file.block("row", loaded(rows), share)
            _check_next(checks, file)


def _check_next(checks: Iterator[None], file: File) -> None:
    # flatbuffers follows whatever offsets a damaged file has.
    with library_errors(f"{file.name} can't be read", only=(IndexError, TypeError, ValueError)):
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
    if twice := [name for name, count in Counter(batch.column_names).items() if count > 1]:
        raise WorkbenchError(f'The table has two columns called "{twice[0]}". Rename or drop one.')
    if columns is not None:
        batch = batch.select([name for name in batch.column_names if name in columns])
    sizes = np.cumsum(_row_sizes(batch))
    _, starts = np.unique((sizes - 1) // BLOCK_BYTES, return_index=True)
    for start, end in pairwise([*starts.tolist(), len(batch)]):
        # A copy: a slice would pickle with all of its parent.
        yield Rows.of_arrow(batch if len(starts) == 1 else pa.concat_batches([batch[start:end]]))


def _row_sizes(batch: pa.RecordBatch) -> Ints:
    """Each row's size in bytes. A dictionary-encoded text counts in every row that has it."""
    coded = list(filter(_is_coded, batch.columns))
    others = batch.nbytes - sum(column.nbytes for column in coded)
    sizes = np.full(len(batch), max(1, others // max(1, len(batch))))
    for column in coded:
        sizes += pc.binary_length(column.dictionary).take(column.indices).fill_null(0).to_numpy()
    return sizes


def _is_coded(column: pa.Array) -> bool:
    return pa.types.is_dictionary(column.type) and column.type.value_type in _TEXTS


def checked_batches(content: pa.Buffer, name: str) -> Iterator[None]:
    """Check the size of the next record batch at each step, before that batch is read."""
    done = 0
    for message in _in_file(content) if content[:6] == _MAGIC else _in_streams(content):
        if message.type == "schema":
            continue
        header = _inner(_root(message.metadata), _HEADER)
        batch = _inner(header, _DATA) if message.type == "dictionary" else header
        rows = batch.GetSlot(_ROWS, 0, number_types.Int64Flags)
        compressed = _structs(batch, _BUFFERS, 2) if batch.Offset(_COMPRESSION) else []
        for start, size in compressed:
            unpacked = int.from_bytes(message.body[start : start + 8], "little", signed=True)
            if size:
                refuse_if_huge(
                    unpacked, size, rows, f"A row of {name}, from {done + 1} on,", "batches"
                )
        if message.type == "record batch":
            done += rows
            yield


def _in_file(content: pa.Buffer) -> Iterator[pa.Message]:
    end = content.size - len(_MAGIC) - 4
    footer = _root(content[end - int.from_bytes(content[end : end + 4], "little") : end])
    for start, _, _ in [*_structs(footer, _DICTIONARIES, 3), *_structs(footer, _BATCHES, 3)]:
        yield pa.ipc.read_message(content[start:])


def _in_streams(content: pa.Buffer) -> Iterator[pa.Message]:
    stream = pa.BufferReader(content)
    while stream.tell() < content.size:
        yield from pa.ipc.MessageReader.open_stream(stream)


def _root(content: pa.Buffer) -> Table:
    return Table(content.to_pybytes(), int.from_bytes(content[:4], "little"))


def _inner(table: Table, slot: int) -> Table:
    return Table(table.Bytes, table.Indirect(table.Pos + table.Offset(slot)))


def _structs(table: Table, slot: int, width: int) -> list[list[int]]:
    """A vector of structs that each have `width` times eight bytes."""
    if not (at := table.Offset(slot)):
        return []
    numbers = np.frombuffer(table.Bytes, "<i8", width * table.VectorLen(at), table.Vector(at))
    structs: list[list[int]] = numbers.reshape(-1, width).tolist()
    return structs
