"""A file, a folder, a glob or one of the samples."""

import glob
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from workbench.confinement import allowed
from workbench.data.blocks import Block
from workbench.data.fields import FILE, SPLIT
from workbench.data.options import DataOptions
from workbench.data.readers import FORMATS
from workbench.data.readers.file import File
from workbench.data.sources.base import Source
from workbench.data.sources.file_blocks import Member, blocks_of, runs_of
from workbench.data.sources.file_names import partitions_of, splits_of
from workbench.data.sources.folders import data_among, files_among, files_below, require_one_kind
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
        self.files = self._find(options.source)
        self._split_of, self.lone_split, notices = splits_of(list(self.files), options)
        self._partitions = partitions_of(list(self.files))
        self.notices += notices
        self.choose_splits(list(dict.fromkeys(self._split_of.values())), default="all")
        if self._split_of:
            self.files = {n: p for n, p in self.files.items() if self._split_of[n] in self.splits}

    def _find(self, source: str) -> dict[str, Path]:
        if source.startswith("sample:"):
            if source not in sample_names():
                raise NoSourceError(f"There is no {source}. Try: {', '.join(sample_names())}.")
            return {source: SAMPLES / f"{source.removeprefix('sample:')}.jsonl"}
        path = allowed(source)
        if path.is_file():
            return {as_text(path.name): path}
        if path.is_dir():
            files = self._data_among(files_below(path), path)
            require_one_kind(files, self.options)
            return files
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
        return self._data_among(files_among(matches), root)

    def _data_among(self, paths: Iterable[Path], root: Path) -> dict[str, Path]:
        files, left_out = data_among(paths, root, self.options)
        if left_out:
            more = f" and {len(left_out) - 5:,} more" if len(left_out) > 5 else ""
            self.notices.append(f"Not read as data: {', '.join(left_out[:5])}{more}.")
        return files

    @cached_property
    def _members(self) -> dict[str, Member]:
        with library_faults(f"{self.options.source} can't be read"):
            return {
                name: Member(
                    File(path, name, self.options),
                    path.stat().st_size,
                    self._split_of.get(name),
                    self._partitions.get(name, {}),
                )
                for name, path in self.files.items()
            }

    def blocks(self, columns: frozenset[str] | None) -> Iterator[Block]:
        done, total = 0, max(1, sum(member.size for member in self._members.values()))
        for run in runs_of(self._members.values()):
            first, size = run[0], sum(member.size for member in run)
            constants = {FILE: first.file.name} | ({SPLIT: first.split} if first.split else {})
            for number, block in enumerate(blocks_of(run, columns)):
                share = (done + size * (block.share or 0)) / total
                yield replace(block, share=share, constants=constants, opens_file=not number)
            done += size

    def later_openings(self) -> Iterator[Iterator[Block]]:
        """The first file of each split comes first: often only train has labels."""
        first, *others = self.files
        one_of_each = {self._split_of.get(name): name for name in reversed(self.files)}
        names = dict.fromkeys([first, *one_of_each.values(), *others[-1:], *others])
        return (self._members[name].blocks() for name in islice(names, 1, _FILES_TO_JUDGE_BY))

    def has_rows(self, name: str) -> bool:
        return any(len(block.load()) for block in self._members[name].blocks())
