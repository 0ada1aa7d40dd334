"""The files below a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from workbench.confinement import allowed
from workbench.errors import WorkbenchError


def files_below(folder: Path) -> Iterator[Path]:
    """Linked folders too, but none twice and none that is hidden."""
    entered = [folder.resolve()]
    for parent, folders, names in os.walk(folder, onerror=_unreadable, followlinks=True):
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith((".", "lost+found")) and _leads_on(Path(parent, name), entered)
        ]
        yield from (Path(parent, name) for name in names)


def files_among(matches: list[Path]) -> list[Path]:
    """Of a glob, which may match one folder under several names."""
    found: dict[Path, Path] = {}
    for match in sorted(matches, key=lambda match: (match.is_symlink(), len(match.parts), match)):
        for file in files_below(match) if match.is_dir() else [match]:
            found.setdefault(file.parent.resolve() / file.name, file)
    return list(found.values())


def _leads_on(folder: Path, entered: list[Path]) -> bool:
    """Not a link to what is read under another name, or back up the tree."""
    if not folder.is_symlink():
        return True
    target = allowed(folder).resolve()
    if any(target.is_relative_to(other) or other.is_relative_to(target) for other in entered):
        return False
    entered.append(target)
    return True


def _unreadable(fault: OSError) -> None:
    raise WorkbenchError(f"The folder {fault.filename} can't be read: {fault.strerror}.")
