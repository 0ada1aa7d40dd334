"""The blocks of files. Small files share one, since each block is a task and a staged shard."""

import importlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from workbench.data import blocks
from workbench.data.blocks import BadRow, Block, Opening, Rows
from workbench.data.fields import Row
from workbench.data.readers import FORMATS
from workbench.data.readers.file import File
from workbench.data.sources.file_names import load_with
from workbench.errors import WorkbenchError, library_faults

_UNPACKED_AS_STORED = ("text", "csv", "json")
_LEAST_WEIGHT = 2048  # bytes that take as long to encode as a file takes to open


class Member(NamedTuple):
    """A file of a source."""

    file: File
    size: int
    split: str | None
    partition: Row

    @property
    def is_small(self) -> bool:
        kind = self.file.format
        is_plain = kind and kind.reader in _UNPACKED_AS_STORED and not self.file.compression
        return bool(is_plain and self.size < blocks.BLOCK_BYTES // 16)

    def blocks(self, columns: frozenset[str] | None = None) -> Iterator[Block]:
        file = replace(self.file, columns=columns)  # a copy: its open stream would not pickle
        if (kind := file.format) is None:
            raise WorkbenchError(
                f"The name {file.name} does not tell its format. "
                f"Give one with --read-as: {', '.join(FORMATS)}."
            )
        with library_faults(f"{file.name} can't be read"):
            try:
                reader = importlib.import_module(f"workbench.data.readers.{kind.reader}")
                yield from map(self._with_partition, reader.read(file))
            except UnicodeError as fault:
                raise WorkbenchError(
                    f"{file.name} is not in {file.options.encoding} ({fault}). "
                    "Give its encoding with --encoding."
                ) from fault

    def _with_partition(self, block: Block) -> Block:
        if not self.partition:
            return block
        return replace(block, load=partial(load_with, self.partition, block))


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
        return run[0].blocks(columns)
    origin = f"one of the files {run[0].file.name} to {run[-1].file.name}"
    return iter([Block(origin, "row", 1, partial(_load_together, run), is_reference=True)])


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
