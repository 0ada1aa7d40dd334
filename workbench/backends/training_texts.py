"""Which texts a tokenizer is trained on, and which are kept back to judge it on."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from workbench.backends.base import Frame
from workbench.data import Batch, Dataset
from workbench.data.fields import as_json, as_label
from workbench.data.sampling import draws
from workbench.progress import OnProgress, Progress

_MAX_HELD_OUT_BYTES = 20 << 20


class Splitting(NamedTuple):
    """How an export would take records out of train."""

    by: str | None = None
    share: float = 0
    seed: int = 0


@dataclass
class TrainingTexts:
    """A text is held out by its content, so its copies are too. A prefix or suffix is not data."""

    dataset: Dataset
    splitting: Splitting
    share: float
    seed: int
    path: Path
    on_progress: OnProgress
    trained_on: int = 0
    held_out: int = 0
    _held: set[int] = field(default_factory=set)

    def __iter__(self) -> Iterator[list[str]]:
        frames = list(map(Frame.of, self.dataset.selection.preparations.values()))
        by = [self.dataset.field(self.splitting.by, "split_by")] if self.splitting.by else []
        with self.path.open("wb") as file:
            for batch in self.dataset.reported("Counting words", self.on_progress, *by):
                columns = self._of_train(batch, by).texts.values()
                records = zip(*(column.to_pylist() for column in columns), strict=True)
                data = (
                    f.cut(text)[1] for own in records for f, text in zip(frames, own, strict=True)
                )
                texts = [text for text in data if not self._holds_out(text, file)]
                yield from (texts[start : start + 256] for start in range(0, len(texts), 256))
        self.on_progress(Progress("Choosing the tokens"))

    def _of_train(self, batch: Batch, by: list[str]) -> Batch:
        is_train = draws(batch.numbers, self.splitting.seed) >= self.splitting.share
        for name in by:
            is_train &= [as_label(value).lower() == "train" for value in batch.values(name)]
        return batch if is_train.all() else batch.take(np.flatnonzero(is_train))

    def _holds_out(self, text: str, file: BinaryIO) -> bool:
        key = zlib.crc32(text.encode(), self.seed)
        if key < self.share * (1 << 32) and file.tell() < _MAX_HELD_OUT_BYTES:
            self._held.add(key)
            file.write(as_json({"text": text}) + b"\n")
        is_held = key in self._held
        self.held_out += is_held
        self.trained_on += not is_held
        return is_held
