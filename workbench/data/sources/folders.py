"""Finding the data files of a folder, an archive or a glob, and their Hive partitions."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import pyarrow as pa

from workbench.config.data import INPUT_FORMATS, DataOptions, InputFormat
from workbench.data.blocks import Block, Rows
from workbench.data.fields import Row
from workbench.data.readers.archive import archive_at, is_archive
from workbench.data.readers.file import File
from workbench.errors import Option, WorkbenchError
from workbench.paths import CONFIG_FILE, MANIFEST_FILE, allowed, as_text

_NOT_DATA = re.compile(
    r"(?i)(readme|licen[cs]e|notice)(\.(?!jsonl|csv|tsv|parquet)\w+)?|(dataset_(infos?|dict)|state)\.json|[_~].*"
    r"|cache-[0-9a-f]{16}.*\.arrow"  # what `datasets` leaves beside a saved dataset
    r"|sample_?submission\.csv"  # Kaggle's form for answers
)
_NOT_DATA_FOLDER = re.compile(r"(^|/)_[^/=]*/")  # such as Spark's _temporary
_HIDDEN = re.compile(r"(^|/)\.[^./]")
_DATA_ENDINGS = "|".join(
    re.escape(end) for kind in INPUT_FORMATS.values() for end in kind.extensions
)
# Data that we can't read: packed in an unsupported way, or numbered like a rotated log.
_UNREAD_DATA = re.compile(
    rf"(?i)({_DATA_ENDINGS})(\.(7z|rar|z|lz|lzo|snappy|sz)|[._-]\d+(-of-\d+)?(\.(gz|xz|zst|bz2))?)$"
)
PARTITION = re.compile(r"(\w+)=(.*)")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def files_below(folder: Path) -> Iterator[Path]:
    """All files below a folder. Links are followed, hidden folders are not, and none is read
    twice."""
    root, seen = folder.resolve(), set[Path]()

    def leads_on(inner: Path) -> bool:
        """False for a link to a folder that is read under another name, or to a parent folder."""
        real = allowed(inner).resolve()
        is_near = real.is_relative_to(root) or root.is_relative_to(real)
        is_new = real not in seen and not (is_near and inner.is_symlink())
        if is_new:
            seen.add(real)
        return is_new

    for parent, folders, names in os.walk(folder, onerror=_unreadable, followlinks=True):
        visible = (name for name in sorted(folders) if not name.startswith((".", "lost+found")))
        folders[:] = [name for name in visible if leads_on(Path(parent, name))]
        yield from (Path(parent, name) for name in names)


def files_among(matches: list[Path]) -> list[Path]:
    """The files of a glob's matches, each once, although links may match it under several names."""
    found: dict[Path, Path] = {}
    for match in sorted(matches, key=lambda match: (match.is_symlink(), len(match.parts), match)):
        for file in files_below(match) if match.is_dir() else [match]:
            found.setdefault(file.parent.resolve() / file.name, file)
    return list(found.values())


def named(paths: Iterable[Path], root: Path, options: DataOptions) -> list[File]:
    """Name each file by its path from `root`. An archive is replaced by the files inside it."""
    files = []
    for path in paths:
        name = as_text(path.relative_to(root).as_posix())
        if not _HIDDEN.search(name):
            if is_archive(name) and not _is_not_data(name) and path.is_file():
                files += files_inside(allowed(path), f"{name}/", options)
            else:
                files.append(File(allowed(path), name, options))
    return files


def files_inside(archive: Path, prefix: str, options: DataOptions) -> list[File]:
    names = (name for name in archive_at(archive).names if not _HIDDEN.search(name))
    return [File(archive, prefix + name, options, inner=name) for name in names]


