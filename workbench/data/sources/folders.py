"""The files below a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from workbench.confinement import allowed
from workbench.errors import WorkbenchError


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


def _unreadable(fault: OSError) -> None:
    raise WorkbenchError(f"The folder {fault.filename} can't be read: {fault.strerror}.")
