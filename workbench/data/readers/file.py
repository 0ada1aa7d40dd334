"""A file to be read: opened as UTF-8 bytes whatever its compression, and cut at line ends."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import pyarrow as pa

from workbench.config.data import INPUT_FORMATS, DataOptions, InputFormat
from workbench.data.blocks import (
    BLOCK_BYTES,
    MAX_RECORD_BYTES,
    TOO_LONG,
    BadRow,
    Block,
    Rows,
    loaded,
)
from workbench.data.readers.archive import COMPRESSIONS, archive_at, decompressed
from workbench.errors import Message, Option, WorkbenchError
from workbench.paths import as_text

NOT_UTF8 = Message(
    "is not UTF-8. Give the file's encoding with ", Option("encoding"), ", such as cp1252 or utf-16"
)
_LINE_END = re.compile(rb"[\r\n]")
_TAR_MAGIC = re.compile(rb"(?s).{257}ustar(\0|  \0)")
Stream = io.BufferedReader


@dataclass
class File:
    path: Path
    name: str  # as the user knows it
    options: DataOptions
    inner: str | None = None  # where `path` is an archive, the file's path inside it
    columns: frozenset[str] | None = None  # those that are needed; None for all
    _raw: IO[bytes] | None = None

    @property
    def _own_path(self) -> Path | PurePosixPath:
        return PurePosixPath(self.inner) if self.inner else self.path

    @property
    def name_on_disk(self) -> str:
        """Its own name, or that of its archive."""
        if not self.inner:
            return self.name
        return self.name.removesuffix(self.inner).rstrip("/") or as_text(self.path.name)

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(self._own_path.suffix.lower())

    @property
    def extension(self) -> str:
        path = self._own_path
        return (path.with_suffix("") if self.compression else path).suffix.lower()

    @property
    def format(self) -> InputFormat | None:
        if self.options.read_as:
            return INPUT_FORMATS[self.options.read_as]
        extension = self.extension
        return next((kind for kind in INPUT_FORMATS.values() if extension in kind.extensions), None)

    @property
    def size(self) -> int:
        """Before any decompression of its own."""
        return archive_at(self.path).size_of(self.inner) if self.inner else self.path.stat().st_size

    @property
    def exists(self) -> bool:
        return archive_at(self.path).is_file(self.inner) if self.inner else self.path.is_file()

    @property
    def is_packed(self) -> bool:
        return bool(self.compression or self.inner)

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        """The content, unpacked."""
        raw = archive_at(self.path).open(self.inner) if self.inner else self.path.open("rb")
        with raw as self._raw:
            yield decompressed(raw, self.compression)

    @contextmanager
    def open(self) -> Iterator[Stream]:
        """The content as UTF-8, without a byte-order mark."""
        with self.open_bytes() as stream:
            if not self._is_plain:
                text = pa.transcoding_input_stream(
                    pa.input_stream(stream), self.options.encoding, "utf-8"
                )
                stream = io.BufferedReader(text, 1 << 16)
            assert isinstance(stream, Stream)
            if _TAR_MAGIC.match(stream.peek()):
                raise WorkbenchError(
                    f"{self.name} is a tar archive. Rename it to end in .tar, .tar.gz or the like."
                )
            if stream.peek().startswith(codecs.BOM_UTF8):
                stream.read(len(codecs.BOM_UTF8))
            if stream.peek()[:64].count(0) > 1 and b"\0" in stream.peek()[:4]:
                raise WorkbenchError(f"{self.name} ", NOT_UTF8, ".")
            yield stream

    @property
    def _is_plain(self) -> bool:
        return not self.is_packed and self.options.encoding == "utf-8"

    def block(self, unit: str, load: Callable[[], Rows], share: float | None = None) -> Block:
        if share is None and self._raw and not self._raw.closed:
            share = self._raw.tell() / max(1, self.size)
        return Block(self.name, unit, 1 if share is None else min(1, share), load)

    def line_blocks(self, parse: Callable[[bytes], Rows]) -> Iterator[Block]:
        """Blocks of whole lines. For a plain file, only each block's boundaries are read here."""
        with self.open() as stream:
            while stream.peek(1):
                if self._is_plain:
                    start = stream.tell()
                    stream.seek(min(start + BLOCK_BYTES, self.size))
                    if _rest_of_line(stream) is not None:
                        load = partial(
                            _parse_range, parse, self.path.resolve(), start, stream.tell()
                        )
                        yield replace(self.block("line", load), is_reference=True)
                        continue
                    stream.seek(start)
                content, stops_at_long_line = _whole_lines(stream, BLOCK_BYTES)
                if content:
                    yield self.block("line", partial(parse, content))
                if stops_at_long_line:
                    # It is reported as a bad row, since its line number is only known once all
                    # earlier blocks are counted.
                    yield self.block("line", loaded(Rows([], [], 1, [BadRow(1, TOO_LONG)])))
                    if not self.options.skip_bad_rows:
                        return
                    while _rest_of_line(stream) is None:
                        pass

    def lines(self, stream: Stream) -> Iterator[str]:
        """Lines with their endings.

        Bytes that are not UTF-8 become surrogates, and are reported later.
        """
        count = 0
        while stream.peek(1):
            content, stops_at_long_line = _whole_lines(stream, 1 << 18)
            lines = io.StringIO(content.decode(errors="surrogateescape"), newline="").readlines()
            yield from lines
            count += len(lines)
            if stops_at_long_line:
                raise WorkbenchError(f"{self.name}, line {count + 1} {TOO_LONG}.")


def _whole_lines(stream: Stream, size: int) -> tuple[bytes, bool]:
    """About `size` bytes, and whether the line after them is over the limit."""
    content = stream.read(size)
    if (rest := _rest_of_line(stream)) is not None:
        return content + rest, False
    return content[: max(content.rfind(b"\n"), content.rfind(b"\r")) + 1], True


def _rest_of_line(stream: Stream) -> bytes | None:
    """The rest of the current line, or None if that is over the size limit."""
    rest = bytearray()
    while ahead := stream.peek(1):
        if end := _LINE_END.search(ahead):
            rest += stream.read(end.end())
            if rest.endswith(b"\r") and stream.peek(1).startswith(b"\n"):
                rest += stream.read(1)
            break
        rest += stream.read(len(ahead))
        if len(rest) > MAX_RECORD_BYTES:
            return None
    return bytes(rest)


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
