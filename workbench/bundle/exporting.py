"""The export, from a config to a published bundle."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import tee
from pathlib import Path
from typing import Any

from workbench.backends import WordTokenizer
from workbench.backends.accelerator import EngineError
from workbench.bundle import appending
from workbench.bundle.assembly import Assembly
from workbench.bundle.describing import Inputs, twins_among, write_descriptions
from workbench.bundle.encoder import InputChangedError
from workbench.bundle.encoding import encode_all, encoder_for
from workbench.bundle.forecast import forecast
from workbench.bundle.kept import Kept
from workbench.bundle.manifest import Manifest, Size, versions_of
from workbench.bundle.plan import Plan
from workbench.bundle.reading import Bundle
from workbench.bundle.splits import TRAIN, count_train_words
from workbench.bundle.staged import Staged
from workbench.bundle.staging import Staging
from workbench.config import Config
from workbench.confinement import allowed
from workbench.errors import UsageError, WorkbenchError
from workbench.execution import Workers
from workbench.formats import Format
from workbench.paths import CONFIG_FILE, MANIFEST_FILE, TOKENIZER_FOLDER
from workbench.progress import OnProgress, Progress, counted, quietly


@dataclass
class Export:
    config: Config
    target: Path
    overwrite: bool = False
    append: bool = False
    restart: bool = False
    workers: Workers = field(default_factory=Workers)
    on_progress: OnProgress = quietly
    on_notice: Callable[[str], None] = lambda notice: None
    review: dict[str, Any] | None = None

    def run(self) -> Bundle:
        if self.overwrite and self.append:
            raise UsageError("Give --append or --overwrite, not both.")
        staging = Staging(allowed(self.target).resolve())
        try:
            with staging.locked():
                earlier = self._what_is_there(staging.target)
                try:
                    self._build(staging, earlier)
                except InputChangedError as changed:
                    if not (self.restart or self.overwrite):
                        raise staging.refusal(str(changed)) from None
                    self.on_notice(f"{changed} since an unfinished export here. Starting over.")
                    staging.discard()
                    self._build(staging, earlier)
                except EngineError as mismatch:
                    self.on_notice(f"{mismatch} All records are encoded again.")
                    entries = [entry.accelerated(False) for entry in self.config.tokenizers]
                    self.config = self.config.but(tokenizers=entries)
                    staging.discard()
                    self._build(staging, earlier, [str(mismatch)])
                staging.publish()
        except (OSError, sqlite3.OperationalError) as fault:
            raise WorkbenchError(
                f"{self.target} can't be written: {getattr(fault, 'strerror', None) or fault}. "
                "No bundle was changed. Once that is mended, the same command resumes."
            ) from fault
        return Bundle(staging.target)

    def _what_is_there(self, target: Path) -> Manifest | None:
        """The bundle to append to, if any."""
        if target.is_mount() or target == Path.cwd():
            raise WorkbenchError(f"{target} itself can't be replaced. Name a folder inside it.")
        if not target.exists() or (target.is_dir() and not any(target.iterdir())):
            return None
        if not (target / MANIFEST_FILE).is_file():
            raise WorkbenchError(
                f"{self.target} exists and is not a bundle, so it is left alone. Name a new folder."
            )
        if not (self.overwrite or self.append):
            raise WorkbenchError(
                f"{self.target} already holds a bundle. Replace it with --overwrite, or name a "
                "new folder."
            )
        manifest = Manifest.load(target)
        if self.overwrite and len(manifest.inputs) > 1:
            self.on_notice(f"All {len(manifest.inputs)} sources in {self.target} are replaced.")
        return manifest if self.append else None

    def _build(
        self, staging: Staging, earlier: Manifest | None, notices: Sequence[str] = ()
    ) -> None:
        config = self.config
        if earlier:
            config = appending.continuing(config, earlier)
        plan = Plan(config)
        plan.notices += notices
        if self.append and not plan.format.can_append:
            why = f"A {plan.options.format} bundle can't be appended to"
            why = why if earlier else f"There is no store at {self.target} to append to"
            raise UsageError(f"{why}. Make one with --format sqlite.")
        with closing(Inputs(plan, staging.target)) as inputs:
            if earlier:
                appending.check(plan, inputs, earlier, staging.target)
                if left := [name for name in plan.dataset.label_fields if name not in plan.kept]:
                    self.on_notice(f"The store does not carry {left[0]}, so it is left out.")
            elif lender := plan.lending_bundle:
                self.on_notice(
                    f"Only the tokenizer is taken from {lender}, not its preparation or special "
                    f"tokens. For those too, give --config {lender / CONFIG_FILE}."
                )
            self._announce(plan)
            identity = {
                "config": [
                    plan.config.data.chosen(),
                    plan.options.chosen(),
                    self.append,
                    plan.entry.options.get("chat_date"),
                ],
                "tokenizer": plan.tokenizer.fingerprint,
                "input": inputs.sizes,
                "library versions": versions_of(plan.tokenizer.libraries),
            }
            for notice in staging.begin(identity, self.restart or self.overwrite):
                self.on_notice(notice)
            self._encode_and_write(plan, inputs, staging, earlier)

    def _announce(self, plan: Plan) -> None:
        expected = forecast(plan, measure_size=False)
        for notice in plan.dataset.choices():
            self.on_notice(notice)
        for where, markers in zip(("before", "after"), expected.markers, strict=True):
            if markers:
                self.on_notice(f"Adding {' '.join(markers)} {where} each record.")
        for notice in [*expected.notices, *expected.warnings()]:
            self.on_notice(notice)
        if cost := expected.overflows.get(str(plan.options.overflow)):
            figures = ", ".join(f"{count:,} {what}" for what, count in cost.items())
            self.on_notice(
                f"To {plan.options.overflow} the first {counted(expected.records, 'record')} "
                f"gives {figures}."
            )

    def _encode_and_write(
        self, plan: Plan, inputs: Inputs, staging: Staging, earlier: Manifest | None
    ) -> None:
        tokenizer, folder = plan.tokenizer, staging.draft / TOKENIZER_FOLDER
        folder.mkdir()
        is_word = isinstance(tokenizer, WordTokenizer)
        entry = plan.entry if is_word else plan.entry.but(**tokenizer.save(folder))
        encoder = encoder_for(plan, entry, staging.shards)
        first_record = sum(run.records_read for run in earlier.inputs) if earlier else 0
        stream = encode_all(plan, encoder, self.workers, self.on_progress, first_record)
        with closing(stream):
            # Unless something has to be settled over all records, writing keeps pace with encoding.
            shards: Iterable[Staged] = stream
            if isinstance(tokenizer, WordTokenizer):
                counted, shards = tee(stream)
                if earlier:
                    appending.extend_vocabulary(plan, counted, earlier, staging.target)
                elif plan.fits_vocabulary:
                    tokenizer.vocabulary = tokenizer.number(count_train_words(plan, counted))
                entry = plan.entry.but(**tokenizer.save(folder))
            shards = list(shards) if is_word or plan.kept else shards
            if earlier:
                appending.copy_store(earlier, staging.target, staging.draft)
                assembly = Assembly(plan, appending.kept_fields(earlier), layout=earlier.layout)
            else:
                assembly = Assembly(plan, kept := Kept.of(list(plan.kept.values()), shards))
                for notice in kept.notices():
                    self.on_notice(notice)
            writers, sizes = self._write(plan, assembly, shards, staging.draft)
        for notice in [*plan.dataset.ledger.notices(listed=1000), *assembly.refused]:
            self.on_notice(notice)
        for split in plan.options.splits.keys() - sizes.keys():
            advice = "Raise its share." if TRAIN in sizes else "Only train is drawn from."
            self.on_notice(f"No record was drawn for {split}. {advice}")
        self.on_progress(Progress("Hashing"))
        hashes = inputs.hashes()
        if twins := twins_among(hashes, plan.dataset.source):
            self.on_notice(
                f"{' and '.join(twins)} are identical, so the data has their records twice."
            )
        write_descriptions(
            staging.draft, plan, entry, assembly, writers, sizes, hashes, earlier, self.review
        )

    def _write(
        self, plan: Plan, assembly: Assembly, shards: Iterable[Staged], folder: Path
    ) -> tuple[list[Format], dict[str, Size]]:
        writers, sizes = dict[str, Format](), dict[str, Size]()
        with ExitStack() as closer:
            for split, rows in assembly.rows(self._reported(shards)):
                if split not in writers:
                    writer = plan.format(folder, split, assembly.layout, plan.options)
                    writers[split] = closer.enter_context(closing(writer))
                writers[split].write(rows)
                tokens = sum(len(rows[name].flatten()) for name in assembly.layout.id_columns)
                sizes[split] = sizes.get(split, Size()) + Size(rows=len(rows), tokens=tokens)
        if not writers and (length := plan.options.max_length):
            how = plan.options.overflow
            raise WorkbenchError(f"No row is left at a max_length of {length} with {how}.")
        if not writers:
            raise WorkbenchError(f"No row is left. {assembly.refused[0]}")
        return list(writers.values()), sizes

    def _reported(self, shards: Iterable[Staged]) -> Iterator[Staged]:
        """Writing is a stage of its own where it has had to wait for the encoding."""
        for number, staged in enumerate(shards, 1):
            yield staged
            if isinstance(shards, list):
                self.on_progress(Progress("Writing", share=number / len(shards)))
