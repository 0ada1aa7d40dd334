"""The export, from a config to a published bundle."""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from workbench.bundle.manifest import Manifest, versions_of
from workbench.bundle.reader import Bundle
from workbench.bundle.writer import append
from workbench.bundle.writer.draft import Draft
from workbench.bundle.writer.inputs import Inputs, identical_files
from workbench.bundle.writer.metadata import describe_run, write_metadata
from workbench.bundle.writer.plan import Plan
from workbench.bundle.writer.preview import announcements
from workbench.bundle.writer.shards import InputChangedError, pool_for
from workbench.bundle.writer.work_dir import WorkDir
from workbench.config import Config, OutputOptions, WorkerOptions
from workbench.errors import Option, UsageError, WorkbenchError
from workbench.paths import CONFIG_FILE, MANIFEST_FILE, allowed
from workbench.pipeline.loop import with_engine_fallback
from workbench.progress import OnProgress, Progress, no_progress


@dataclass
class Export:
    config: Config
    target: Path
    output: OutputOptions = field(default_factory=OutputOptions)
    workers: WorkerOptions = field(default_factory=WorkerOptions)
    on_progress: OnProgress = no_progress
    on_notice: Callable[[str], None] = lambda notice: None
    review: dict[str, Any] | None = None  # the decision that is being exported

    def run(self) -> Bundle:
        if self.output.overwrite and self.output.append:
            raise UsageError("Give ", Option("append"), " or ", Option("overwrite"), ", not both.")
        work_dir = WorkDir(allowed(self.target).resolve())
        try:
            with work_dir.locked():
                store = self._store_to_append_to(work_dir.target)
                with_engine_fallback(self.config, partial(self._resume_or_restart, work_dir, store))
                work_dir.publish()
        except (OSError, sqlite3.OperationalError) as error:
            raise WorkbenchError(
                f"{self.target} can't be written: {getattr(error, 'strerror', None) or error}. "
                "No bundle was changed. Once that is fixed, the same export resumes."
            ) from error
        return Bundle(work_dir.target)

    @property
    def _may_restart(self) -> bool:
        return self.output.restart or self.output.overwrite

    def _store_to_append_to(self, target: Path) -> Manifest | None:
        """Refuses a folder that the export would harm."""
        if target.is_mount() or target == Path.cwd():
            raise WorkbenchError(f"{target} itself can't be replaced. Name a folder inside it.")
        if not target.exists() or (target.is_dir() and not any(target.iterdir())):
            return None
        if not (target / MANIFEST_FILE).is_file():
            raise WorkbenchError(
                f"{self.target} exists and is not a bundle, so it is left alone. Name a new folder."
            )
        if not (self.output.overwrite or self.output.append):
            raise WorkbenchError(
                f"{self.target} already holds a bundle. Replace it with ",
                Option("overwrite", True),
                ", or name a new folder.",
            )
        manifest = Manifest.load(target)
        if self.output.overwrite and len(manifest.inputs) > 1:
            self.on_notice(f"All {len(manifest.inputs)} sources in {self.target} are replaced.")
        return manifest if self.output.append else None

    def _resume_or_restart(
        self, work_dir: WorkDir, store: Manifest | None, config: Config, engine_notices: list[str]
    ) -> None:
        if engine_notices:  # nothing that the fast engine staged can be trusted
            work_dir.discard()
        try:
            self._build(config, work_dir, store, engine_notices)
        except InputChangedError as changed:
            if not self._may_restart:
                raise work_dir.refusal(str(changed)) from None
            self.on_notice(f"{changed} since an unfinished export here. Starting over.")
            work_dir.discard()
            self._build(config, work_dir, store, engine_notices)

    def _build(
        self, config: Config, work_dir: WorkDir, store: Manifest | None, notices: list[str]
    ) -> None:
        plan = Plan(append.config_for(config, store) if store else config)
        plan.notices += notices
        if self.output.append and not plan.format.can_append:
            why = f"There is no store at {self.target} to append to"
            if store:
                why = f"A {plan.options.format} bundle can't be appended to"
            raise UsageError(f"{why}. Make one with ", Option("format", "sqlite"), ".")
        with closing(Inputs(plan, work_dir.target, bool(self.review))) as inputs:
            if store:
                append.check(plan, inputs, store, work_dir.target)
                self._tell(append.notices(plan, store))
            elif bundle := plan.tokenizer_bundle:
                self.on_notice(
                    f"Only the tokenizer is taken from {bundle}. To reuse its preparation and "
                    f"special tokens too, export with its config, {bundle / CONFIG_FILE}."
                )
            self._tell(announcements(plan))
            identity = {
                "config": [
                    plan.config.data.non_defaults(),
                    plan.options.non_defaults(),
                    self.output.append,
                    plan.entry.options.get("chat_date"),
                ],
                "tokenizer": plan.tokenizer.fingerprint,
                "input": inputs.sizes,
                "library versions": versions_of(plan.tokenizer.libraries),
            }
            self._tell(work_dir.begin(identity, self._may_restart))
            wants_labels = config.data.keep is None
            draft = Draft(plan, work_dir, store, wants_labels, self.on_progress, self.on_notice)
            with pool_for(plan, self.workers) as pool:
                draft.write_data(pool)
            self.on_progress(Progress("Hashing"))
            run = describe_run(plan, draft.collector, inputs, store)
            if twins := identical_files(run.files, plan.dataset.source):
                self.on_notice(
                    f"{' and '.join(twins)} are identical, so the data has their records twice."
                )
            write_metadata(draft, run, self.review)

    def _tell(self, notices: Iterable[str]) -> None:
        for notice in notices:
            self.on_notice(notice)
