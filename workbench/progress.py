"""The progress of long work, and how counts, sizes and durations are written."""

import math
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

_SECONDS_BETWEEN_UPDATES = 0.2


class Progress(NamedTuple):
    """Where a long call stands."""

    stage: str
    records: int = 0
    text_bytes: int = 0
    share: float | None = None  # of this stage, where it is known


OnProgress = Callable[[Progress], None]


def no_progress(progress: Progress) -> None:
    """Ignore the progress."""


class ProgressLine:
    """A line on standard error that is rewritten in place, in a terminal or a notebook."""

    def __init__(self, is_shown: bool, delay: float = 0) -> None:
        """Nothing is shown for the first `delay` seconds."""
        self._shown_from = time.monotonic() + delay if is_shown else math.inf
        self._first, self._started, self._updated, self._width = Progress(""), 0.0, 0.0, 0

    def update(self, progress: Progress) -> str | None:
        """Returns the line's text, or None if it is too soon after the last update."""
        now = time.monotonic()
        if progress.stage != self._first.stage:
            self._first, self._started = progress, now
        elif now - self._updated < _SECONDS_BETWEEN_UPDATES:
            return None
        self._updated, line = now, describe(progress, self._first, now - self._started)
        if now >= self._shown_from:
            self._write(f"\r{line.ljust(self._width)}", len(line))
        return line

    def clear(self) -> None:
        if self._width:
            self._write(f"\r{' ' * self._width}\r", 0)

    def _write(self, text: str, width: int) -> None:
        sys.stderr.write(text)
        sys.stderr.flush()
        self._width = width


def describe(now: Progress, earlier: Progress, seconds: float) -> str:
    """Such as "Encoding 40%, 1,200 records, 50 MB/s, 3 s left". Rates are measured since
    `earlier`."""
    parts = [now.stage + ("" if now.share is None else f" {now.share:.0%}")]
    if now.records:
        parts.append(count_of(now.records, "record"))
    if seconds > 0.5 and now.text_bytes > earlier.text_bytes:
        parts.append(f"{size((now.text_bytes - earlier.text_bytes) / seconds)}/s")
    if seconds > 0.5 and now.share and now.share > (earlier.share or 0):
        parts.append(
            f"{duration(seconds * (1 - now.share) / (now.share - (earlier.share or 0)))} left"
        )
    return ", ".join(parts)


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 1000:
            return f"{count:.3g} {unit}" if count < 999 else f"999 {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
