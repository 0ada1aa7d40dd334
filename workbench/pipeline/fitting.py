"""Fitting a word tokenizer's vocabulary. It is fitted on train alone."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from workbench.backends import Tokenizer, WordTokenizer
from workbench.backends.word.batch import WordBatch, WordCounts, by_record
from workbench.config import Config
from workbench.data import Batch, Dataset
from workbench.data.splits import Splitter, Splitting, train_records
from workbench.pipeline.loop import read_batches
from workbench.progress import OnProgress
from workbench.tokens.spans import Mask


class VocabularyFitter:
    """Counts the words of train. If the data has no train split, it counts all records."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = cast(WordTokenizer, tokenizer)
        self.counts, self.has_train = WordCounts(), False

    def add(self, fields: list[WordBatch], splits: Mapping[str, Mask]) -> None:
        train = train_records(splits)
        if train is not None and not self.has_train:
            self.counts, self.has_train = WordCounts(), True
        if train is not None or not self.has_train:
            self.counts.add(by_record(fields), train)

    def fit(self) -> None:
        self.tokenizer.vocabulary = self.tokenizer.build_vocabulary(self.counts)

    def extend(self) -> None:
        """For an append: new words get the next ids, and no old id changes."""
        words = self.tokenizer.ranked(self.counts)
        self.tokenizer.vocabulary = self.tokenizer.fitted.extended(words)


def fit_vocabularies(
    tokenizers: Sequence[Tokenizer], batches: Iterable[Batch], splitter: Splitter
) -> list[WordCounts]:
    """Fit each in one pass over the data. Returns their word counts."""
    fitters = list(map(VocabularyFitter, tokenizers))
    for batch in batches:
        splits = splitter.of_batch(batch)
        for fitter in fitters:
            fitter.add(list(map(fitter.tokenizer.split_batch, batch.texts.values())), splits)
    for fitter in fitters:
        fitter.fit()
    return [fitter.counts for fitter in fitters]


def fit_on_dataset(
    tokenizers: Sequence[Tokenizer], dataset: Dataset, config: Config, on_progress: OnProgress
) -> None:
    """Give each the vocabulary that an export with this config would."""
    if tokenizers:
        splitter = Splitter(Splitting.from_options(config.export), dataset)
        fields = splitter.splitting.fields
        batches = read_batches(dataset, fields, "Fitting vocabularies", on_progress)
        fit_vocabularies(tokenizers, batches, splitter)
