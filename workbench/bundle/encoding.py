"""Run a plan's shards on the workers, and take the results in the source's order."""

from collections.abc import Generator
from pathlib import Path

from workbench.backends import TokenizerConfig
from workbench.backends.accelerator import MISMATCH, EngineError
from workbench.backends.loading import Portable
from workbench.bundle.encoder import Encoder
from workbench.bundle.plan import Plan
from workbench.bundle.staged import Staged
from workbench.errors import WorkbenchError
from workbench.execution import HALF_NATIVE, IN_PYTHON, MOSTLY_NATIVE, Workers
from workbench.progress import OnProgress


def encoder_for(plan: Plan, entry: TokenizerConfig, folder: Path | None) -> Encoder:
    """`entry` is how another process loads the plan's tokenizer."""
    return Encoder(
        Portable(entry, plan.tokenizer),
        plan.frames,
        tuple(plan.kept),
        plan.finds_labels,
        plan.asks_about_special_strings,
        plan.splitting,
        plan.options.offsets or plan.cuts_text,
        plan.options.text,
        plan.config.data.skip_bad_rows,
        plan.options.train_on if plan.chat else None,
        folder,
    )


def encode_all(
    plan: Plan, encoder: Encoder, workers: Workers, on_progress: OnProgress, first_record: int = 0
) -> Generator[Staged, None, None]:
    ledger = plan.dataset.new_pass()
    shards = enumerate(plan.dataset.shards(plan.other_fields))
    ahead = 12 * plan.fits_vocabulary  # the workers go on while words are summed
    for staged in workers.map(encoder, shards, threads_up_to=_threads_up_to(plan), ahead=ahead):
        start = ledger.add(staged.receipt)
        if staged.engine_has_erred:
            raise EngineError(MISMATCH)
        if staged.failure:
            number, fault = staged.failure
            raise WorkbenchError(f"Record {start + number}, in {staged.receipt.origin}: {fault}")
        on_progress(ledger.progress("Resuming" if staged.was_staged else "Encoding"))
        if staged.where:
            staged.first_record = first_record + start
            yield staged
    ledger.require_some()


def _threads_up_to(plan: Plan) -> int:
    if (
        plan.options.offsets
        or plan.cuts_text
        or plan.dataset.source.is_scattered
        or not plan.tokenizer.releases_gil
    ):
        return IN_PYTHON
    return HALF_NATIVE if plan.chat else MOSTLY_NATIVE
