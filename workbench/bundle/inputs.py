"""The hashes of an export's input files."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workbench.bundle.plan import Plan
from workbench.data.sources.base import Source
from workbench.errors import WorkbenchError

_SMALL_SOURCE = 4 << 20  # bytes: reading all of it takes no time that anyone notices


class Inputs:
    """The source's files, hashed in the background while they are encoded.

    A limit is there to spare the reading of a large source, so that is not hashed either.
    """

    def __init__(self, plan: Plan, target: Path, is_reviewed: bool) -> None:
        self._files = plan.dataset.source.files
        resolved = map(Path.resolve, self._files.values()) if target.exists() else ()
        if inside := [path for path in resolved if path.is_relative_to(target)]:
            raise WorkbenchError(
                f"The input {inside[0]} is inside the output. Name another folder."
            )
        self._stats = self._stat()
        self.sizes = {name: size for name, (size, _) in self._stats.items()}
        self.is_small = bool(self._files) and sum(self.sizes.values()) <= _SMALL_SOURCE
        is_hashed = self.is_small or is_reviewed or not plan.config.data.limit
        hashed = self._files if is_hashed else {}
        self._stop, self._thread = threading.Event(), ThreadPoolExecutor(1)
        self._hashes = self._thread.submit(
            lambda: {n: self._hash(p, self.sizes[n]) for n, p in hashed.items()}
        )

    def _stat(self) -> dict[str, tuple[int, int]]:
        return {n: ((s := p.stat()).st_size, s.st_mtime_ns) for n, p in self._files.items()}

    def _hash(self, path: Path, size: int) -> str:
        digest, step = hashlib.sha256(), min(size + 1, 1 << 22)
        with path.open("rb", buffering=0) as file:
            while not self._stop.is_set() and (block := file.read(step)):
                digest.update(block)
        return digest.hexdigest()

    def hashes(self) -> dict[str, str]:
        hashes = self._hashes.result()
        if changed := [name for name, stat in self._stat().items() if stat != self._stats[name]]:
            raise WorkbenchError(
                f"{changed[0]} changed during the export. Run it again when it is at rest."
            )
        return hashes

    def close(self) -> None:
        self._stop.set()
        self._thread.shutdown()


def twins_among(hashes: dict[str, str], source: Source) -> tuple[str, str] | None:
    """The first two files that have the same records."""
    first: dict[str, str] = {}
    for name, digest in hashes.items():
        if first.setdefault(digest, name) != name and source.has_rows(name):
            return first[digest], name
    return None
