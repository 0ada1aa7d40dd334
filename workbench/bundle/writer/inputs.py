"""Identifying an export's inputs: their hashes, and whether a store has them already."""

import hashlib
import io
import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from workbench.bundle.manifest import ExportRun, FilePrefix, Manifest, sha256_of
from workbench.bundle.writer.plan import Plan
from workbench.config import Preparation
from workbench.data import Dataset
from workbench.data.blocks import MAX_RECORD_BYTES, Block, reading_errors
from workbench.data.shards import Selection, Shard
from workbench.data.sources.base import Source
from workbench.errors import Message, Option, WorkbenchError

_SMALL_SOURCE = 4 << 20  # bytes that are always read to the end, since that is quick
_BETWEEN_TEXTS = b"\xff"  # no UTF-8 text has it


class Inputs:
    """The source's files, which are hashed in the background while they are encoded.

    With a limit, a large source is not hashed, since that would read all of it.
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
                f"{changed[0]} changed during the export. Try again when the file is no longer "
                "being written."
            )
        return hashes

    def close(self) -> None:
        self._stop.set()
        self._thread.shutdown()


def identical_files(hashes: dict[str, str], source: Source) -> tuple[str, str] | None:
    """The first two files that have the same records."""
    first: dict[str, str] = {}
    for name, digest in hashes.items():
        if first.setdefault(digest, name) != name and source.has_rows(name):
            return first[digest], name
    return None


def file_prefixes_of(dataset: Dataset) -> list[FilePrefix]:
    found = []
    for name, blocks in dataset.source.each_file():
        if texts := next(_texts_by_block(dataset, blocks), None):
            # No separator follows the last text, since a log's last line may have been half
            # written. A lone text gets one, or "a" would count as a prefix of "ab".
            content = _BETWEEN_TEXTS.join(texts) + (_BETWEEN_TEXTS if len(texts) == 1 else b"")
            digest = hashlib.sha256(content).hexdigest()
            found.append(
                FilePrefix(file=name, first_size=len(texts[0]), size=len(content), sha256=digest)
            )
    return found


def repeated_input(dataset: Dataset, hashes: dict[str, str], earlier: Manifest) -> str | None:
    """Why appending the dataset would duplicate stored records, or None if it would not.

    Files are compared by how they begin, and never record by record: a text may well occur twice.
    """
    options = dataset.options
    runs = [run for run in earlier.inputs if run.options.table == options.table]
    stored = {digest for run in runs for digest in run.files.values()}
    for name, digest in hashes.items():
        if digest in stored and dataset.source.has_rows(name):
            return f"{name} is in it already, whole or in part."
    for run in runs:
        is_same_source = (run.options.source, run.options.split) == (options.source, options.split)
        if is_same_source and not (run.files or run.file_prefixes):
            return f"{options.source} is in it already, whole or in part."

    file_prefixes = [one for run in earlier.inputs for one in _stored_prefixes(run)]
    old_files = {
        digest: name for run in runs if run.version == 1 for name, digest in run.files.items()
    }
    if pair := _match_by_prefix(dataset, file_prefixes) or _match_by_hash(dataset, old_files):
        return Message(
            f"{pair[0]} starts with the records of {pair[1]}, which are in it already. "
            "Append a file of only the new records, or export everything again with ",
            Option("overwrite", True),
            ".",
        )
    if rewritten := _rewritten(dataset, runs):
        return (
            f"{rewritten} has changed since release 0.1.0 stored it, and may still hold those "
            "records. If it has only new ones, give it another name."
        )
    return None


def _rewritten(dataset: Dataset, runs: list[ExportRun]) -> str | None:
    """The name of a file that has replaced an input of version 1, and can't be compared by
    bytes."""
    here = [r for r in runs if r.version == 1 and r.options.source == dataset.options.source]
    for file in dataset.source.data_files():
        is_streamed = file.format and file.format.is_streamed
        grows_at_its_end = is_streamed and not file.is_packed and file.extension != ".json"
        if not grows_at_its_end and any(file.name in run.files for run in here):
            return file.name
    return None


def _texts_by_block(dataset: Dataset, blocks: Iterator[Block]) -> Iterator[list[bytes]]:
    """Each record's texts before preparation and filters. Errors are left for the export to
    report."""
    chosen = dataset.selection
    plain = Selection(
        dict.fromkeys(chosen.preparations, Preparation()), (), chosen.join, chosen.chat
    )
    with suppress(WorkbenchError):
        for block in blocks:
            columns = Shard(block, plain).read().texts.values()
            fields = (column.cast(pa.large_binary()).to_pylist() for column in columns)
            joined = map(_BETWEEN_TEXTS.join, zip(*fields, strict=True))
            if texts := list(filter(bytes.strip, joined)):  # blank lines may be kept or skipped
                yield texts


def _match_by_prefix(dataset: Dataset, stored: list[FilePrefix]) -> tuple[str, str] | None:
    if not stored:
        return None
    by_first_size: dict[int, list[FilePrefix]] = defaultdict(list)
    for beginning in stored:
        by_first_size[beginning.first_size].append(beginning)
    for name, blocks in dataset.source.each_file():
        content, candidates = b"", None
        for texts in _texts_by_block(dataset, blocks):
            candidates = candidates or by_first_size[len(texts[0])]
            content += _BETWEEN_TEXTS.join(texts) + _BETWEEN_TEXTS
            if all(one.size <= len(content) for one in candidates):
                break
        sizes = {one.size for one in candidates or ()}
        digests = {size: hashlib.sha256(content[:size]).hexdigest() for size in sizes}
        for one in candidates or ():
            if digests[one.size] == one.sha256:
                return name, one.file
    return None


def _stored_prefixes(run: ExportRun) -> list[FilePrefix]:
    """Version 1 stored no prefixes. They can be computed if its input is still there, unchanged."""
    if run.version > 1 or not run.files:
        return run.file_prefixes
    with suppress(WorkbenchError, OSError):
        dataset = Dataset(run.options)
        files = dataset.source.files.items()
        unchanged = {name for name, path in files if run.files.get(name) == sha256_of(path)}
        return [one for one in file_prefixes_of(dataset) if one.file in unchanged]
    return []


def _match_by_hash(dataset: Dataset, stored: dict[str, str]) -> tuple[str, str] | None:
    """Version 1 stored only each file's hash. Look for it at every line end of the new files."""
    if not stored:
        return None
    for file in dataset.source.data_files():
        if not (file.format and file.format.is_streamed):
            continue
        digest = hashlib.sha256()
        with reading_errors(file.name), file.open_bytes() as stream:
            lines = io.BufferedReader(pa.input_stream(stream))
            while line := lines.readline(MAX_RECORD_BYTES):
                text = line.rstrip(b"\r\n")
                for part in filter(None, (text, line[len(text) :])):
                    digest.update(part)
                    if text and (found := stored.get(digest.hexdigest())):
                        return file.name, found
    return None
