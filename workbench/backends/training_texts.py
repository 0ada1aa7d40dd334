"""Which texts a tokenizer is trained on, and which are kept back to judge it on."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from workbench.backends.base import Frame
from workbench.data import Batch, Dataset
from workbench.data.fields import as_json
from workbench.data.split_names import is_train
from workbench.data.splits import Splitter
from workbench.progress import OnProgress, Progress

_MAX_HELD_OUT_BYTES = 20 << 20


@dataclass
class TrainingTexts:
    """A text is held out by its content, so its copies are too. A prefix or suffix is not data."""

    dataset: Dataset
    splitter: Splitter
    share: float
    seed: int
    path: Path
    on_progress: OnProgress
    trained_on: int = 0
    held_out: int = 0
    _held: set[int] = field(default_factory=set)

    def __iter__(self) -> Iterator[list[str]]:
        frames = list(map(Frame.of, self.dataset.selection.preparations.values()))
        fields = self.splitter.splitting.fields
        with self.path.open("wb") as file:
            for batch in self.dataset.reported("Counting words", self.on_progress, *fields):
                columns = self._to_learn_from(batch).texts.values()
                records = zip(*(column.to_pylist() for column in columns), strict=True)
                data = (
                    f.cut(text)[1] for own in records for f, text in zip(frames, own, strict=True)
                )
                texts = [text for text in data if not self._holds_out(text, file)]
                yield from (texts[start : start + 256] for start in range(0, len(texts), 256))
        self.on_progress(Progress("Choosing the tokens"))

    def _to_learn_from(self, batch: Batch) -> Batch:
        """The records of train, and of the splits that were asked for by name."""
        asked = self.dataset.source.splits
        splits = self.splitter.of_batch(batch)
        masks = [chosen for name, chosen in splits.items() if is_train(name) or name in asked]
        wanted = np.any([np.zeros(len(batch), bool), *masks], axis=0)
        return batch if wanted.all() else batch.take(np.flatnonzero(wanted))

    def _holds_out(self, text: str, file: BinaryIO) -> bool:
        key = zlib.crc32(text.encode(), self.seed)
        if key < self.share * (1 << 32) and file.tell() < _MAX_HELD_OUT_BYTES:
            self._held.add(key)
            file.write(as_json({"text": text}) + b"\n")
        is_held = key in self._held
        self.held_out += is_held
        self.trained_on += not is_held
        return is_held
