"""The data files of a folder or a glob."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.confinement import allowed
from workbench.data.options import DataOptions
from workbench.data.readers import FORMATS, Format
from workbench.data.readers.file import File
from workbench.errors import WorkbenchError
from workbench.paths import MANIFEST_FILE, as_text, is_bundle

_NOT_DATA = re.compile(
    r"(?i)(readme|licen[cs]e|notice)(\.\w+)?|(dataset_(infos?|dict)|state)\.json|[_~].*"
    r"|cache-[0-9a-f]{16}.*\.arrow"  # what `datasets` leaves beside a saved dataset
)
_NOT_DATA_FOLDER = re.compile(r"(^|/)_[^/=]*/")  # such as Spark's _temporary


def files_below(folder: Path) -> Iterator[Path]:
    """Linked folders too, but none twice and none that is hidden."""
    root, seen = folder.resolve(), set[Path]()

    def leads_on(inner: Path) -> bool:
        """Not to what is read under another name, or back up the tree."""
        real = allowed(inner).resolve()
        is_near = real.is_relative_to(root) or root.is_relative_to(real)
        is_new = real not in seen and not (is_near and inner.is_symlink())
        seen.update([real] * is_new)
        return is_new

    for parent, folders, names in os.walk(folder, onerror=_unreadable, followlinks=True):
        visible = (name for name in sorted(folders) if not name.startswith((".", "lost+found")))
        folders[:] = [name for name in visible if leads_on(Path(parent, name))]
        yield from (Path(parent, name) for name in names)


def files_among(matches: list[Path]) -> list[Path]:
    """Of a glob, which may match one folder under several names."""
    found: dict[Path, Path] = {}
    for match in sorted(matches, key=lambda match: (match.is_symlink(), len(match.parts), match)):
        for file in files_below(match) if match.is_dir() else [match]:
            found.setdefault(file.parent.resolve() / file.name, file)
    return list(found.values())


def data_among(
    paths: Iterable[Path], root: Path, options: DataOptions
) -> tuple[dict[str, Path], list[str]]:
    """The data files by their names from `root`, and the names of the others."""
    named = sorted((as_text(path.relative_to(root).as_posix()), path) for path in paths)
    visible = {name: allowed(path) for name, path in named if not re.search(r"(^|/)\.[^./]", name)}
    if any("_delta_log" in name.split("/") for name in visible):
        raise WorkbenchError(
            f"{options.source} is a Delta table, whose files also hold rows that were changed or "
            "deleted. Save it as plain Parquet first."
        )
    # A bundle that was exported into the folder is not part of its data.
    bundles = tuple(
        name.removesuffix(MANIFEST_FILE)
        for name, path in visible.items()
        if name.endswith(f"/{MANIFEST_FILE}") and is_bundle(path.parent)
    )
    files = {
        name: path
        for name, path in visible.items()
        if not (_NOT_DATA.fullmatch(path.name) or _NOT_DATA_FOLDER.search(name))
        and not name.startswith(bundles)
        and File(path, name, options).format
        and path.is_file()
    }
    if not files:
        raise WorkbenchError(
            f"{options.source} has no data file. If its files are of one of these formats, name "
            f"it with --read-as: {', '.join(FORMATS)}."
        )
    return files, [name for name in visible if name not in files]


def require_one_kind(files: dict[str, Path], options: DataOptions) -> None:
    """Beside a folder's data often lie its copy in another form, or a list of its classes."""
    kinds, unpacked = dict[Format | None, str](), dict[str, str]()
    for name, path in files.items():
        file = File(path, name, options)
        kinds.setdefault(file.format, name)
        twin = unpacked.setdefault(
            name.removesuffix(path.suffix) if file.compression else name, name
        )
        both = [twin, name] if twin != name else list(kinds.values())
        if len(both) > 1:
            larger = max((files[one] for one in both), key=lambda path: path.stat().st_size)
            raise WorkbenchError(
                f"{options.source} has both {' and '.join(both)}. One may be a copy, or no data. "
                f"Choose with a glob, such as {Path(options.source, '**', '*' + larger.suffix)}, "
                f"or read all with {Path(options.source, '*')}."
            )


def _unreadable(fault: OSError) -> None:
    raise WorkbenchError(f"The folder {fault.filename} can't be read: {fault.strerror}.")
