"""`tf-text:NAME`: the tokenizers of tensorflow-text that need no vocabulary file."""

import numpy as np

from workbench.backends.word.base import WordTokenizer
from workbench.config.tokenizers import WordOptions
from workbench.errors import WorkbenchError, did_you_mean, import_extra
from workbench.tokens import WHITESPACE, Ints
from workbench.tokens.spans import byte_offsets

NAMES = ("WhitespaceTokenizer", "UnicodeScriptTokenizer", "UnicodeCharTokenizer")


class TfText(WordTokenizer):
    libraries = ("tensorflow", "tensorflow-text")

    def __init__(self, argument: str, options: WordOptions) -> None:
        super().__init__(argument, options)
        names = {name.lower().removesuffix("tokenizer"): name for name in NAMES}
        name = names.get(argument.lower().removesuffix("tokenizer"))
        if name is None:
            raise WorkbenchError(
                f'tf-text has no tokenizer "{argument}" here.{did_you_mean(argument, NAMES)} '
                f"The choices are: {', '.join(NAMES)}. For WordPiece or SentencePiece, "
                "give the path of the vocab.txt or .model file."
            )
        library = import_extra("tensorflow_text", "tf", f"tf-text:{argument}")
        self._tokenizer = getattr(library, name)()
        self.keeps_whitespace = name == "UnicodeCharTokenizer"

    def spans(self, text: str) -> Ints:
        _, starts, ends = self._tokenizer.tokenize_with_offsets(text)
        # WhitespaceTokenizer leaves half of a wide space on the token before it: round down.
        spans = np.stack([starts.numpy(), ends.numpy()], axis=1)
        return np.searchsorted(byte_offsets(text), spans, side="right") - 1

    def as_piece(self, word: str) -> str:
        if not self.keeps_whitespace and word not in self.reserved:
            word = "".join(character for character in word if character not in WHITESPACE)
        return super().as_piece(word)
