"""Whether an input is in a store already: as it is, repacked, or as it was before it grew.

Files are compared by how they begin, and never record by record: a text may well occur twice.
"""

import hashlib
import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa

from workbench.bundle.manifest import Beginning, Input, Manifest, sha256_of
from workbench.data import Dataset, Preparation
from workbench.data.blocks import MAX_RECORD_BYTES, Block
from workbench.data.selection import Selection, Shard
from workbench.data.sources.files import Files
from workbench.errors import WorkbenchError, library_faults

_BETWEEN_TEXTS = b"\xff"  # no UTF-8 text has it


def beginnings_of(dataset: Dataset) -> list[Beginning]:
    found = []
    for name, blocks in dataset.source.each_file():
        if texts := next(_texts_by_block(dataset, blocks), None):
            # A log's last line may have been half written, so that text may go on. A lone one
            # must be whole, or "a" would begin "ab".
            content = _BETWEEN_TEXTS.join(texts) + (_BETWEEN_TEXTS if len(texts) == 1 else b"")
            digest = hashlib.sha256(content).hexdigest()
            found.append(
                Beginning(file=name, first_size=len(texts[0]), size=len(content), sha256=digest)
            )
    return found


def repeated_input(dataset: Dataset, hashes: dict[str, str], earlier: Manifest) -> str | None:
    """A sentence on the first of the dataset's files that would double records of the store."""
    options = dataset.options
    runs = [run for run in earlier.inputs if run.options.table == options.table]
    stored = {digest for run in runs for digest in run.files.values()}
    for name, digest in hashes.items():
        if digest in stored and dataset.source.has_rows(name):
            return f"{name} is in it already, whole or in part."
    for run in runs:
        is_same_source = (run.options.source, run.options.split) == (options.source, options.split)
        if is_same_source and not (run.files or run.beginnings):
            return f"{options.source} is in it already, whole or in part."

    beginnings = [one for run in earlier.inputs for one in _stored_beginnings(run)]
    old_files = {
        digest: name for run in runs if run.version == 1 for name, digest in run.files.items()
    }
    if pair := _by_beginning(dataset, beginnings) or _by_bytes(dataset, old_files):
        return (
            f"{pair[0]} starts with the records of {pair[1]}, which are in it already. Append a "
            "file of only the new records, or export everything again with --overwrite."
        )
    if rewritten := _rewritten(dataset, runs):
        return (
            f"{rewritten} has changed since release 0.1.0 stored it, and may still hold those "
            "records. If it has only new ones, give it another name."
        )
    return None


def _rewritten(dataset: Dataset, runs: list[Input]) -> str | None:
    """A file in the place of one from version 1, of a kind that does not grow at its end."""
    source = dataset.source
    here = [r for r in runs if r.version == 1 and r.options.source == dataset.options.source]
    for file in source.data_files() if isinstance(source, Files) else ():
        is_streamed = file.format and file.format.is_streamed
        grows_at_its_end = is_streamed and not file.is_packed and file.extension != ".json"
        if not grows_at_its_end and any(file.name in run.files for run in here):
            return file.name
    return None


def _texts_by_block(dataset: Dataset, blocks: Iterator[Block]) -> Iterator[list[bytes]]:
    """Each record's texts before preparation and filters. A fault is for the export to name."""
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


def _by_beginning(dataset: Dataset, stored: list[Beginning]) -> tuple[str, str] | None:
    by_first_size: dict[int, list[Beginning]] = defaultdict(list)
    for beginning in stored:
        by_first_size[beginning.first_size].append(beginning)
    for name, blocks in dataset.source.each_file() if stored else ():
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


def _stored_beginnings(run: Input) -> list[Beginning]:
    """Version 1 kept none. They can be made where its input still lies unchanged."""
    if run.version > 1 or not run.files:
        return run.beginnings
    with suppress(WorkbenchError, OSError):
        dataset = Dataset(run.options)
        files = dataset.source.files.items()
        unchanged = {name for name, path in files if run.files.get(name) == sha256_of(path)}
        return [one for one in beginnings_of(dataset) if one.file in unchanged]
    return []


def _by_bytes(dataset: Dataset, stored: dict[str, str]) -> tuple[str, str] | None:
    """Of version 1 there is only each file's hash, so that is looked for at every line end."""
    source = dataset.source
    for file in source.data_files() if stored and isinstance(source, Files) else ():
        if not (file.format and file.format.is_streamed):
            continue
        digest = hashlib.sha256()
        with library_faults(f"{file.name} can't be read"), file.open_bytes() as stream:
            lines = io.BufferedReader(pa.input_stream(stream))
            while line := lines.readline(MAX_RECORD_BYTES):
                text = line.rstrip(b"\r\n")
                for part in filter(None, (text, line[len(text) :])):
                    digest.update(part)
                    if text and (found := stored.get(digest.hexdigest())):
                        return file.name, found
    return None
