"""A file to be read: opened as UTF-8 bytes whatever its compression, and cut at line ends."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from workbench.data.blocks import BLOCK_BYTES, MAX_RECORD_BYTES, TOO_LONG, Block, Rows
from workbench.data.options import ReadOptions
from workbench.data.readers import COMPRESSIONS, FORMATS, Format
from workbench.errors import WorkbenchError

NOT_UTF8 = "is not UTF-8. Give the file's encoding with --encoding, such as cp1252 or utf-16"
_LINE_END = re.compile(rb"[\r\n]")
Stream = io.BufferedReader


@dataclass
class File:
    path: Path
    name: str  # as the user knows it
    options: ReadOptions
    columns: frozenset[str] | None = None  # those that are needed; None for all
    _raw: BinaryIO | None = None

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(self.path.suffix.lower())

    @property
    def extension(self) -> str:
        return (self.path.with_suffix("") if self.compression else self.path).suffix.lower()

    @property
    def format(self) -> Format | None:
        if self.options.read_as:
            return FORMATS[self.options.read_as]
        extension = self.extension
        return next((kind for kind in FORMATS.values() if extension in kind.extensions), None)

    @contextmanager
    def open(self) -> Iterator[Stream]:
        """The content as UTF-8, without a byte-order mark."""
        with self.path.open("rb") as self._raw:
            stream = self._raw
            if not self._is_plain:
                stream = pa.input_stream(stream, compression=self.compression)
                stream = pa.transcoding_input_stream(stream, self.options.encoding, "utf-8")
                stream = io.BufferedReader(stream, 1 << 16)
            assert isinstance(stream, Stream)
            if stream.peek().startswith(codecs.BOM_UTF8):
                stream.read(len(codecs.BOM_UTF8))
            if stream.peek()[:64].count(0) > 1 and b"\0" in stream.peek()[:4]:
                raise WorkbenchError(f"{self.name} {NOT_UTF8}.")
            yield stream

    @property
    def _is_plain(self) -> bool:
        return not self.compression and self.options.encoding == "utf-8"

    def block(self, unit: str, load: Callable[[], Rows], share: float | None = None) -> Block:
        if share is None and self._raw and not self._raw.closed:
            share = self._raw.tell() / max(1, self.path.stat().st_size)
        return Block(self.name, unit, 1 if share is None else min(1, share), load)

    def line_blocks(self, parse: Callable[[bytes], Rows]) -> Iterator[Block]:
        """Blocks of whole lines. Of a plain file, only the ends of each range are read here."""
        with self.open() as stream:
            while stream.peek(1):
                if self._is_plain:
                    start, size = stream.tell(), self.path.stat().st_size
                    stream.seek(min(start + BLOCK_BYTES, size))
                    self._rest_of_line(stream)
                    load = partial(_parse_range, parse, self.path.resolve(), start, stream.tell())
                else:
                    load = partial(parse, stream.read(BLOCK_BYTES) + self._rest_of_line(stream))
                yield replace(self.block("line", load), is_reference=self._is_plain)

    def _rest_of_line(self, stream: Stream) -> bytes:
        rest = bytearray()
        while ahead := stream.peek(1):
            if end := _LINE_END.search(ahead):
                rest += stream.read(end.end())
                if rest.endswith(b"\r") and stream.peek(1).startswith(b"\n"):
                    rest += stream.read(1)
                break
            rest += stream.read(len(ahead))
            if len(rest) > MAX_RECORD_BYTES:
                raise WorkbenchError(f"A line of {self.name} {TOO_LONG}.")
        return bytes(rest)

    def lines(self, stream: Stream) -> Iterator[str]:
        """Lines with their ends. Bytes that are not UTF-8 stay as surrogates, to be named later."""
        while block := stream.read(1 << 18) + self._rest_of_line(stream):
            yield from io.StringIO(block.decode(errors="surrogateescape"), newline="")


def is_utf8(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def _parse_range(parse: Callable[[bytes], Rows], path: Path, start: int, end: int) -> Rows:
    with path.open("rb") as stream:
        stream.seek(start)
        content = stream.read(end - start)
    if len(content) < end - start:
        raise WorkbenchError(f"{path} became shorter while it was being read.")
    return parse(content)
