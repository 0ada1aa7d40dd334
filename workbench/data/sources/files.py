"""A file, a folder, a glob or one of the samples."""

import glob
import importlib
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice
from pathlib import Path

from workbench.confinement import allowed
from workbench.data.blocks import Block
from workbench.data.fields import FILE, SPLIT
from workbench.data.options import DataOptions
from workbench.data.readers import FORMATS, Format
from workbench.data.readers.file import File
from workbench.data.sources.base import Source
from workbench.data.sources.file_names import load_with, partitions_of, splits_of
from workbench.data.sources.folders import files_among, files_below
from workbench.errors import NoSourceError, WorkbenchError, did_you_mean, library_faults
from workbench.paths import MANIFEST_FILE, as_text, is_bundle

_PACKAGE = Path(__file__).parents[2]
# A wheel has the samples inside the package, a checkout beside it.
SAMPLES = next(filter(Path.is_dir, [_PACKAGE / "sample_data", _PACKAGE.parent / "sample_data"]))
_NOT_DATA = re.compile(
    r"(?i)(readme|licen[cs]e|notice)(\.\w+)?|(dataset_(infos?|dict)|state)\.json|[_~].*"
    r"|cache-[0-9a-f]{16}.*\.arrow"  # what `datasets` leaves beside a saved dataset
)
_NOT_DATA_FOLDER = re.compile(r"(^|/)_[^/=]*/")  # such as Spark's _temporary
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
            return self._of_one_kind(self._data_among(list(files_below(path)), path))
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

    def _data_among(self, paths: list[Path], root: Path) -> dict[str, Path]:
        named = sorted((as_text(path.relative_to(root).as_posix()), path) for path in paths)
        visible = {name: path for name, path in named if not re.search(r"(^|/)\.[^./]", name)}
        if any("_delta_log" in name.split("/") for name in visible):
            raise WorkbenchError(
                f"{self.options.source} is a Delta table, whose files also hold rows that were "
                "changed or deleted. Save it as plain Parquet first."
            )
        # A bundle that was exported into the folder is not part of its data.
        bundles = tuple(
            name.removesuffix(MANIFEST_FILE)
            for name, path in visible.items()
            if name.endswith(f"/{MANIFEST_FILE}") and is_bundle(path.parent)
        )
        files = {
            name: allowed(path)
            for name, path in visible.items()
            if not (_NOT_DATA.fullmatch(path.name) or name.startswith(bundles))
            and not _NOT_DATA_FOLDER.search(name)
            and path.is_file()
            and self._format(File(path, name, self.options))
        }
        left_out = [name for name in visible if name not in files and allowed(visible[name])]
        if not files:
            raise WorkbenchError(
                f"{self.options.source} has no data file. "
                f"If its files are of one of these formats, name it with --read-as: "
                f"{', '.join(FORMATS)}."
            )
        if left_out:
            more = f" and {len(left_out) - 5:,} more" if len(left_out) > 5 else ""
            self.notices.append(f"Not read as data: {', '.join(left_out[:5])}{more}.")
        return files

    def _of_one_kind(self, files: dict[str, Path]) -> dict[str, Path]:
        """Beside a folder's data often lie its copy in another form, or a list of its classes."""
        kinds, stems = dict[Format | None, str](), dict[Path, str]()
        for name, path in files.items():
            file = File(path, name, self.options)
            kinds.setdefault(self._format(file), name)
            twin = stems.setdefault(path.with_suffix("") if file.compression else path, name)
            if len(kinds) > 1 or twin != name:
                other, source = (
                    twin if twin != name else next(iter(kinds.values())),
                    self.options.source,
                )
                raise WorkbenchError(
                    f"{source} has both {other} and {name}. One may be a copy, or no data. Choose "
                    f"with a glob, such as {source}/**/*{path.suffix}, or read all with {source}/*."
                )
        return files

    def _format(self, file: File) -> Format | None:
        if self.options.read_as:
            return FORMATS[self.options.read_as]
        return next((kind for kind in FORMATS.values() if file.extension in kind.extensions), None)

    def blocks(self, columns: frozenset[str] | None) -> Iterator[Block]:
        with library_faults(f"{self.options.source} can't be read"):
            sizes = [path.stat().st_size for path in self.files.values()]
        total = max(1, sum(sizes))
        for (name, path), size, end in zip(
            self.files.items(), sizes, accumulate(sizes), strict=True
        ):
            constants = {FILE: name} | ({SPLIT: self._split_of[name]} if self._split_of else {})
            file = File(path, name, self.options, columns)
            for number, block in enumerate(self._read(file)):
                share = (end - size * (1 - (block.share or 0))) / total
                yield replace(block, share=share, constants=constants, opens_file=not number)

    def later_openings(self) -> Iterator[Iterator[Block]]:
        """The first file of each split comes first: often only train has labels."""
        first, *others = self.files
        one_of_each = {self._split_of.get(name): name for name in reversed(self.files)}
        names = dict.fromkeys([first, *one_of_each.values(), *others[-1:], *others])
        for name in islice(names, 1, _FILES_TO_JUDGE_BY):
            yield self._read(File(self.files[name], name, self.options))

    def has_rows(self, name: str) -> bool:
        return any(
            len(block.load()) for block in self._read(File(self.files[name], name, self.options))
        )

    def _read(self, file: File) -> Iterator[Block]:
        kind = self._format(file)
        if kind is None:
            raise WorkbenchError(
                f"The name {file.name} does not tell its format. "
                f"Give one with --read-as: {', '.join(FORMATS)}."
            )
        fields = self._partitions.get(file.name)
        with library_faults(f"{file.name} can't be read"):
            try:
                reader = importlib.import_module(f"workbench.data.readers.{kind.reader}")
                for block in reader.read(file):
                    yield (
                        replace(block, load=partial(load_with, fields, block)) if fields else block
                    )
            except UnicodeError as fault:
                raise WorkbenchError(
                    f"{file.name} is not in {self.options.encoding} ({fault}). "
                    "Give its encoding with --encoding."
                ) from fault
