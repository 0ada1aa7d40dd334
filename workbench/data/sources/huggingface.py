"""`hf:DATASET`: a dataset streamed from the Hugging Face Hub."""

import os
import re
from collections.abc import Container, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from workbench.config.data import DataOptions
from workbench.data.blocks import Block, loaded
from workbench.data.fields import SPLIT
from workbench.data.readers.arrow import arrow_rows
from workbench.data.sources.base import Source, until_finished, usual_split
from workbench.errors import Option, WorkbenchError, import_extra, library_errors
from workbench.paths import is_confined

_ROWS_AT_A_TIME = 1000


class HubDataset(Source):
    is_remote = True

    def __init__(self, options: DataOptions) -> None:
        super().__init__(options)
        os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")  # no usage statistics
        datasets = import_extra("datasets", "hf", options.source)
        name, _, revision = options.source.removeprefix("hf:").partition("@")
        if is_confined() and (not re.fullmatch(r"[\w.-]+/[\w.-]+", name) or Path(name).exists()):
            raise WorkbenchError("On a shared server, hf: takes only a Hub id such as owner/name.")
        with library_errors(
            f"{options.source} can't be opened",
            "Name a subset with ",
            Option("table"),
            ". For a gated dataset, sign in with `hf auth login`.",
        ):
            self._streams = _streams(datasets, name, options.table, revision or None)
        present = [str(split) for split in self._streams]
        self.choose_splits(present, usual_split(present))

    def blocks(
        self, columns: frozenset[str] | None, finished: Container[str | None] = ()
    ) -> Iterator[Block]:
        for split in self.splits:
            yield from until_finished(self._blocks_of(split, columns), split, finished)

    def _blocks_of(self, split: str, columns: frozenset[str] | None) -> Iterator[Block]:
        origin, is_first = f"{self.options.source} ({split})", True
        with library_errors(f"{origin} can't be read"):
            for table in self._streams[split].with_format("arrow").iter(_ROWS_AT_A_TIME):
                for batch in table.combine_chunks().to_batches():
                    for rows in arrow_rows(batch, columns):
                        yield Block(origin, "row", None, loaded(rows), {SPLIT: split}, is_first)
                        is_first = False


def _streams(datasets: Any, name: str, subset: str | None, revision: str | None) -> Any:
    load = partial(datasets.load_dataset, name, subset, revision=revision, streaming=True)
    streams = load()
    first = next(iter(streams.values()))
    if first.info.builder_name != "csv":
        return streams
    # pandas would read "NA" as missing and "007" as 7.
    names: dict[str, Any] = next(iter(first), {})
    texts = datasets.Features({column: datasets.Value("string") for column in names})
    declared = datasets.load_dataset_builder(name, subset, revision=revision).info.features
    return load(features=declared or texts, keep_default_na=False, na_values=[""])
