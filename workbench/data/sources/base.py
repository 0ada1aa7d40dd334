"""The base class of sources."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from workbench.config.data import DataOptions
from workbench.config.split_names import TRAIN, is_train
from workbench.data.blocks import Block
from workbench.data.readers.file import File
from workbench.errors import Message, Option, WorkbenchError


class Source(ABC):
    limits_each_split = True
    is_remote = False

    def __init__(self, options: DataOptions) -> None:
        self.options = options
        self.files: dict[str, Path] = {}  # the files on disk, by name
        self.file_count = 0  # counting those inside archives
        self.splits: list[str] = []  # the splits that are read
        # The split that its name mentions, if it is all read as train.
        self.lone_split: str | None = None
        self.notices: list[str] = []

    @abstractmethod
    def blocks(
        self, columns: frozenset[str] | None, finished: Container[str | None] = ()
    ) -> Iterator[Block]:
        """The rows in order. A columnar format may leave out what is not in `columns`.

        Once the caller has put a split into `finished`, no more of it is read.
        """

    @property
    def is_scattered(self) -> bool:
        """Whether it has so many files that opening them, which holds the GIL, is much of the
        work."""
        return self.file_count > 10_000

    def other_first_blocks(self) -> Iterator[Iterator[Block]]:
        """The blocks of a few parts after the first, since those may have other fields."""
        return iter(())

    def each_file(self) -> Iterator[tuple[str, Iterator[Block]]]:
        """The blocks of each of the user's own files, with its name."""
        return iter(())

    def data_files(self) -> list[File]:
        """The user's own files, also those inside archives."""
        return []

    def has_rows(self, name: str) -> bool:
        """Whether the named file has any rows."""
        return True

    def choose_splits(self, present: Sequence[str], default: str) -> None:
        wanted = self.options.split or default
        self.splits = list(present) if wanted == "all" else wanted.replace(" ", "").split(",")
        self.splits = list(dict.fromkeys(self.splits))
        for split in self.splits:
            if not present:
                raise WorkbenchError(
                    f'The names in {self.options.source} mention no split "{split}". If a field '
                    "names the splits, choose with a filter such as ",
                    Option("filters", ["split=" + split]),
                    ".",
                )
            if split not in present:
                raise WorkbenchError(
                    f'{self.options.source} has no split "{split}". '
                    f"Its splits are: {', '.join(present)}."
                )
        if len(self.splits) < len(present) and not self.options.split:
            self.notices.append(
                Message(
                    f"Reading the split {default}, of: {', '.join(present)}. Choose others, or "
                    "all, with ",
                    Option("split"),
                    ".",
                )
            )


def until_finished(
    blocks: Iterator[Block], split: str | None, finished: Container[str | None]
) -> Iterator[Block]:
    """Stop before reading a block that is not needed, so that an error in it is never raised."""
    while split not in finished and (block := next(blocks, None)):
        yield block


def usual_split(present: Sequence[str]) -> str:
    if TRAIN in present or not present:
        return TRAIN
    return next(filter(is_train, present), present[0])
