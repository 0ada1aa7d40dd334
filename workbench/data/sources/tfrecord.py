"""TFRecord files: each record has its length before it, and both have a checksum."""

import struct
from collections.abc import Iterator
from pathlib import Path

from google_crc32c import value as crc32c

from workbench.errors import WorkbenchError


def framed(record: bytes) -> bytes:
    length = struct.pack("<Q", len(record))
    return b"".join([length, _checksum(length), record, _checksum(record)])


def read(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:

        def checked(content: bytes) -> bytes:
            if stream.read(4) != _checksum(content):
                raise WorkbenchError(
                    f"{path} is damaged or cut short before byte {stream.tell():,}."
                )
            return content

        while length := stream.read(8):
            yield checked(stream.read(int.from_bytes(checked(length), "little")))


def _checksum(content: bytes) -> bytes:
    crc = crc32c(content)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