def data_among(found: list[File], options: DataOptions) -> tuple[dict[str, File], list[str]]:
    """The data files by name, in that order, and the names of the others."""
    visible = {file.name: file for file in sorted(found, key=lambda file: file.name)}
    if any("_delta_log" in name.split("/") for name in visible):
        raise WorkbenchError(
            f"{options.source} is a Delta table, whose files also hold rows that were changed or "
            "deleted. Save it as plain Parquet first."
        )
    # A bundle that was exported into the folder is not part of its data.
    bundles = tuple(
        name.removesuffix(MANIFEST_FILE)
        for name in visible
        if name.endswith(f"/{MANIFEST_FILE}")
        and name.removesuffix(MANIFEST_FILE) + CONFIG_FILE in visible
    )
    files = {
        name: file
        for name, file in visible.items()
        if not (_is_not_data(name) or name.startswith(bundles) or is_archive(name))
        and file.format
        and file.exists
    }
    left_out = [name for name in visible if name not in files]
    if not files:
        refuse_unread_data(left_out, options)
        raise WorkbenchError(
            f"{options.source} has no data file. If its files are of one of these formats, name "
            "it with ",
            Option("read_as"),
            f": {', '.join(INPUT_FORMATS)}.",
        )
    return files, left_out


def _is_not_data(name: str) -> bool:
    return bool(_NOT_DATA.fullmatch(name.rpartition("/")[2]) or _NOT_DATA_FOLDER.search(name))


def refuse_unread_data(left_out: list[str], options: DataOptions) -> None:
    """Raise an error if a file that looks like data would be left out."""
    for name in left_out:
        if (is_archive(name) or _UNREAD_DATA.search(name)) and not _is_not_data(name):
            raise WorkbenchError(
                f"{options.source} has {name}, which looks like data and can't be read as it is. "
                "Unpack or rename it, or leave it out with a glob."
            )


def require_one_kind(files: dict[str, File], options: DataOptions) -> None:
    """Refuse a mix of formats, which is often a copy of the data or a list of class names."""
    kinds, unpacked = dict[tuple[InputFormat | None, bool], File](), dict[str, File]()
    for name, file in files.items():
        kinds.setdefault((file.format, file.inner is None), file)
        twin = unpacked.setdefault(name.rpartition(".")[0] if file.compression else name, file)
        both = [twin, file] if twin is not file else list(kinds.values())
        if len(both) == 1:
            continue
        if all(one.inner for one in both):
            advice = "Unpack the archive, and choose with a glob."
        else:
            ending = max(both, key=lambda one: one.size).path.suffix
            advice = (
                f"Choose with a glob, such as {Path(options.source, '**', '*' + ending)}, "
                f"or read all with {Path(options.source, '*')}."
            )
        raise WorkbenchError(
            f"{options.source} has both {both[0].name} and {both[1].name}. One may be a copy, or "
            f"no data. {advice}"
        )


def _unreadable(error: OSError) -> None:
    raise WorkbenchError(f"The folder {error.filename} can't be read: {error.strerror}.")


def partitions_of(names: list[str]) -> dict[str, Row]:
    """The fields that each file gets from Hive partition folders such as label=1."""
    found = {
        name: {
            pair[1]: None if pair[2] == _NO_VALUE else unquote(pair[2])
            for pair in map(PARTITION.fullmatch, PurePosixPath(name).parent.parts)
            if pair
        }
        for name in names
        if "=" in name
    }
    texts = {
        key
        for fields in found.values()
        for key, value in fields.items()
        if value is not None and not _WHOLE_NUMBER.fullmatch(value)
    }
    return {
        name: {key: v if v is None or key in texts else int(v) for key, v in fields.items()}
        for name, fields in found.items()
    }


def load_with(fields: Row, block: Block) -> Rows:
    """Load a block and add its partition's fields. A row's own value takes precedence."""
    rows = block.load()
    if isinstance(table := rows.table, list):
        return replace(rows, table=[fields | row for row in table])
    for name, value in fields.items():
        if name not in table.column_names:
            table = table.append_column(name, pa.repeat(value, len(table)))
    return replace(rows, table=table)
