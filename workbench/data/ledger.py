"""The account of one pass over the data: what was read, kept, skipped and repaired."""

from collections import Counter
from dataclasses import dataclass, field

from workbench.data.batch import Receipt
from workbench.data.blocks import Opening, opening_at
from workbench.errors import WorkbenchError
from workbench.progress import Progress, counted

MAX_LISTED = 1000
SKIP_ADVICE = "To go on without such rows, use --skip-bad-rows."


@dataclass
class Ledger:
    """Takes receipts in the source's order, which turns their local numbers into true ones."""

    skip_bad_rows: bool = False
    records: int = 0
    kept: int = 0
    text_bytes: int = 0
    skipped: int = 0
    share: float | None = None
    first_skipped: list[tuple[str, str]] = field(default_factory=list)  # where, and why
    repairs: Counter[str] = field(default_factory=Counter)
    remarks: dict[str, None] = field(default_factory=dict)
    _places: int = 0  # the lines or rows of the current file before the next block

    def add(self, receipt: Receipt) -> int:
        """The number of the block's first record. Raises at a bad row, unless those are skipped."""
        before = 0 if receipt.opens_file else self._places
        files, faults = receipt.files or [Opening(-before, receipt.origin, receipt.unit)], []
        for place, reason in receipt.bad[:MAX_LISTED]:
            file = opening_at(files, place)
            faults.append((f"{file.name}, {file.unit} {place - file.before}", reason))
        if faults and not self.skip_bad_rows:
            raise WorkbenchError(f"{' '.join(faults[0])}. {SKIP_ADVICE}")
        self.first_skipped += faults[: MAX_LISTED - len(self.first_skipped)]
        self.skipped += len(receipt.bad)
        self.repairs += receipt.repairs
        self.remarks |= dict.fromkeys(receipt.notices)
        self.kept += receipt.kept
        self.text_bytes += receipt.text_bytes
        self.share, self._places = receipt.share, before + receipt.extent
        self.records += receipt.records
        return self.records - receipt.records

    def require_some(self) -> None:
        if not self.kept:
            raise WorkbenchError(f"None of the {self.records:,} records passes the filters.")

    def progress(self, stage: str) -> Progress:
        return Progress(stage, self.kept, self.text_bytes, self.share)

    def notices(self, listed: int = 20) -> list[str]:
        notices = [*self.remarks, *(f"{what}: {n:,}." for what, n in sorted(self.repairs.items()))]
        if self.skipped:
            shown = [f"{where} {why}." for where, why in self.first_skipped[:listed]]
            which = "" if len(shown) == self.skipped else f"; the first {len(shown)}"
            notices.append(
                "\n  ".join([f"Skipped {counted(self.skipped, 'bad row')}{which}:", *shown])
            )
        return notices
