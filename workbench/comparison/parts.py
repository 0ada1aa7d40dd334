"""One shard's part of a comparison."""

from dataclasses import dataclass, field

import numpy as np

from workbench.backends import Frame
from workbench.backends.failures import first_failure
from workbench.backends.loading import Portable
from workbench.chat import Chat
from workbench.comparison.closeup import CloseUp, look_closely
from workbench.comparison.counting import Sliced, count_corpus, count_tokens
from workbench.comparison.sample import TextSample
from workbench.comparison.tally import Tally
from workbench.config import Config
from workbench.data import Batch
from workbench.data.batch import Receipt
from workbench.data.selection import Shard
from workbench.errors import WorkbenchError
from workbench.markers import Markers


@dataclass
class Part:
    receipt: Receipt
    corpus: Tally | None = None
    own: dict[int, Tally] = field(default_factory=dict)
    sample: TextSample = field(default_factory=TextSample)
    close: CloseUp | None = None
    failure: tuple[int, str] | None = None
    engine_has_erred: bool = False


@dataclass(frozen=True)
class Counting:
    """Called with a shard, here or in a worker."""

    tokenizers: list[Portable]
    markers: list[Markers]
    for_chat: dict[int, Portable]
    wanted: list[int]
    frames: list[Frame]
    by: str | None
    aligned_by: str | None
    config: Config

    def __call__(self, numbered: tuple[int, Shard]) -> Part:
        return self.count(numbered[1].read(), numbered[0])

    def count(self, batch: Batch, ordinal: int) -> Part:
        part = Part(batch.receipt)
        if not len(batch) or (batch.receipt.bad and not self.config.data.skip_bad_rows):
            return part
        sliced = Sliced(batch, self.frames, self.by, self.aligned_by)
        part.corpus = count_corpus(sliced)
        for number in self.wanted:
            tokenizer = self.tokenizers[number].get()
            chat = (
                Chat(self.for_chat[number].get(), self.config.export.train_on)
                if number in self.for_chat
                else None
            )
            try:
                part.own[number] = count_tokens(tokenizer, sliced, self.markers[number], chat)
            except WorkbenchError:
                part.failure = first_failure(tokenizer, batch, self.frames)
                if part.failure:
                    return part
                raise
            part.engine_has_erred |= tokenizer.engine_has_erred
        if self.config.compare.full:
            everything = TextSample.texts_of(sliced, np.arange(len(batch)))
            part.close = look_closely(everything, [portable.get() for portable in self.tokenizers])
        else:
            part.sample = TextSample.of(sliced, self.config.compare.sample_seed, ordinal)
        return part
