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
from workbench.bundle.describing import describe_run, write_descriptions
from workbench.bundle.encoder import InputChangedError
from workbench.bundle.encoding import encode_all, encoder_for
from workbench.bundle.forecast import forecast
from workbench.bundle.inputs import Inputs, twins_among
from workbench.bundle.kept import Kept
from workbench.bundle.manifest import Manifest, Size, versions_of
from workbench.bundle.numbering import fit_vocabulary
from workbench.bundle.plan import Plan
from workbench.bundle.reading import Bundle
from workbench.bundle.repeats import beginnings_of
from workbench.bundle.staged import Staged
from workbench.bundle.staging import Staging
from workbench.config import Config
from workbench.confinement import allowed
from workbench.data.fields import SPLIT
from workbench.data.split_names import is_train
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
        with closing(Inputs(plan, staging.target, bool(self.review))) as inputs:
            if earlier:
                appending.check(plan, inputs, earlier, staging.target)
                for notice in appending.notices(plan, earlier):
                    self.on_notice(notice)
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
        labels: dict[str, None] = {}  # the fields of labels that have been met
        done: list[Staged] = []

        def noted(shards: Iterable[Staged]) -> Iterator[Staged]:
            for staged in shards:
                if earlier and self.config.data.keep is None and plan.can_keep:
                    appending.refuse_to_lose(staged.label_fields, plan)
                if plan.finds_labels:
                    labels.update(dict.fromkeys(staged.label_fields))
                done.append(staged)
                yield staged

        with closing(stream):
            # Unless something has to be settled over all records, writing keeps pace with encoding.
            shards: Iterable[Staged] = noted(stream)
            if isinstance(tokenizer, WordTokenizer):
                to_count, shards = tee(shards)
                if earlier:
                    appending.extend_vocabulary(plan, to_count, earlier, staging.target)
                elif plan.fits_vocabulary:
                    fit_vocabulary(plan, tokenizer, to_count)
                entry = plan.entry.but(**tokenizer.save(folder))
            if is_word or plan.kept:
                shards = list(shards)
                plan.keep_too(labels)
            assembly, writers, sizes = self._write(plan, shards, staging, earlier)
        if labels.keys() - plan.kept.keys():  # the first label came after rows were written
            plan.keep_too(labels)
            staging.clear_data()
            assembly, writers, sizes = self._write(plan, done, staging, earlier)

        met = {name for staged in done for name in staged.label_fields}
        if plan.config.version == 1 and plan.can_keep and not plan.kept and met:
            self.on_notice(
                f'The data has "{min(met)}", which this config leaves out, as release 0.1.0 did '
                f"where the first records lacked it. To carry it, use --keep {min(met)}."
            )
        for notice in plan.dataset.ledger.notices(listed=1000):
            self.on_notice(notice)
        for number, why in assembly.refused:
            self.on_notice(f"Skipped record {number}: {why}")
        self._check_splits(plan, assembly, [*sizes, *(earlier.splits if earlier else ())])
        self.on_progress(Progress("Hashing"))
        beginnings = beginnings_of(plan.dataset) if plan.format.can_append else []
        run = describe_run(plan, assembly, inputs, beginnings, earlier)
        if twins := twins_among(run.files, plan.dataset.source):
            self.on_notice(
                f"{' and '.join(twins)} are identical, so the data has their records twice."
            )
        write_descriptions(
            staging.draft, plan, entry, assembly, writers, sizes, run, earlier, self.review
        )

    def _check_splits(self, plan: Plan, assembly: Assembly, written: list[str]) -> None:
        """No split goes missing unasked."""
        options, dataset, splitter = plan.options, plan.dataset, assembly.splitter
        if vanished := [split for split in splitter.seen if split not in written]:
            raise WorkbenchError(
                f"No row is left in {' and '.join(vanished)} at a max_length of "
                f"{options.max_length} with {options.overflow}. Choose another length or "
                "overflow, or leave that split out."
            )
        is_by_field = options.split_by not in (None, "", SPLIT) or not dataset.source.splits
        may_lack_train = dataset.stopped_at_limit and is_by_field and not dataset.options.filters
        if may_lack_train and not any(map(is_train, [*splitter.own, *written])):
            field = plan.splitting.by or splitter.field
            raise WorkbenchError(
                f"The first {counted(dataset.ledger.kept, 'record')} are all in "
                f"{' and '.join(written)}. Raise the limit, or choose a split with --where "
                f"{field}=NAME."
            )
        if dataset.stopped_at_limit and is_by_field and (plan.splitting.by or splitter.field):
            self.on_notice(
                f"The limit took the first records, which are in {' and '.join(splitter.own)}. "
                "Later ones may be in other splits."
            )
        for split in dataset.source.splits if not is_by_field else ():
            if split not in written:
                self.on_notice(f"The split {split} has no record to export.")
        for split in options.splits.keys() - splitter.seen.keys():
            has_train = any(map(is_train, splitter.own))
            advice = "Raise its share." if has_train else "Only train is drawn from."
            self.on_notice(f"No record was drawn for {split}. {advice}")

    def _write(
        self, plan: Plan, shards: Iterable[Staged], staging: Staging, earlier: Manifest | None
    ) -> tuple[Assembly, list[Format], dict[str, Size]]:
        if earlier:
            appending.copy_store(earlier, staging.target, staging.draft)
            assembly = Assembly(plan, appending.kept_fields(plan, earlier), layout=earlier.layout)
        else:
            assembly = Assembly(plan, kept := Kept.of(plan.kept, shards))
            for notice in kept.notices():
                self.on_notice(notice)
        writers, sizes = dict[str, Format](), dict[str, Size]()
        with ExitStack() as closer:
            for split, rows in assembly.rows(self._reported(shards)):
                if split not in writers:
                    writer = plan.format(staging.draft, split, assembly.layout, plan.options)
                    writers[split] = closer.enter_context(closing(writer))
                writers[split].write(rows)
                tokens = sum(len(rows[name].flatten()) for name in assembly.layout.id_columns)
                sizes[split] = sizes.get(split, Size()) + Size(rows=len(rows), tokens=tokens)
        if not writers and (length := plan.options.max_length):
            how = plan.options.overflow
            raise WorkbenchError(f"No row is left at a max_length of {length} with {how}.")
        if not writers:
            raise WorkbenchError("No row is left. Record {}: {}".format(*assembly.refused[0]))
        return assembly, list(writers.values()), sizes

    def _reported(self, shards: Iterable[Staged]) -> Iterator[Staged]:
        """Writing is a stage of its own where it has had to wait for the encoding."""
        for number, staged in enumerate(shards, 1):
            yield staged
            if isinstance(shards, list):
                self.on_progress(Progress("Writing", share=number / len(shards)))
