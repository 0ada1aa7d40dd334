"""What an export will do, found by doing it on the first records."""

import copy
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from workbench.backends import WordTokenizer
from workbench.bundle.assembly import Assembly
from workbench.bundle.encoding import encoder_for
from workbench.bundle.kept import Kept
from workbench.bundle.plan import Plan
from workbench.bundle.readme import mishaps
from workbench.bundle.splits import count_train_words
from workbench.bundle.staged import Staged
from workbench.comparison.losses import Losses, describe_losses
from workbench.errors import UsageError, WorkbenchError
from workbench.formats.base import Row, rows_of

_TEXT_BYTES = 1 << 16
_OF_CHAT = ("refused_", "messages_", "special_strings_", "answers_", "arguments_")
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
    first_pieces: list[str]
    overflows: dict[str, dict[str, int]]  # the counts that each way to max_length gives
    notices: list[str]
    chat_mishaps: list[str]

    def warnings(self) -> list[str]:
        scope = "" if self.scale == 1 else f"In the first {self.records:,} records: "
        return [
            f"{scope}{sentence}" for sentence in [*describe_losses(self.losses), *self.chat_mishaps]
        ]


def forecast(plan: Plan, *, measure_size: bool = True) -> Forecast:
    """Raises what the export would raise at its start, such as a question."""
    first, scale = plan.dataset.head(_TEXT_BYTES, (*plan.kept, *filter(None, [plan.split_field])))
    plan.ask_about_special_strings(first)
    plan = copy.copy(plan)
    plan.tokenizer = copy.copy(plan.tokenizer) if plan.fits_vocabulary else plan.tokenizer
    encoder = encoder_for(plan, plan.entry, None)
    encoder.in_memory(first.take(slice(1)))  # what is done once must not count as time a record
    started = time.perf_counter()
    staged = encoder.in_memory(first)
    if staged.failure:
        raise WorkbenchError(f"Record {staged.failure[0]}: {staged.failure[1]}")
    if plan.fits_vocabulary and isinstance(plan.tokenizer, WordTokenizer):
        counts = count_train_words(plan, [staged], required=False)
        plan.tokenizer.vocabulary = plan.tokenizer.number(counts)
    assembly = Assembly(plan, kept := Kept.of(list(plan.kept.values()), [staged]))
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
        first_pieces=list(map(piece, first_row["input_ids"].tolist())) if first_row else [],
        overflows=_overflows(plan, kept, staged) if plan.options.max_length else {},
        notices=[*plan.notices, *plan.tokenizer.notices],
        chat_mishaps=mishaps({k: n for k, n in assembly.counts.items() if k.startswith(_OF_CHAT)}),
    )


def _stored_size(plan: Plan, assembly: Assembly, rows: pa.RecordBatch) -> int:
    with tempfile.TemporaryDirectory() as folder:
        writer = plan.format(Path(folder), "train", assembly.layout, plan.options)
        writer.write(rows)
        writer.close()
        return sum(path.stat().st_size for path in Path(folder).iterdir())


def _overflows(plan: Plan, kept: Kept, staged: Staged) -> dict[str, dict[str, int]]:
    costs = {}
    only_ids = len(plan.fields) == 1 and not (plan.kept or plan.options.text)
    for overflow in OVERFLOWS[: 4 if only_ids else 3 if len(plan.fields) == 1 else 2]:
        stride = plan.options.stride if overflow == "split" else 0
        assembly = Assembly(plan, kept, plan.options.but(overflow=overflow, stride=stride))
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
