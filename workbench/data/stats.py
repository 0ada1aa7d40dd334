"""Statistics of one pass over the data: what was read, kept, skipped and repaired."""

from collections import Counter
from dataclasses import dataclass, field

from workbench.data.blocks import FileStart, file_at
from workbench.data.shards import ShardStats
from workbench.errors import Message, Option, WorkbenchError, joined
from workbench.progress import Progress, count_of

MAX_LISTED = 1000
_REPAIRS = {
    "blank_lines_skipped": Message(
        "Blank lines skipped (", Option("keep_blank_lines", True), " keeps them as records)"
    ),
    "null_texts": "Null texts read as empty",
    "lone_surrogates": "Lone surrogates, which have no UTF-8 form, replaced by U+FFFD",
    "unsaved_formulas": "Formulas with no saved value, read as they are written",
    "error_cells": "Cells with an error, read as its name",
}
SKIP_ADVICE = Message("To go on without such rows, use ", Option("skip_bad_rows", True), ".")


@dataclass
class ReadStats:
    """Adds up the shards' statistics in order, which gives each record and line its final
    number."""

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

    def add(self, stats: ShardStats) -> int:
        """Returns the number of the shard's first record.

        Raises at a bad row, unless those are skipped.
        """
        before = 0 if stats.opens_file else self._places
        files, errors = stats.files or [FileStart(-before, stats.origin, stats.unit)], []
        for place, reason in stats.bad[:MAX_LISTED]:
            file = file_at(files, place)
            errors.append((f"{file.name}, {file.unit} {place - file.before}", reason))
        if errors and not self.skip_bad_rows:
            raise WorkbenchError(joined(errors[0]), ". ", SKIP_ADVICE)
        self.first_skipped += errors[: MAX_LISTED - len(self.first_skipped)]
        self.skipped += len(stats.bad)
        self.repairs += stats.repairs
        self.remarks |= dict.fromkeys(stats.notices)
        self.kept += stats.kept
        self.text_bytes += stats.text_bytes
        self.share, self._places = stats.share, before + stats.extent
        self.records += stats.records
        return self.records - stats.records

    def require_some(self) -> None:
        if not self.kept:
            raise WorkbenchError(f"None of the {self.records:,} records passes the filters.")

    def progress(self, stage: str) -> Progress:
        return Progress(stage, self.kept, self.text_bytes, self.share)

    def notices(self, listed: int = 20) -> list[str]:
        notices = [
            *self.remarks,
            *(Message(_REPAIRS[key], f": {n:,}.") for key, n in sorted(self.repairs.items())),
        ]
        if self.skipped:
            shown = [Message(where, " ", why, ".") for where, why in self.first_skipped[:listed]]
            which = "" if len(shown) == self.skipped else f"; the first {len(shown)}"
            notices.append(
                joined([f"Skipped {count_of(self.skipped, 'bad row')}{which}:", *shown], "\n  ")
            )
        return notices
