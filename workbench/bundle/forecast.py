"""What an export will do, found by doing it on the first records."""

import copy
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from workbench.backends import WordTokenizer
from workbench.backends.vocabulary import Vocabulary
from workbench.bundle.assembly import Assembly
from workbench.bundle.changed_rules import notices_for_an_old_config
from workbench.bundle.encoding import encoder_for
from workbench.bundle.kept import Kept
from workbench.bundle.plan import Plan
from workbench.bundle.readme import mishaps
from workbench.bundle.staged import Staged
from workbench.comparison.losses import Losses, describe_losses
from workbench.errors import UsageError, WorkbenchError
from workbench.formats.base import Row, rows_of
from workbench.progress import counted

_TEXT_BYTES = 1 << 16
_OF_CHAT = ("refused_", "messages_", "special_strings_", "answers_", "arguments_", "rows_")
OVERFLOWS = ("truncate", "drop", "split", "pack")


@dataclass
class Forecast:
    records: int  # that were tried
    scale: float | None  # how many times as much the whole source is
    tokens: int
    stored_bytes: int
    seconds: float
    losses: Losses
    markers: tuple[list[str], list[str]]
    first_row: Row | None
    first_pieces: dict[str, list[str]]  # by column of ids
    has_true_ids: bool  # not where a vocabulary is still to be fitted
    overflows: dict[str, dict[str, int]]  # the counts that each way to max_length gives
    notices: list[str]
    chat_mishaps: list[str]

    def warnings(self) -> list[str]:
        scope = "" if self.scale == 1 else f"In the first {counted(self.records, 'record')}: "
        return [
            f"{scope}{sentence}" for sentence in [*describe_losses(self.losses), *self.chat_mishaps]
        ]


def forecast(plan: Plan, *, measure_size: bool = True) -> Forecast:
    """Raises what the export would raise at its start, such as a question."""
    first, scale = plan.dataset.head(_TEXT_BYTES, plan.other_fields)
    plan = copy.copy(plan)
    plan.tokenizer = copy.copy(plan.tokenizer) if plan.fits_vocabulary else plan.tokenizer
    encoder = encoder_for(plan, plan.entry, None)
    encoder.in_memory(first.take(slice(1)))  # what is done once must not count as time a record
    started = time.perf_counter()
    staged = encoder.in_memory(first)
    if staged.failure:
        raise WorkbenchError(f"Record {staged.failure[0]}: {staged.failure[1]}")
    notices = [*plan.notices, *notices_for_an_old_config(plan), *plan.tokenizer.notices]
    if plan.fits_vocabulary and isinstance(tokenizer := plan.tokenizer, WordTokenizer):
        tokenizer.vocabulary = _of_every_word(tokenizer, staged, len(plan.fields))
        if tokenizer.is_capped or tokenizer.options.min_count > 1:
            notices.append("Words beyond the vocabulary's limits are counted when it is fitted.")
    assembly = Assembly(plan, Kept.of(plan.kept, [staged]))
    none = pa.RecordBatch.from_pylist([], assembly.layout.schema)
    rows = pa.concat_batches([none, *(batch for _, batch in assembly.rows([staged]))])
    seconds = time.perf_counter() - started

    first_row = rows_of(rows.slice(0, 1))[0] if len(rows) else None
    piece, (before, after) = plan.tokenizer.piece, plan.markers
    return Forecast(
        records=len(first),
        scale=scale,
        tokens=sum(len(rows[name].flatten()) for name in assembly.layout.id_columns),
        stored_bytes=_stored_size(plan, assembly, rows) if measure_size else 0,
        seconds=seconds,
        losses=assembly.losses,
        markers=(list(map(piece, before)), list(map(piece, after))),
        first_row=first_row,
        first_pieces={
            name: list(map(piece, first_row[name].tolist()))
            for name in assembly.layout.id_columns
            if first_row
        },
        has_true_ids=not plan.fits_vocabulary,
        overflows=_overflows(plan, staged) if plan.options.max_length else {},
        notices=notices,
        chat_mishaps=mishaps({k: n for k, n in assembly.counts.items() if k.startswith(_OF_CHAT)}),
    )


def _of_every_word(tokenizer: WordTokenizer, staged: Staged, fields: int) -> Vocabulary:
    """Which words are rare, and which id each gets, depends on all the data."""
    found = [staged.load().cut(number).pieces for number in range(fields)]
    words = pa.concat_arrays([pa.array(tokenizer.reserved, pa.large_string()), *found])
    return Vocabulary.of(words.unique(), first_id=2, unknown_id=1)


def _stored_size(plan: Plan, assembly: Assembly, rows: pa.RecordBatch) -> int:
    with tempfile.TemporaryDirectory() as folder:
        writer = plan.format(Path(folder), "train", assembly.layout, plan.options)
        writer.write(rows)
        writer.close()
        return sum(path.stat().st_size for path in Path(folder).iterdir())


def _overflows(plan: Plan, staged: Staged) -> dict[str, dict[str, int]]:
    costs = {}
    only_ids = len(plan.fields) == 1 and not (plan.kept or plan.options.text)
    for overflow in OVERFLOWS[: 4 if only_ids else 3 if len(plan.fields) == 1 else 2]:
        stride = plan.options.stride if overflow == "split" else 0
        options = plan.options.but(overflow=overflow, stride=stride, text=False)
        assembly = Assembly(plan, Kept({}), options)
        try:
            rows = sum(len(batch) for _, batch in assembly.rows([staged]))
        except UsageError:
            continue
        counts = assembly.counts
        costs[overflow] = {
            "rows": rows,
            "records cut or dropped": counts["truncated_records"] + counts["dropped_records"],
            "tokens lost": counts["tokens_cut"] + counts["tokens_left_over_from_packing"],
        }
    return costs
