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
