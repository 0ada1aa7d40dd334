"""A hidden folder beside the bundle holds all unfinished work. One rename makes it the bundle."""

import filecmp
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from workbench.bundle.manifest import Manifest
from workbench.errors import Option, WorkbenchError
from workbench.paths import MANIFEST_FILE, TOKENIZER_FOLDER, write_atomically

_WORTH_KEEPING = 4  # staged shards; after an error with fewer, the folder is removed


class WorkDir:
    def __init__(self, target: Path) -> None:
        self.target = target
        self.folder = target.with_name(f".{target.name}.partial")
        self.shards, self.draft = self.folder / "shards", self.folder / "draft"
        self._replaced, self._deleted = self.folder / "replaced", self.folder / "deleted"
        self._resumes = True  # until `begin` finds that all staged work is this run's own

    @contextmanager
    def locked(self) -> Iterator[None]:
        with _only_writer(self.target):
            self._settle_a_replacement()
            try:
                yield
            except WorkbenchError:
                if len(list(self.shards.glob("*"))) < _WORTH_KEEPING and not self._resumes:
                    self.discard()
                raise
            finally:
                shutil.rmtree(self.draft, ignore_errors=True)

    def begin(self, identity: dict[str, Any], restart: bool) -> list[str]:
        """Resume earlier work if it has the same identity, or else start over. Returns notices."""
        note, notices = self.folder / "export.json", []
        identity = json.loads(json.dumps(identity))
        earlier = json.loads(note.read_bytes()) if note.is_file() else identity
        if changed := [part for part in identity if earlier.get(part) != identity[part]]:
            what = f"The {changed[0]} changed"
            if not restart:
                raise self.refusal(what)
            notices.append(f"{what} since an unfinished export here, so this one starts over.")
        if changed or not note.is_file():
            self.discard()
            self._resumes = False
            self.folder.mkdir(exist_ok=True)
            write_atomically(note, json.dumps(identity).encode())
        shutil.rmtree(self.draft, ignore_errors=True)
        self.shards.mkdir(exist_ok=True)
        self.draft.mkdir()
        return notices

    def clear_data(self) -> None:
        """Remove the draft's data files, so that they can be written again. Its tokenizer stays."""
        for path in self.draft.iterdir():
            if path.is_file():
                path.unlink()

    def refusal(self, what: str) -> WorkbenchError:
        return WorkbenchError(
            f"{what} since the unfinished export to {self.target}, and the two can't be mixed. "
            "Undo the change to resume it, or start over with ",
            Option("restart", True),
            ".",
        )

    def discard(self) -> None:
        if not self._replaced.exists():
            shutil.rmtree(self.folder, ignore_errors=True)

    def publish(self) -> None:
        for path in self.draft.rglob("*"):
            if path.is_file():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
        if self.target.exists():
            if taken := [name for name in _others(self.target) if self._would_lose(name)]:
                raise WorkbenchError(
                    f"{self.target / taken[0]} is not part of the old bundle, and the new one "
                    "would replace it. Move it away and run the command again."
                )
            self.target.rename(self._replaced)
        try:
            self.draft.rename(self.target)
        finally:
            self._settle_a_replacement()
        self.discard()

    def _would_lose(self, name: Path) -> bool:
        new, old = self.draft / name, self.target / name
        return new.exists() and not (new.is_file() and filecmp.cmp(new, old, shallow=False))

    def _settle_a_replacement(self) -> None:
        """Finish or undo a replacement.

        If the new bundle is missing, restore the old one. Otherwise, move the user's own files
        over.
        """
        shutil.rmtree(self._deleted, ignore_errors=True)  # what a kill during its removal left
        if not self._replaced.exists():
            return
        if not self.target.exists():
            self._replaced.rename(self.target)
            return
        for name in _others(self._replaced):
            (self.target / name).parent.mkdir(parents=True, exist_ok=True)
            (self._replaced / name).replace(self.target / name)
        shutil.rmtree(self._replaced.rename(self._deleted))


def _others(bundle: Path) -> list[Path]:
    """The files that the user has added to a bundle's folder, as relative paths."""
    if not (bundle / MANIFEST_FILE).is_file():
        return [path.relative_to(bundle) for path in bundle.iterdir()]
    bundle_files = {Path(name) for name in (*Manifest.load(bundle).files, MANIFEST_FILE)}
    folders = {
        Path(TOKENIZER_FOLDER),
        *(folder for path in bundle_files for folder in path.parents),
    }
    inside = (path.relative_to(bundle) for f in folders for path in (bundle / f).glob("*"))
    return sorted(path for path in inside if path not in bundle_files | folders)


@contextmanager
def _only_writer(target: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    busy = WorkbenchError(f"Another export is writing to {target}. Wait for it to end.")
    path = target.with_name(f".{target.name}.lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("a") as witness, FileLock(path, timeout=0):
            # The export before may have removed this file between our opening and locking it.
            if not (path.exists() and os.path.samestat(os.fstat(witness.fileno()), path.stat())):
                raise busy
            try:
                yield
            finally:
                with suppress(OSError):  # Windows keeps a file that is open
                    path.unlink()
    except Timeout:
        raise busy from None
