"""What a compressed Arrow message would unpack to. pyarrow can't tell without unpacking it.

The numbers of the slots are those of the format's Message.fbs and File.fbs.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from flatbuffers import number_types
from flatbuffers.table import Table

from workbench.data.blocks import refuse_if_huge

_HEADER = 8  # of a Message
_DATA = 6  # of a DictionaryBatch
_ROWS, _BUFFERS, _COMPRESSION = 4, 8, 10  # of a RecordBatch
_DICTIONARIES, _BATCHES = 8, 10  # of a Footer
_MAGIC = b"ARROW1"


def checked_batches(content: pa.Buffer, name: str) -> Iterator[None]:
    """A step for each record batch of a file, to be taken before that batch is read."""
    done = 0
    for message in _in_file(content) if content[:6] == _MAGIC else _in_streams(content):
        if message.type == "schema":
            continue
        header = _inner(_root(message.metadata), _HEADER)
        batch = _inner(header, _DATA) if message.type == "dictionary" else header
        rows = batch.GetSlot(_ROWS, 0, number_types.Int64Flags)
        for start, size in _structs(batch, _BUFFERS, 2) if batch.Offset(_COMPRESSION) else ():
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
