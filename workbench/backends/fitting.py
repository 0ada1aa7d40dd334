"""Which records a word vocabulary is fitted on: those of train."""

from collections.abc import Iterable, Mapping, Sequence

from workbench.backends.cut import Cut, by_record
from workbench.backends.word import WordTokenizer
from workbench.backends.word_counts import WordCounts
from workbench.data import Batch
from workbench.data.splits import Splitter, train_records
from workbench.tokens.spans import Mask


class TrainCounts:
    """The words of train. Data with no such split, as a test set alone, is counted whole."""

    def __init__(self) -> None:
        self.counts, self.has_train = WordCounts(), False

    def add(self, fields: list[Cut], splits: Mapping[str, Mask]) -> None:
        train = train_records(splits)
        if train is not None and not self.has_train:
            self.counts, self.has_train = WordCounts(), True
        if train is not None or not self.has_train:
            self.counts.add(by_record(fields), train)


def fit_all(
    tokenizers: Sequence[WordTokenizer], batches: Iterable[Batch], splitter: Splitter
) -> list[WordCounts]:
    """Give each its vocabulary, in one pass over the data."""
    counted = [TrainCounts() for _ in tokenizers]
    for batch in batches if tokenizers else ():
        splits = splitter.of_batch(batch)
        for tokenizer, own in zip(tokenizers, counted, strict=True):
            own.add(list(map(tokenizer.cut_batch, batch.texts.values())), splits)
    for tokenizer, own in zip(tokenizers, counted, strict=True):
        tokenizer.vocabulary = tokenizer.number(own.counts)
    return [own.counts for own in counted]
