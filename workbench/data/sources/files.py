"""Files as a source: one file, a folder, an archive, a glob or a sample."""

import codecs
import glob
import importlib
import shutil
import tempfile
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from workbench.config.data import INPUT_FORMATS, DataOptions
from workbench.data.blocks import (
    BLOCK_BYTES,
    BadRow,
    Block,
    FileStart,
    Rows,
    loaded,
    reading_errors,
)
from workbench.data.fields import FILE, SPLIT, Row
from workbench.data.readers.archive import is_archive
from workbench.data.readers.file import File
from workbench.data.sources.base import Source, until_finished
from workbench.data.sources.file_splits import FileSplits, splits_of
from workbench.data.sources.folders import (
    data_among,
    files_among,
    files_below,
    files_inside,
    load_with,
    named,
    partitions_of,
    refuse_unread_data,
    require_one_kind,
)
from workbench.errors import NoSourceError, Option, WorkbenchError, did_you_mean
from workbench.paths import allowed, as_text

_LEAST_WEIGHT = 2048  # encoding this many bytes takes as long as opening a file
_PACKAGE = Path(__file__).parents[2]
# A wheel has the samples inside the package, a checkout beside it.
SAMPLES = next(filter(Path.is_dir, [_PACKAGE / "sample_data", _PACKAGE.parent / "sample_data"]))
_FILES_TO_JUDGE_BY = 8


class SourceFile(NamedTuple):
    """A file of a source."""

    file: File
    size: int
    split: str | None
    partition: Row
    has_siblings: bool  # the source has other files, for which the same options hold

    @property
    def is_small(self) -> bool:
        kind = self.file.format
        is_plain = kind and kind.is_streamed and not self.file.compression
        return bool(is_plain and self.size < BLOCK_BYTES // 16)

    def blocks(self, columns: frozenset[str] | None = None) -> Iterator[Block]:
        file = replace(self.file, columns=columns)  # a copy: its open stream would not pickle
        if (kind := file.format) is None:
            raise WorkbenchError(
                f"The name {file.name} does not show its format. Give one with ",
                Option("read_as"),
                f": {', '.join(INPUT_FORMATS)}.",
            )
        with reading_errors(file.name):
            if kind.is_streamed and self.has_siblings:
                _check_encoding(file)
            try:
                read = importlib.import_module(f"workbench.data.readers.{kind.reader}").read
                is_ready = kind.is_streamed or not file.is_packed
                found = read(file) if is_ready else _from_a_copy(file, read)
                yield from map(self._with_partition, found)
            except UnicodeError as error:
                raise WorkbenchError(
                    f"{file.name} is not in {file.options.encoding} ({error}). Give its encoding "
                    "with ",
                    Option("encoding"),
                    ".",
                ) from error

    def _with_partition(self, block: Block) -> Block:
        if not self.partition:
            return block
        return replace(block, load=partial(load_with, self.partition, block))


def _from_a_copy(file: File, read: Callable[[File], Iterator[Block]]) -> Iterator[Block]:
    """Unpack the file to a temporary copy, for a reader that has to seek."""
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        copy = Path(folder, f"data{file.extension}")
        with file.open_bytes() as content, copy.open("wb") as target:
            shutil.copyfileobj(content, target, 1 << 20)
        for block in read(replace(file, path=copy, inner=None)):
            yield replace(block, load=loaded(block.load()), is_reference=False)


def _check_encoding(file: File) -> None:
    """Refuse a UTF-8 file among files in another encoding, which would garble it with no error."""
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
                    f"the files that are in {encoding} as UTF-8, and leave out ",
                    Option("encoding"),
                    ".",
                )


def runs_of(members: Iterable[SourceFile]) -> Iterator[list[SourceFile]]:
    """Group the files into blocks. Small files of one split share a block, to save overhead."""
    run, room = list[SourceFile](), 0
    for member in members:
        weight = max(member.size, _LEAST_WEIGHT) if member.is_small else BLOCK_BYTES
        if run and (weight > room or member.split != run[0].split):
            yield run
            run = []
        room = (room if run else BLOCK_BYTES) - weight
        run.append(member)
    yield run


def blocks_of(run: list[SourceFile], columns: frozenset[str] | None) -> Iterator[Block]:
    if len(run) == 1:
        yield from run[0].blocks(columns)
        return
    origin = f"one of the files {run[0].file.name} to {run[-1].file.name}"
    if any(member.file.inner for member in run):  # or each worker would unpack the archive again
        yield Block(origin, "row", 1, loaded(_load_together(run)))
    else:
        yield Block(origin, "row", 1, partial(_load_together, run), is_reference=True)


def _load_together(run: list[SourceFile]) -> Rows:
    table, places, before = list[Row](), list[int](), 0
    together = Rows(table, places)
    for member in run:
        start = before
        for number, block in enumerate(member.blocks()):
            if not number:
                together.files.append(FileStart(before, block.origin, block.unit))
            rows = block.load()
            table += rows.table if isinstance(rows.table, list) else rows.table.to_pylist()
            places += (start + place for place in rows.places)
            together.bad += (BadRow(start + place, why) for place, why in rows.bad)
            together.repairs.update(rows.repairs)
            together.notices += (one for one in rows.notices if one not in together.notices)
            start += rows.extent
        before = max([start, *places[-1:], *(row.place for row in together.bad[-1:])])
    return together


