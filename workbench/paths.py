"""Paths: the names of our own files, the folders that a shared server may use, and atomic
writes."""

import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from uuid import uuid4

from workbench.errors import WorkbenchError

CONFIG_FILE, MANIFEST_FILE, TOKENIZER_FOLDER = "workbench.toml", "manifest.json", "tokenizer"
README_FILE = "README.md"
_VARIABLE = "WORKBENCH_FOLDERS"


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


def confine_to(folders: Iterable[Path]) -> None:
    """On a shared server, allow only paths inside these folders.

    The list is kept in the environment, so that it also binds the app's workers and jobs.
    """
    os.environ[_VARIABLE] = os.pathsep.join(str(folder.resolve()) for folder in folders)


def is_confined() -> bool:
    return _VARIABLE in os.environ


def allowed(path: str | Path) -> Path:
    """Return the path, or raise an error if it leads outside the folders that may be used."""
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
    """`allowed` for a folder that a library will open by itself. Every link in it is checked
    too."""
    folder = allowed(folder)
    if is_confined():
        for link in filter(Path.is_symlink, folder.rglob("*")):
            allowed(link)
    return folder


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """A hidden path to write a file or folder at. On success it replaces `target` in one step."""
    draft = target.with_name(f".{uuid4().hex}")
    try:
        yield draft
        for _ in range(50):  # Windows replaces no file while another process is reading it
            with suppress(PermissionError):
                draft.replace(target)
                return
            time.sleep(0.02)
        draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        else:
            draft.unlink(missing_ok=True)


def write_atomically(target: Path, content: bytes, *, sync: bool = False) -> None:
    """Readers see all of the file or none. With `sync`, so does a reader after a power cut."""
    with atomic_path(target) as draft, draft.open("xb") as file:
        file.write(content)
        if sync:
            file.flush()
            os.fsync(file.fileno())
