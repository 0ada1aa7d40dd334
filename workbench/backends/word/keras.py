"""`keras`: the ids of Keras' legacy text Tokenizer, with no need of TensorFlow."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from workbench.backends.vocabulary import Vocabulary
from workbench.backends.word.base import WordTokenizer, locate
from workbench.backends.word.batch import WordCounts
from workbench.config.tokenizers import KerasOptions
from workbench.tokens.columns import table_of
from workbench.tokens.spans import Mask, Span


class Keras(WordTokenizer):
    options_model = KerasOptions
    options: KerasOptions
    lowers_first = releases_gil = True

    def __init__(self, argument: str, options: KerasOptions) -> None:
        super().__init__(argument, options)
        self._to_spaces = str.maketrans(dict.fromkeys(options.filters, " "))

    def words(self, text: str) -> list[str]:
        return list(filter(None, text.translate(self._to_spaces).split(" ")))

    def spans(self, text: str) -> Iterable[Span]:
        return locate(self.words(text), text)

    def letters(self) -> Mask:
        return ~table_of(map(ord, f" {self.options.filters}"))

    @property
    def is_capped(self) -> bool:
        return super().is_capped or self.options.num_words is not None

    def save(self, folder: Path) -> dict[str, Any]:
        """Also write what Keras' own `tokenizer_from_json` reads."""
        options, ids = self.options, dict(self.fitted.ids)
        if options.oov_token is not None and self.fitted.unknown_id:
            ids[options.oov_token] = self.fitted.unknown_id
        tables = {"word_index": ids, "index_word": {n: word for word, n in ids.items()}}
        tables |= {name: {} for name in ("word_counts", "word_docs", "index_docs")}
        config = options.model_dump(include={"filters", "lower", "oov_token"})
        config |= {name: json.dumps(table) for name, table in tables.items()}
        stored = json.dumps({"class_name": "Tokenizer", "config": config})
        (folder / "keras_tokenizer.json").write_bytes(stored.encode())
        return super().save(folder)

    @property
    def drops_punctuation(self) -> bool:
        return bool(self.options.filters) or self.options.drop_punctuation

    def build_vocabulary(self, counts: WordCounts) -> Vocabulary:
        """Number words as Keras does: from 1, the unknown token first, ties in the order
        first seen."""
        options, words = self.options, self.ranked(counts, ties_as_seen=True)
        first_id, unknown_id = 1, None
        if options.oov_token is not None:
            # If the data has the OOV token as a word, Keras gives it that word's id, and id 1 is
            # unused.
            if (position := pc.index(words, options.oov_token).as_py()) >= 0:
                first_id, unknown_id = 2, position + 2
            else:
                words = pa.concat_arrays([pa.array([options.oov_token], words.type), words])
                unknown_id = 1
        limit = min(filter(None, [options.num_words, options.max_size, first_id + len(words)]))
        return Vocabulary.of(words[: limit - first_id], first_id, unknown_id)
