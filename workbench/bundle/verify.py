"""Check a bundle against its manifest, and on request against its source."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from workbench.backends import load_tokenizer
from workbench.backends.subword.huggingface.files import FILES_BESIDE
from workbench.backends.version_1 import has_special_pieces, match_special_pieces
from workbench.backends.vocabulary import Vocabulary
from workbench.bundle.manifest import ExportRun, Manifest, sha256_of, versions_of
from workbench.bundle.reader import Bundle
from workbench.bundle.writer.append import stored_columns
from workbench.bundle.writer.plan import Plan
from workbench.bundle.writer.rows import FinishedRows, RowBuilder, RowCollector
from workbench.bundle.writer.shards import ShardEncoder, pool_for
from workbench.bundle.writer.version_1 import (
    FilesOfVersion1,
    PlanOfVersion1,
    changed_readers,
    changed_rules,
)
from workbench.config import WorkerOptions
from workbench.config.data import is_path_source
from workbench.config.file import Config
from workbench.data import Dataset
from workbench.data.fields import as_stored_json
from workbench.data.sources import source_kind
from workbench.data.sources.files import Files
from workbench.errors import Option, WorkbenchError
from workbench.paths import TOKENIZER_FOLDER, absolute
from workbench.pipeline.encoded import StagedShard
from workbench.pipeline.loop import process_shards
from workbench.pipeline.workers import Pool, in_this_process
from workbench.progress import OnProgress, Progress, no_progress

_SHARD_NAME = re.compile(r"\w+-\d{5,}\.\w+")


@dataclass
class Verification:
    passed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    changed_rules: list[str] = field(default_factory=list)  # since the bundle was made

    def __bool__(self) -> bool:
        return not self.problems


def verify(
    folder: Path,
    *,
    full: bool = False,
    data: tuple[str, ...] = (),
    workers: WorkerOptions,
    on_progress: OnProgress = no_progress,
) -> Verification:
    """`data` says where the inputs are now, in order, if they have moved. It implies `full`."""
    manifest, result = Manifest.load(folder), Verification()
    checks = [_files(folder, manifest, on_progress), _probes(folder, manifest)]
    passed = [
        f"{len(manifest.files)} files have their hashes.",
        f"The tokenizer gives the same ids for {len(manifest.probes)} texts.",
    ]
    if full or data:
        checks.append(_every_record(folder, manifest, data, workers, on_progress, result))
        is_old = any(run.version == 1 for run in manifest.inputs)
        rules = ", by the rules that they were made with" if is_old else ""
        passed.append(f"All {manifest.records:,} records encode to what is stored{rules}.")
    for check, sentence in zip(checks, passed, strict=True):
        try:
            result.problems += check
        except WorkbenchError as error:
            result.problems.append(error.message)
        if result.problems:
            break
        result.passed.append(sentence)
    return result


def _files(folder: Path, manifest: Manifest, on_progress: OnProgress) -> Iterator[str]:
    for number, (name, digest) in enumerate(manifest.files.items()):
        on_progress(Progress("Hashing", share=number / len(manifest.files)))
        if not (folder / name).is_file():
            yield f"{name} is missing."
        elif sha256_of(folder / name) != digest:
            yield f"{name} was changed or damaged after it was written."
    like_data = tuple(f"{split}-" for split in manifest.splits)
    for path in sorted(folder.iterdir()):  # a pattern such as train-*.parquet would pick it up
        is_like_data = path.name.startswith(like_data) or _SHARD_NAME.fullmatch(path.name)
        if is_like_data and path.name not in manifest.files:
            yield f"{path.name} is named like the bundle's data, and is not part of it."
    for name in (f"{TOKENIZER_FOLDER}/{beside}" for beside in FILES_BESIDE):
        if name not in manifest.files and (folder / name).exists():
            yield f"{name} would change the tokenizer, and is not part of the bundle."


def _probes(folder: Path, manifest: Manifest) -> Iterator[str]:
    tokenizer = load_tokenizer(folder.resolve())
    if manifest.version == 1 and has_special_pieces(tokenizer):
        match_special_pieces(tokenizer)
    if tokenizer.vocab_size != manifest.tokenizer.vocab_size:
        yield f"The tokenizer has {tokenizer.vocab_size:,} ids, not as many as the manifest says."
    now = versions_of(tokenizer.libraries)
    drift = [
        f"{name} {manifest.versions.get(name)} is now {v}"
        for name, v in now.items()
        if manifest.versions.get(name) != v
    ]
    for probe in manifest.probes:
        tokens = tokenizer.encode(probe.text).columns()
        if (tokens["id"], tokens["end"]) != (probe.ids, probe.ends):
            yield (
                f"The tokenizer now gives other tokens for {probe.text[:30]!r}. {'; '.join(drift)}"
            ).strip()


def _every_record(
    folder: Path,
    manifest: Manifest,
    data: tuple[str, ...],
    workers: WorkerOptions,
    on_progress: OnProgress,
    result: Verification,
) -> Iterator[str]:
    stored = {split: _Stored(Bundle(folder, split)) for split in manifest.splits}
    for number, run in enumerate(manifest.inputs):
        dataset = _dataset(run, data[number] if number < len(data) else None)
        hashes = map(sha256_of, dataset.source.files.values())
        if run.files and list(hashes) != list(run.files.values()):
            yield f"{dataset.options.source} is not the input that the bundle was made from."
            return
        problem = None
        try:
            plan = _plan(folder, run, dataset)
            if run.version == 1:
                rules = dict.fromkeys([*result.changed_rules, *changed_rules(plan)])
                result.changed_rules = list(rules)
            problem = _first_problem(plan, run, manifest, stored, workers, on_progress)
        except WorkbenchError as error:
            problem = error.message
        if problem:
            if run.version == 1:
                result.changed_rules += changed_readers(dataset)
            yield problem
            return
    for split, rest in stored.items():
        if rest.position != manifest.splits[split].rows:
            yield f"{split} has rows beyond the {rest.position:,} that the input gives."


def _first_problem(
    plan: Plan,
    run: ExportRun,
    manifest: Manifest,
    stored: "dict[str, _Stored]",
    workers: WorkerOptions,
    on_progress: OnProgress,
) -> str | None:
    facts = manifest.tokenizer
    if list(map(list, plan.added_ids)) != [facts.before, facts.after]:
        return "The manifest names other special tokens than the records have."
    if run.version == 1 and has_special_pieces(plan.tokenizer):
        match_special_pieces(plan.tokenizer)
        workers = WorkerOptions(workers=1)  # another process would load it by today's rule
    with pool_for(plan, workers) as pool:
        return _first_wrong_row(_rows_again(plan, run, manifest, pool, on_progress), stored)


def _rows_again(
    plan: Plan, run: ExportRun, manifest: Manifest, pool: Pool, on_progress: OnProgress
) -> Iterator[tuple[str, FinishedRows]]:
    work = replace(ShardEncoder.for_plan(plan, plan.entry, None), asks_about_special_tokens=False)
    results = process_shards(plan.dataset, work, plan.other_fields, pool, "Encoding", on_progress)
    staged = (StagedShard(result.place, run.first_record + first) for first, result in results)
    builder = RowBuilder(plan, stored_columns(plan, manifest), manifest.layout)
    finished = work.encoder.finish_all(builder, staged, work.wanted, in_this_process())
    return RowCollector(builder).rows(finished)


def _first_wrong_row(
    expected: Iterator[tuple[str, FinishedRows]], stored: "dict[str, _Stored]"
) -> str | None:
    for split, rows in expected:
        if split not in stored:
            return f"The input has records in {split}, and the bundle has no such split."
        if (row := stored[split].first_difference(rows.serialized)) is not None:
            return f"Row {row:,} of {split} is not what its record encodes to."
    return None


def _dataset(run: ExportRun, source: str | None) -> Dataset:
    options = run.options
    if source:
        options = options.replace(source=absolute(source) if is_path_source(source) else source)
    try:
        if run.version > 1:
            return Dataset(options)
        is_files = source_kind(options.source) is Files
        dataset = Dataset(options, FilesOfVersion1(options, run.files) if is_files else None)
        dataset.source.limits_each_split = False
        return dataset
    except WorkbenchError as error:
        raise WorkbenchError(
            error.message, " If the input has moved, give its new place with ", Option("data"), "."
        ) from error


def _plan(folder: Path, run: ExportRun, dataset: Dataset) -> Plan:
    config = Config.load(folder)
    entry = config.tokenizers[0].accelerated(False)
    export = config.export.replace(split_by=run.split_by) if run.version > 1 else config.export
    config = config.replace(data=dataset.options, tokenizers=[entry], export=export)
    plan = (Plan if run.version > 1 else PlanOfVersion1)(config, dataset=dataset)
    if fitted := plan.tokenizer.vocabulary:  # as it was before later appends
        plan.tokenizer.vocabulary = Vocabulary(fitted.words[: run.vocab_size], fitted.unknown_id)
    return plan


class _Stored:
    """A split's stored rows, compared batch by batch with the rows that are encoded again."""

    def __init__(self, bundle: Bundle) -> None:
        self._batches, self._waiting = bundle.record_batches(), bundle.schema.empty_table()
        # A Doc's text is made from its tokens, so it lacks whatever the options drop.
        self._columns = [
            n for n in bundle.schema.names if (bundle.manifest.format, n) != ("docbin", "text")
        ]
        self._is_sqlite = bundle.manifest.format == "sqlite"
        self.position = 0

    def first_difference(self, rows: pa.RecordBatch) -> int | None:
        while len(self._waiting) < len(rows) and (batch := next(self._batches, None)) is not None:
            self._waiting = pa.concat_tables([self._waiting, pa.table(batch)])
        stored, self._waiting = self._waiting.slice(0, len(rows)), self._waiting.slice(len(rows))
        stored, expected = stored.select(self._columns), pa.table(rows).select(self._columns)
        if self._is_sqlite:
            expected = pa.table(list(map(_as_in_sqlite, expected.columns)), expected.schema)
        start, self.position = self.position, self.position + len(rows)
        if stored.equals(expected):
            return None
        # As JSON, since NaN differs from itself.
        pairs = zip_longest(
            *(map(as_stored_json, table.to_pylist()) for table in (stored, expected))
        )
        return next((start + n for n, (one, other) in enumerate(pairs) if one != other), None)


def _as_in_sqlite(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Among its numbers, SQLite stores NaN as NULL and -0.0 as 0.0."""
    if column.type != pa.float64():
        return column
    return pc.if_else(pc.is_nan(column), None, pc.add(column, 0.0))
