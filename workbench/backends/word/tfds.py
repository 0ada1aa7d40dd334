"""`tfds`: the word tokenizer of TensorFlow Datasets, with no need of TensorFlow."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from workbench.backends.vocabulary import Vocabulary
from workbench.backends.word.base import WordTokenizer, locate
from workbench.backends.word.batch import WordCounts
from workbench.config.tokenizers import TfdsOptions
from workbench.data.sources.tfds_catalogue import text_module
from workbench.tokens.columns import CODE_POINTS
from workbench.tokens.spans import Mask, Span


@cache
def _alphanumerics() -> Mask:
    """A table of the characters that TFDS's own regex counts as alphanumeric."""
    everything = np.arange(CODE_POINTS, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    table = np.ones(CODE_POINTS, bool)
    for others in text_module("text_encoder").ALPHANUM_REGEX.finditer(everything):
        table[slice(*others.span())] = False
    return table


class Tfds(WordTokenizer):
    options_model = TfdsOptions
    options: TfdsOptions
    libraries = ("tensorflow-datasets",)
    lowers_first = releases_gil = True

    def __init__(self, argument: str, options: TfdsOptions) -> None:
        super().__init__(argument, options)
        self._tokenizer = text_module("text_encoder").Tokenizer(alphanum_only=options.alphanum_only)
        self.keeps_whitespace = not options.alphanum_only

    def words(self, text: str) -> list[str]:
        words: list[str] = self._tokenizer.tokenize(text)
        return words

    def spans(self, text: str) -> Iterable[Span]:
        return locate(self.words(text), text)

    def letters(self) -> Mask:
        return _alphanumerics()

    def reserved_by_priority(self) -> list[str]:
        return self.reserved  # TFDS tries them in the order given

    @property
    def drops_punctuation(self) -> bool:
        return self.options.alphanum_only or self.options.drop_punctuation

    def build_vocabulary(self, counts: WordCounts) -> Vocabulary:
        """Number words as TokenTextEncoder does: 0 is padding, and unknown follows the last
        word."""
        words = self.ranked(counts)[: self._room_for_words()]
        return Vocabulary.of(words, first_id=1, unknown_id=len(words) + 1)
