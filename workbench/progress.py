"""How long work tells its caller where it stands."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    stage: str
    records: int = 0
    text_bytes: int = 0
    share: float | None = None  # of this stage, where it is known


OnProgress = Callable[[Progress], None]


def quietly(progress: Progress) -> None:
    """The listener of a caller who does not ask."""


def describe(now: Progress, earlier: Progress, seconds: float) -> str:
    """The stage, how far it is, and from the change since `earlier` its rate and the time left."""
    parts = [now.stage + ("" if now.share is None else f" {now.share:.0%}")]
    parts += [counted(now.records, "record")] if now.records else []
    if seconds > 0.5 and now.text_bytes > earlier.text_bytes:
        parts.append(f"{size((now.text_bytes - earlier.text_bytes) / seconds)}/s")
    if seconds > 0.5 and now.share and now.share > (earlier.share or 0):
        parts.append(
            f"{duration(seconds * (1 - now.share) / (now.share - (earlier.share or 0)))} left"
        )
    return ", ".join(parts)


def counted(count: int, noun: str) -> str:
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
