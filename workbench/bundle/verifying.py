"""Check a bundle against its manifest, and on request against its source."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import pyarrow as pa

from workbench.backends import WordTokenizer, load_tokenizer
from workbench.backends.huggingface_files import FILES_BESIDE
from workbench.backends.vocabulary import Vocabulary
from workbench.bundle.appending import kept_fields
from workbench.bundle.assembly import Assembly
from workbench.bundle.encoding import encode_all, encoder_for
from workbench.bundle.manifest import Input, Manifest, sha256_of, versions_of
from workbench.bundle.plan import Plan
from workbench.bundle.reading import Bundle
from workbench.config import Config
from workbench.data.fields import as_json
from workbench.errors import WorkbenchError
from workbench.execution import Workers
from workbench.paths import TOKENIZER_FOLDER
from workbench.progress import OnProgress, Progress, quietly

_SHARD_NAME = re.compile(r"\w+-\d{5,}\.\w+")


@dataclass
class Verification:
    passed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return not self.problems


def verify(
    folder: Path,
    *,
    full: bool = False,
    data: tuple[str, ...] = (),
    workers: Workers = Workers(),  # noqa: B008 (it is frozen)
    on_progress: OnProgress = quietly,
) -> Verification:
    """`data` says where the inputs are now, in their order, if they have moved."""
    manifest, result = Manifest.load(folder), Verification()
    checks = [_files(folder, manifest, on_progress), _probes(folder, manifest)]
    passed = [
        f"{len(manifest.files)} files have their hashes.",
        f"The tokenizer gives the same ids for {len(manifest.probes)} texts.",
    ]
    if full:
        checks.append(_every_record(folder, manifest, data, workers, on_progress))
        passed.append(f"All {manifest.records:,} records encode to what is stored.")
    for check, sentence in zip(checks, passed, strict=True):
        try:
            result.problems += check
        except WorkbenchError as fault:
            result.problems.append(str(fault))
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
    workers: Workers,
    on_progress: OnProgress,
) -> Iterator[str]:
    stored = {split: _Stored(Bundle(folder, split)) for split in manifest.splits}
    for number, run in enumerate(manifest.inputs):
        plan = _plan(folder, run, data[number] if number < len(data) else None)
        hashes = list(map(sha256_of, plan.dataset.source.files.values()))
        if hashes != list(run.files.values()):
            yield f"{plan.config.data.source} is not the input that the bundle was made from."
            return
        facts = manifest.tokenizer
        if list(map(list, plan.markers)) != [facts.before, facts.after]:
            yield "The manifest names other special tokens than the records have."
        assembly = Assembly(plan, kept_fields(manifest), layout=manifest.layout)
        encoder = encoder_for(plan, plan.entry, None)
        shards = encode_all(plan, encoder, workers, on_progress, run.first_record)
        for split, rows in assembly.rows(shards):
            if (row := stored[split].first_difference(rows)) is not None:
                yield f"Row {row:,} of {split} is not what its record encodes to."
                return
    for split, rest in stored.items():
        if rest.position != manifest.splits[split].rows:
            yield f"{split} has rows beyond the {rest.position:,} that the input gives."


def _plan(folder: Path, run: Input, source: str | None) -> Plan:
    config = Config.load(folder)
    entry = config.tokenizers[0].accelerated(False)
    data = {**run.data, "source": source or run.data["source"]}
    try:
        plan = Plan(config.but(data=data, tokenizers=[entry]))
    except WorkbenchError as fault:
        raise WorkbenchError(
            f"{fault} If the input has moved, give its place with --data."
        ) from fault
    if isinstance(tokenizer := plan.tokenizer, WordTokenizer):  # as it was before later appends
        words = tokenizer.fitted.words[: run.vocab_size]
        tokenizer.vocabulary = Vocabulary(words, tokenizer.fitted.unknown_id)
    return plan


class _Stored:
    """A split's rows, taken in the sizes in which they are encoded again."""

    def __init__(self, bundle: Bundle) -> None:
        self._batches, self._waiting = bundle.record_batches(), bundle.schema.empty_table()
        # A Doc's text is made from its tokens, so it lacks whatever the options drop.
        self._columns = [
            n for n in bundle.schema.names if (bundle.manifest.format, n) != ("docbin", "text")
        ]
        self.position = 0

    def first_difference(self, rows: pa.RecordBatch) -> int | None:
        while len(self._waiting) < len(rows) and (batch := next(self._batches, None)) is not None:
            self._waiting = pa.concat_tables([self._waiting, pa.table(batch)])
        stored, self._waiting = self._waiting.slice(0, len(rows)), self._waiting.slice(len(rows))
        stored, expected = stored.select(self._columns), pa.table(rows).select(self._columns)
        start, self.position = self.position, self.position + len(rows)
        if stored.equals(expected):
            return None
        # As JSON, since NaN differs from itself.
        pairs = zip_longest(map(as_json, stored.to_pylist()), map(as_json, expected.to_pylist()))
        return next((start + n for n, (one, other) in enumerate(pairs) if one != other), None)
