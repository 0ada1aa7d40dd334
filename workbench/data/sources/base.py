"""What every source of rows offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.data.blocks import Block
from workbench.data.options import DataOptions
from workbench.errors import WorkbenchError


class Source(ABC):
    def __init__(self, options: DataOptions) -> None:
        self.options = options
        self.files: dict[str, Path] = {}  # by name; none for a stream from elsewhere
        self.splits: list[str] = []  # those that are read
        self.lone_split: str | None = None  # what its name tells, where it is read as one split
        self.notices: list[str] = []

    @abstractmethod
    def blocks(self, columns: frozenset[str] | None) -> Iterator[Block]:
        """The rows in order. A columnar format may leave out what is not in `columns`."""

    @property
    def is_scattered(self) -> bool:
        """Over so many files that opening them, which holds the GIL, is much of the work."""
        return len(self.files) > 10_000

    def later_openings(self) -> Iterator[Iterator[Block]]:
        """The blocks of some parts after the first, which may have other fields."""
        return iter(())

    def has_rows(self, name: str) -> bool:
        """Whether one of its files is more than an empty part."""
        return True

    def choose_splits(self, present: Sequence[str], default: str) -> None:
        wanted = self.options.split or default
        self.splits = list(present) if wanted == "all" else wanted.replace(" ", "").split(",")
        self.splits = list(dict.fromkeys(self.splits))
        for split in self.splits:
            if split not in present:
                raise WorkbenchError(
                    f'{self.options.source} has no split "{split}". '
                    f"Its splits are: {', '.join(present) or 'none'}."
                )
        if len(self.splits) < len(present) and not self.options.split:
            self.notices.append(
                f"Reading the split {default}, of: {', '.join(present)}. "
                "Choose others, or all, with --split."
            )


def usual_split(present: Sequence[str]) -> str:
    return "train" if "train" in present or not present else present[0]
