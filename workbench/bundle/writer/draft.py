"""Writing a bundle's tokenizer and data files into the work folder."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing

from workbench.bundle.formats import Format
from workbench.bundle.manifest import Manifest, Size
from workbench.bundle.writer import append
from workbench.bundle.writer.extra_columns import ColumnType, ExtraColumns
from workbench.bundle.writer.plan import Plan
from workbench.bundle.writer.rows import RowBuilder, RowCollector
from workbench.bundle.writer.shards import ShardEncoder
from workbench.bundle.writer.work_dir import WorkDir
from workbench.config.split_names import is_train
from workbench.data.fields import SPLIT
from workbench.errors import Message, Option, WorkbenchError
from workbench.paths import TOKENIZER_FOLDER
from workbench.pipeline.encoded import StagedShard
from workbench.pipeline.fitting import VocabularyFitter
from workbench.pipeline.loop import process_shards
from workbench.pipeline.workers import Pool
from workbench.progress import OnProgress, Progress, count_of


class Draft:
    def __init__(
        self,
        plan: Plan,
        work_dir: WorkDir,
        store: Manifest | None,
        wants_labels: bool,
        on_progress: OnProgress,
        on_notice: Callable[[str], None],
    ) -> None:
        """`store` describes the bundle that is being appended to, if any.

        `wants_labels` is False if the user named the extra columns.
        """
        self._wants_labels = wants_labels
        self.plan, self.store, self.folder = plan, store, work_dir.draft
        self.entry = plan.entry  # once the tokenizer is saved, it points to the saved files
        self.writers: dict[str, Format] = {}
        self.sizes: dict[str, Size] = {}
        self._work_dir, self._on_progress, self._on_notice = work_dir, on_progress, on_notice
        self._splitter = plan.splitter()
        self._staged: list[StagedShard] = []
        self._column_types: list[dict[str, ColumnType]] = []
        self._labels: dict[str, None] = {}  # the label fields that the data has had so far
        self._is_resuming = False

    def write_data(self, pool: Pool) -> None:
        plan = self.plan
        if self.store and plan.tokenizer.fits_on_data:
            plan.tokenizer.vocabulary = append.stored_vocabulary(self._work_dir.target)
        grows = self.store.tokenizer.vocabulary_grows if self.store else plan.fits_vocabulary
        fitter = VocabularyFitter(plan.tokenizer) if grows else None
        if not fitter:  # workers then load the saved copy, and need no download
            self._save_tokenizer()
        work = ShardEncoder.for_plan(plan, self.entry, self._work_dir.shards)

        # Writing keeps pace with encoding, unless ids or column types depend on all the records.
        shards: Iterable[StagedShard] = self._encode(work, fitter, pool)
        if fitter or plan.extra_columns:
            shards = list(shards)
            self._add_label_columns()
        if fitter:
            self._fit(fitter)
            self._save_tokenizer()
        self._write(work, shards, pool)
        if self._add_label_columns():  # the first label came after rows were written
            self._work_dir.clear_data()
            self._write(work, self._staged, pool)

        for notice in self._final_notices():
            self._on_notice(notice)
        self._check_splits()

    def _save_tokenizer(self) -> None:
        (folder := self.folder / TOKENIZER_FOLDER).mkdir()
        self.entry = self.plan.entry.replace(**self.plan.tokenizer.save(folder))

    def _encode(
        self, work: ShardEncoder, fitter: VocabularyFitter | None, pool: Pool
    ) -> Iterator[StagedShard]:
        plan = self.plan
        stored_records = self.store.records_read if self.store else 0
        ahead = 12 if fitter else 0  # so that the workers go on while word counts are summed
        for first_record, result in process_shards(
            plan.dataset, work, plan.other_fields, pool, "Encoding", self._report, ahead
        ):
            staged = StagedShard(result.place, stored_records + first_record)
            splits = self._splitter.masks(
                result.split_evidence, result.records + staged.first_record
            )
            if fitter:
                shard = staged.load()
                fitter.add([shard.words(number) for number in range(len(plan.fields))], splits)
            if self.store and plan.can_keep and self._wants_labels:
                append.refuse_to_lose(result.label_fields, plan)
            self._labels |= dict.fromkeys(result.label_fields)
            self._is_resuming = result.was_staged
            self._column_types.append(result.column_types)
            self._staged.append(staged)
            yield staged

    def _report(self, progress: Progress) -> None:
        self._on_progress(progress._replace(stage="Resuming") if self._is_resuming else progress)

    def _add_label_columns(self) -> bool:
        """Returns whether any is new."""
        new = [name for name in self._labels if name not in self.plan.extra_columns]
        if not (new and self.plan.finds_labels):
            return False
        self.plan.add_extra_columns(new)
        return True

    def _fit(self, fitter: VocabularyFitter) -> None:
        splits = list(self._splitter.seen)
        if self.store:
            # A store with one split, such as test, has its vocabulary from that split.
            if fitter.has_train or splits == list(self.store.splits):
                fitter.extend()
        elif fitter.has_train or len(splits) <= 1:
            fitter.fit()
        else:
            raise WorkbenchError(
                "A vocabulary is fitted on the split train, and the splits are: "
                f"{', '.join(splits)}. Export the one to fit on alone. Then export the others "
                "with that bundle as ",
                Option("tokenizer"),
                ".",
            )

    def _write(self, work: ShardEncoder, shards: Iterable[StagedShard], pool: Pool) -> None:
        plan, layout = self.plan, None
        if self.store:
            append.copy_store(self.store, self._work_dir.target, self.folder)
            extra, layout = append.stored_columns(plan, self.store), self.store.layout
        else:
            extra = ExtraColumns.of(plan.extra_columns, self._column_types)
            for notice in extra.notices():
                self._on_notice(notice)
        builder = RowBuilder(plan, extra, layout, format=plan.format)
        self.collector, self.writers, self.sizes = RowCollector(builder), {}, {}
        finished = work.encoder.finish_all(builder, self._with_progress(shards), work.wanted, pool)
        with ExitStack() as closer:
            for split, rows in self.collector.rows(finished):
                if split not in self.writers:
                    writer = plan.format(self.folder, split, builder.layout, plan.options)
                    self.writers[split] = closer.enter_context(closing(writer))
                self.writers[split].write(rows.serialized)
                self.sizes[split] = self.sizes.get(split, Size()) + rows.size
        if not self.writers and (length := plan.options.max_length):
            raise WorkbenchError(
                "No row is left with ",
                Option("max_length", length),
                " and ",
                Option("overflow", plan.options.overflow),
                ".",
            )
        if not self.writers:
            number, why = self.collector.refused[0]
            raise WorkbenchError(f"No row is left. Record {number}: {why}")

    def _with_progress(self, shards: Iterable[StagedShard]) -> Iterator[StagedShard]:
        """Writing is a stage of its own if it had to wait for all the encoding."""
        for number, staged in enumerate(shards, 1):
            yield staged
            if isinstance(shards, list):
                self._on_progress(Progress("Writing", share=number / len(shards)))

    def _final_notices(self) -> Iterator[str]:
        plan = self.plan
        if plan.config.version == 1 and plan.can_keep and self._labels and not plan.extra_columns:
            label = min(self._labels)
            yield Message(
                f'The data has "{label}", which this config leaves out. Release 0.1.0 did '
                "that when the first records lacked it. To export it, use ",
                Option("keep", [label]),
                ".",
            )
        yield from plan.dataset.stats.notices(listed=1000)
        for number, why in self.collector.refused:
            yield f"Skipped record {number}: {why}"

    def _check_splits(self) -> None:
        """No split may go missing without the user being told."""
        options, dataset, splitter = self.plan.options, self.plan.dataset, self._splitter
        written = [*self.sizes, *(self.store.splits if self.store else ())]
        if vanished := [split for split in splitter.seen if split not in written]:
            raise WorkbenchError(
                f"No row is left in {' and '.join(vanished)} with ",
                Option("max_length", options.max_length),
                " and ",
                Option("overflow", options.overflow),
                ". Change one of those, or leave that split out.",
            )
        field = splitter.splitting.by or splitter.field
        if dataset.source.splits and options.split_by in (None, "", SPLIT):
            for split in dataset.source.splits:
                if split not in written:
                    self._on_notice(f"The split {split} has no record to export.")
        elif dataset.stopped_at_limit and field:
            if not (
                dataset.options.filters or any(map(is_train, [*splitter.named_by_data, *written]))
            ):
                raise WorkbenchError(
                    f"The first {count_of(dataset.stats.kept, 'record')} are all in "
                    f"{' and '.join(written)}. Raise ",
                    Option("limit"),
                    ", or choose a split with ",
                    Option("filters", [f"{field}=NAME"]),
                    ".",
                )
            self._on_notice(
                "The limit took the first records, which are in "
                f"{' and '.join(sorted(splitter.named_by_data))}. Later ones may be in other "
                "splits."
            )
        for split in options.splits.keys() - splitter.seen.keys():
            has_train = any(map(is_train, splitter.named_by_data))
            advice = "Raise its share." if has_train else "Records are only set aside from train."
            self._on_notice(f"No record was set aside for {split}. {advice}")
