"""Names for what the app makes in the workspace."""

import re
from itertools import count
from pathlib import Path

from workbench.errors import WorkbenchError


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise WorkbenchError(
            f'"{name}" can\'t name a folder. Use letters, digits, "-", "_" and ".".'
        )
    return name


def free_name(folder: Path, about: str) -> str:
    stem = re.sub(r"\W+", "-", about).strip("-").lower()[:60] or "untitled"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not (folder / name).exists())
