"""The one shard loop. Export, compare, verify and train all read their data through it.

Workers read and process shards in any order. The loop takes their results in the source's order,
numbers the records, and stops at the first bad row or failed record.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from workbench.backends.subword.fast_engine import MISMATCH, EngineError
from workbench.config import Config
from workbench.data import Batch, Dataset
from workbench.data.shards import Shard, ShardStats
from workbench.errors import WorkbenchError
from workbench.pipeline.workers import Pool, in_this_process
from workbench.progress import OnProgress

Value = TypeVar("Value")
Work = Callable[[Batch, int], Value]  # takes a shard's records, and the shard's position


class RecordError(WorkbenchError):
    """The work failed on one record, whose `number` counts from the start of its shard."""

    number = 0


@dataclass
class _Outcome(Generic[Value]):
    stats: ShardStats
    value: Value | None = None  # None if the shard has no records to work on
    error: RecordError | None = None


def process_shards(
    dataset: Dataset,
    work: Work[Value],
    fields: tuple[str, ...],
    pool: Pool,
    stage: str,
    on_progress: OnProgress,
    ahead: int = 0,
) -> Iterator[tuple[int, Value]]:
    """For each shard that has records: the number of its first one, and what `work` returned.

    `fields` are those to read beside the text. `work` has to pickle, since workers may run it.
    """
    stats = dataset.new_pass()
    task = partial(_read_and_work, work, dataset.options.skip_bad_rows)
    for outcome in pool.map(task, enumerate(dataset.shards(fields)), ahead):
        first_record = stats.add(outcome.stats)
        if error := outcome.error:
            place = f"Record {first_record + error.number}, in {outcome.stats.origin}: "
            raise WorkbenchError(place, error.message)
        if outcome.value is not None:
            yield first_record, outcome.value
        on_progress(stats.progress(stage))
    stats.require_some()


def _read_and_work(
    work: Work[Value], skip_bad_rows: bool, numbered: tuple[int, Shard]
) -> _Outcome[Value]:
    position, shard = numbered
    batch = shard.read()
    if not len(batch) or (batch.stats.bad and not skip_bad_rows):
        return _Outcome(batch.stats)
    try:
        return _Outcome(batch.stats, work(batch, position))
    except RecordError as error:
        return _Outcome(batch.stats, error=error)


def read_batches(
    dataset: Dataset, fields: tuple[str, ...], stage: str, on_progress: OnProgress
) -> Iterator[Batch]:
    """For work that has to stay in this process, such as feeding a trainer."""
    shards = process_shards(
        dataset, lambda batch, _: batch, fields, in_this_process(), stage, on_progress
    )
    for first_record, batch in shards:
        batch.numbers += first_record
        yield batch


def process_batch(work: Work[Value], batch: Batch) -> Value:
    """For a preview: the same work on one batch, whose records have their true numbers."""
    try:
        return work(batch, 0)
    except RecordError as error:
        raise WorkbenchError(f"Record {error.number}: ", error.message) from error


def record_error(number: int, *parts: str) -> RecordError:
    error = RecordError(*parts)
    error.number = number
    return error


def with_engine_fallback(config: Config, job: Callable[[Config, list[str]], Value]) -> Value:
    """Run `job`. If the fast engine fails a check, run all of it again on the reference library.

    The job's second argument has the notice for that.
    """
    try:
        return job(config, [])
    except EngineError:
        entries = [entry.accelerated(False) for entry in config.tokenizers]
        notice = f"{MISMATCH} All records were encoded again."
        return job(config.replace(tokenizers=entries), [notice])
