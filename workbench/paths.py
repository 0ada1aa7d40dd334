"""The names of our own files, and paths as a config holds them."""

import os
import re
from itertools import count
from pathlib import Path

from workbench.errors import WorkbenchError

CONFIG_FILE, MANIFEST_FILE, TOKENIZER_FOLDER = "workbench.toml", "manifest.json", "tokenizer"
README_FILE = "README.md"


def is_bundle(folder: Path) -> bool:
    return (folder / MANIFEST_FILE).is_file() and (folder / CONFIG_FILE).is_file()


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))  # links stay as they were named


def relative_if_inside(path: str, folder: Path) -> str:
    full = Path(absolute(path))
    if not full.is_relative_to(folder):
        return str(full)
    return f"./{full.relative_to(folder).as_posix()}"  # "./words" is a path, "words" a tokenizer


def checked_name(name: str, of_what: str) -> str:
    """A name that is safe for a folder in the workspace."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise WorkbenchError(
            f'"{name}" can\'t name {of_what}. Use letters, digits, "-", "_" and ".".'
        )
    return name


def free_name(folder: Path, about: str) -> str:
    stem = re.sub(r"\W+", "-", about).strip("-").lower()[:60] or "untitled"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not (folder / name).exists())


def as_text(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
