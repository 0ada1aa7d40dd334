"""Fit the vocabularies of several word tokenizers in one pass over the data."""

from collections.abc import Iterable, Sequence

from workbench.backends.word import WordTokenizer
from workbench.backends.word_counts import WordCounts
from workbench.data import Batch


def fit_all(tokenizers: Sequence[WordTokenizer], batches: Iterable[Batch]) -> None:
    counts = {tokenizer: WordCounts() for tokenizer in tokenizers}
    for batch in batches if tokenizers else ():
        for tokenizer, own in counts.items():
            own.add(tokenizer.cut_batch(batch.all_texts()))
    for tokenizer, own in counts.items():
        tokenizer.vocabulary = tokenizer.number(own)
