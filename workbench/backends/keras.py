"""`keras`: the ids of Keras' legacy text Tokenizer, with no need of TensorFlow."""

from collections import Counter
from collections.abc import Iterable

from pydantic import Field

from workbench.backends.vocabulary import Vocabulary, numbered
from workbench.backends.word import Span, WordOptions, WordTokenizer, locate


class KerasOptions(WordOptions):
    lower: bool = True
    """Lower-case the text."""
    filters: str = '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n'
    """Characters that are read as a space."""
    num_words: int | None = Field(None, ge=2)
    """Ids stay below this number, so one word fewer is kept."""
    oov_token: str | None = None
    """The name of the unknown token. Without one, Keras drops unknown words."""


class Keras(WordTokenizer):
    options_model = KerasOptions
    options: KerasOptions
    lowers_first = True

    def __init__(self, argument: str, options: KerasOptions) -> None:
        super().__init__(argument, options)
        self._to_spaces = str.maketrans(dict.fromkeys(options.filters, " "))

    def words(self, text: str) -> list[str]:
        return list(filter(None, text.translate(self._to_spaces).split(" ")))

    def spans(self, text: str) -> Iterable[Span]:
        return locate(self.words(text), text)

    @property
    def drops_punctuation(self) -> bool:
        return bool(self.options.filters) or self.options.drop_punctuation

    def number(self, counts: Counter[str]) -> Vocabulary:
        """As Keras numbers: from 1, the unknown token first, ties in the order first seen."""
        options = self.options
        frequent = [word for word, count in counts.most_common() if count >= options.min_count]
        words = list(dict.fromkeys([*self.reserved, *frequent]))
        # An oov_token that is also in the data takes that word's id, as it does in Keras.
        ids = numbered(words if options.oov_token is None else [options.oov_token, *words], 1)
        limit = min(filter(None, [options.num_words, options.max_size, len(words) + 2]))
        kept = {word: token_id for word, token_id in ids.items() if token_id < limit}
        return Vocabulary(kept, None if options.oov_token is None else ids[options.oov_token])
