"""The blocks of files. Small files share one, since each block is a task and a staged shard."""

import codecs
import importlib
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from workbench.data import blocks
from workbench.data.blocks import BadRow, Block, Opening, Rows, loaded
from workbench.data.fields import Row
from workbench.data.readers import FORMATS
from workbench.data.readers.file import File
from workbench.data.sources.partitions import load_with
from workbench.errors import WorkbenchError, library_faults

_LEAST_WEIGHT = 2048  # bytes that take as long to encode as a file takes to open


class Member(NamedTuple):
    """A file of a source."""

    file: File
    size: int
    split: str | None
    partition: Row
    has_company: bool  # the source has other files, for which the same options hold

    @property
    def is_small(self) -> bool:
        kind = self.file.format
        is_plain = kind and kind.is_streamed and not self.file.compression
        return bool(is_plain and self.size < blocks.BLOCK_BYTES // 16)

    def blocks(self, columns: frozenset[str] | None = None) -> Iterator[Block]:
        file = replace(self.file, columns=columns)  # a copy: its open stream would not pickle
        if (kind := file.format) is None:
            raise WorkbenchError(
                f"The name {file.name} does not tell its format. "
                f"Give one with --read-as: {', '.join(FORMATS)}."
            )
        with library_faults(f"{file.name} can't be read"):
            if kind.is_streamed and self.has_company:
                _refuse_to_garble(file)
            try:
                read = importlib.import_module(f"workbench.data.readers.{kind.reader}").read
                is_ready = kind.is_streamed or not file.is_packed
                found = read(file) if is_ready else _from_a_copy(file, read)
                yield from map(self._with_partition, found)
            except UnicodeError as fault:
                raise WorkbenchError(
                    f"{file.name} is not in {file.options.encoding} ({fault}). "
                    "Give its encoding with --encoding."
                ) from fault

    def _with_partition(self, block: Block) -> Block:
        if not self.partition:
            return block
        return replace(block, load=partial(load_with, self.partition, block))


def _from_a_copy(file: File, read: Callable[[File], Iterator[Block]]) -> Iterator[Block]:
    """For a reader that seeks: it gets the file unpacked, for as long as it takes to read it."""
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        copy = Path(folder, f"data{file.extension}")
        with file.open_bytes() as content, copy.open("wb") as target:
            shutil.copyfileobj(content, target, 1 << 20)
        for block in read(replace(file, path=copy, inner=None)):
            yield replace(block, load=loaded(block.load()), is_reference=False)


def _refuse_to_garble(file: File) -> None:
    """One encoding holds for all files, and cp1252 would read any UTF-8 file with no error."""
    if (encoding := file.options.encoding) == "utf-8":
        return
    as_utf8 = codecs.getincrementaldecoder("utf-8")()
    with file.open_bytes() as stream:
        while content := stream.read(1 << 16):
            try:
                text = as_utf8.decode(content)
            except UnicodeDecodeError:
                return
            if "\0" in text or "\x1b" in text:  # as UTF-16 and ISO-2022 have
                return
            if text.encode().decode(encoding, "replace") != text:
                raise WorkbenchError(
                    f"{file.name} is UTF-8, and reading it as {encoding} would garble it. Save "
                    f"the files that are in {encoding} as UTF-8, and leave out --encoding."
                )


def runs_of(members: Iterable[Member]) -> Iterator[list[Member]]:
    """Each large file alone, and small ones of one split together."""
    run, room = list[Member](), 0
    for member in members:
        weight = max(member.size, _LEAST_WEIGHT) if member.is_small else blocks.BLOCK_BYTES
        if run and (weight > room or member.split != run[0].split):
            yield run
            run = []
        room = (room if run else blocks.BLOCK_BYTES) - weight
        run.append(member)
    yield run


def blocks_of(run: list[Member], columns: frozenset[str] | None) -> Iterator[Block]:
    if len(run) == 1:
        yield from run[0].blocks(columns)
        return
    origin = f"one of the files {run[0].file.name} to {run[-1].file.name}"
    if any(member.file.inner for member in run):  # or each worker would unpack the archive again
        yield Block(origin, "row", 1, loaded(_load_together(run)))
    else:
        yield Block(origin, "row", 1, partial(_load_together, run), is_reference=True)


def _load_together(run: list[Member]) -> Rows:
    table, places, before = list[Row](), list[int](), 0
    together = Rows(table, places)
    for member in run:
        start = before
        for number, block in enumerate(member.blocks()):
            if not number:
                together.files.append(Opening(before, block.origin, block.unit))
            rows = block.load()
            table += rows.table if isinstance(rows.table, list) else rows.table.to_pylist()
            places += (start + place for place in rows.places)
            together.bad += (BadRow(start + place, why) for place, why in rows.bad)
            together.repairs.update(rows.repairs)
            together.notices += (one for one in rows.notices if one not in together.notices)
            start += rows.extent
        before = max([start, *places[-1:], *(row.place for row in together.bad[-1:])])
    return together
