"""On a shared server, every path that a user names must lie in the folders that the operator names.

The list is in the environment, so the app's workers and jobs are held to it as well.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from workbench.errors import WorkbenchError

_VARIABLE = "WORKBENCH_FOLDERS"


def confine_to(folders: Iterable[Path]) -> None:
    os.environ[_VARIABLE] = os.pathsep.join(str(folder.resolve()) for folder in folders)


def is_confined() -> bool:
    return _VARIABLE in os.environ


def allowed(path: str | Path) -> Path:
    """The path, if it leads to a permitted place once links and `..` are followed."""
    if "\0" in str(path):
        raise WorkbenchError("A path can't hold the character U+0000.")
    path = Path(os.path.expanduser(path))
    if is_confined():
        real = Path(os.path.realpath(path))
        if not any(map(real.is_relative_to, os.environ[_VARIABLE].split(os.pathsep))):
            raise WorkbenchError(
                f"{path} is outside the folders that this server may use. Its operator can add "
                "one with --allow-folder."
            )
    return path


def allowed_folder(folder: str | Path) -> Path:
    """A folder whose files a library will open by itself: none may lead outside."""
    folder = allowed(folder)
    for path in folder.rglob("*") if is_confined() else ():
        if path.is_symlink():
            allowed(path)
    return folder