def sample_names() -> list[str]:
    return sorted(f"sample:{path.stem}" for path in SAMPLES.glob("*.jsonl"))


class Files(Source):
    def __init__(self, options: DataOptions) -> None:
        super().__init__(options)
        self._files = self._find(options.source)
        self.names = list(self._files)  # of all its splits
        self.split_of, self.lone_split, notices = self._splits(self.names)
        self._partitions = partitions_of(self.names)
        self.notices += notices
        self.choose_splits(list(dict.fromkeys(self.split_of.values())), default="all")
        if self.split_of:
            self._files = {n: f for n, f in self._files.items() if self.split_of[n] in self.splits}
        self.files = {file.name_on_disk: file.path for file in self._files.values()}
        self.file_count = len(self._files)

    def _splits(self, names: list[str]) -> FileSplits:
        return splits_of(names, self.options)

    def _find(self, source: str) -> dict[str, File]:
        if source.startswith("sample:"):
            if source not in sample_names():
                raise NoSourceError(f"There is no {source}. Try: {', '.join(sample_names())}.")
            path = SAMPLES / f"{source.removeprefix('sample:')}.jsonl"
            return {source: File(path, source, self.options)}
        path = allowed(source)
        if path.is_file() and is_archive(path.name):
            return self._data_among(files_inside(path, "", self.options), is_folder=True)
        if path.is_file():
            return {as_text(path.name): File(path, as_text(path.name), self.options)}
        if path.is_dir():
            return self._data_among(named(files_below(path), path, self.options), is_folder=True)
        if path.exists():
            raise WorkbenchError(f"{source} is a pipe or a device. Save it as a file first.")
        # The existing part of the path is not a pattern.
        root = next(parent for parent in path.parents if parent.is_dir())
        pattern = f"{glob.escape(str(root))}/{path.relative_to(root)}"
        matches = [allowed(match) for match in glob.glob(pattern, recursive=True)]  # noqa: PTH207
        if not matches:
            beside = [file.name for file in path.parent.glob("*")] if path.parent.is_dir() else []
            raise NoSourceError(
                f"There is no file or folder {source}.{did_you_mean(path.name, beside[:5000])}"
            )
        return self._data_among(named(files_among(matches), root, self.options), is_folder=False)

    def _data_among(self, found: list[File], is_folder: bool) -> dict[str, File]:
        files, self._left_out = data_among(found, self.options)
        if left_out := self._left_out:
            more = f" and {len(left_out) - 5:,} more" if len(left_out) > 5 else ""
            self.notices.append(f"Not read as data: {', '.join(left_out[:5])}{more}.")
        return self._checked(files, is_folder)

    def _checked(self, files: dict[str, File], is_folder: bool) -> dict[str, File]:
        refuse_unread_data(self._left_out, self.options)
        if is_folder:  # a glob says which files are meant
            require_one_kind(files, self.options)
        return files

    @cached_property
    def _members(self) -> dict[str, SourceFile]:
        with reading_errors(self.options.source):
            return {
                name: SourceFile(
                    file,
                    file.size,
                    self.split_of.get(name),
                    self._partitions.get(name, {}),
                    has_siblings=len(self.names) > 1,
                )
                for name, file in self._files.items()
            }

    def blocks(
        self, columns: frozenset[str] | None, finished: Container[str | None] = ()
    ) -> Iterator[Block]:
        done, total = 0, max(1, sum(member.size for member in self._members.values()))
        for run in runs_of(self._members.values()):
            first, size = run[0], sum(member.size for member in run)
            constants = {FILE: first.file.name} | ({SPLIT: first.split} if first.split else {})
            blocks = until_finished(blocks_of(run, columns), first.split, finished)
            for number, block in enumerate(blocks):
                share = (done + size * (block.share or 0)) / total
                yield replace(block, share=share, constants=constants, opens_file=not number)
            done += size

    def other_first_blocks(self) -> Iterator[Iterator[Block]]:
        """The first file of each split comes first: often only train has labels."""
        first, *others = self._files
        one_of_each = {self.split_of.get(name): name for name in reversed(self._files)}
        names = dict.fromkeys([first, *one_of_each.values(), *others[-1:], *others])
        return (self._members[name].blocks() for name in islice(names, 1, _FILES_TO_JUDGE_BY))

    def each_file(self) -> Iterator[tuple[str, Iterator[Block]]]:
        return ((name, member.blocks()) for name, member in self._members.items())

    def has_rows(self, name: str) -> bool:
        if name not in self._members:  # an archive
            return True
        return any(len(block.load()) for block in self._members[name].blocks())

    def data_files(self) -> list[File]:
        return [replace(file) for file in self._files.values()]
