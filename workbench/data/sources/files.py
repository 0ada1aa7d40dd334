"""A file, a folder, an archive, a glob or one of the samples."""

import glob
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from workbench.confinement import allowed
from workbench.data.blocks import Block
from workbench.data.fields import FILE, SPLIT
from workbench.data.options import DataOptions
from workbench.data.readers import FORMATS
from workbench.data.readers.archive import is_archive
from workbench.data.readers.file import File
from workbench.data.sources.base import Source, until_finished
from workbench.data.sources.file_blocks import Member, blocks_of, runs_of
from workbench.data.sources.file_splits import Splits, splits_of
from workbench.data.sources.folders import (
    data_among,
    files_among,
    files_below,
    files_inside,
    named,
    refuse_unread_data,
    require_one_kind,
)
from workbench.data.sources.partitions import partitions_of
from workbench.errors import NoSourceError, WorkbenchError, did_you_mean, library_faults
from workbench.paths import as_text

_PACKAGE = Path(__file__).parents[2]
# A wheel has the samples inside the package, a checkout beside it.
SAMPLES = next(filter(Path.is_dir, [_PACKAGE / "sample_data", _PACKAGE.parent / "sample_data"]))
_FILES_TO_JUDGE_BY = 8


def sample_names() -> list[str]:
    return sorted(f"sample:{path.stem}" for path in SAMPLES.glob("*.jsonl"))


class Files(Source):
    def __init__(self, options: DataOptions) -> None:
        super().__init__(options)
        if options.read_as not in (None, *FORMATS):
            raise WorkbenchError(
                f'"{options.read_as}" is not an input format. They are: {", ".join(FORMATS)}.'
            )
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

    def _splits(self, names: list[str]) -> Splits:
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
        root = next(parent for parent in path.parents if parent.is_dir())  # its name is no pattern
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
    def _members(self) -> dict[str, Member]:
        with library_faults(f"{self.options.source} can't be read"):
            return {
                name: Member(
                    file,
                    file.size,
                    self.split_of.get(name),
                    self._partitions.get(name, {}),
                    has_company=len(self.names) > 1,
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

    def later_openings(self) -> Iterator[Iterator[Block]]:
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

    def data_files(self) -> Iterator[File]:
        return (replace(file) for file in self._files.values())
