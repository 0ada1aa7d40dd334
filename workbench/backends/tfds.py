"""TensorFlow Datasets' own word tokenizer and subword encoder, with no need of TensorFlow."""

import importlib.util
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from workbench.backends.base import Frame, Specials
from workbench.backends.subword import SubwordTokenizer
from workbench.backends.vocabulary import Vocabulary
from workbench.backends.word import WordOptions, WordTokenizer, locate
from workbench.backends.word_counts import WordCounts
from workbench.data.columns import CODE_POINTS
from workbench.data.sources.tensorflow_stand_in import STAND_IN
from workbench.options import Options
from workbench.tokens import Kind, kind_of
from workbench.tokens.spans import Mask, Span
from workbench.tokens.trace import Trace

_UNDERSCORE = "\\&undsc"  # how subwords spell it, since their own "_" is a space


@cache
def _module(name: str) -> Any:
    """A private copy of a TFDS module, so that a program's own use of TFDS is left as it was."""
    spec = importlib.util.find_spec(f"tensorflow_datasets.core.deprecated.text.{name}")
    assert spec and spec.loader
    module: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.tf = STAND_IN
    if name != "text_encoder":
        module.text_encoder = _module("text_encoder")
    return module


@cache
def _alphanumerics() -> Mask:
    """By TFDS's own regex for the rest."""
    everything = np.arange(CODE_POINTS, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    table = np.ones(CODE_POINTS, bool)
    for others in _module("text_encoder").ALPHANUM_REGEX.finditer(everything):
        table[slice(*others.span())] = False
    return table


class TfdsOptions(WordOptions):
    alphanum_only: bool = True
    """Keep only runs of letters and digits. When off, the runs between them are tokens too."""


class Tfds(WordTokenizer):
    options_model = TfdsOptions
    options: TfdsOptions
    libraries = ("tensorflow-datasets",)
    lowers_first = releases_gil = True

    def __init__(self, argument: str, options: TfdsOptions) -> None:
        super().__init__(argument, options)
        self._tokenizer = _module("text_encoder").Tokenizer(alphanum_only=options.alphanum_only)
        self.keeps_whitespace = not options.alphanum_only

    def words(self, text: str) -> list[str]:
        words: list[str] = self._tokenizer.tokenize(text)
        return words

    def spans(self, text: str) -> Iterable[Span]:
        return locate(self.words(text), text)

    def letters(self) -> Mask:
        return _alphanumerics()

    def words_code(self) -> str:
        pattern = r"\w+" if self.options.alphanum_only else r"\w+|\W+"
        return f'words = re.compile(r"{pattern}").findall'

    def reserved_by_priority(self) -> list[str]:
        return self.reserved  # TFDS tries them in the order given

    @property
    def drops_punctuation(self) -> bool:
        return self.options.alphanum_only or self.options.drop_punctuation

    def number(self, counts: WordCounts) -> Vocabulary:
        """As TokenTextEncoder numbers: 0 pads, and the id after the last word is unknown."""
        words = self.ranked(counts)[: self._room_for_words()]
        return Vocabulary.of(words, first_id=1, unknown_id=len(words) + 1)


class TfdsSubwords(SubwordTokenizer):
    libraries = ("tensorflow-datasets",)
    specials = Specials(pad=0)

    def __init__(self, argument: str, options: Options) -> None:
        super().__init__(argument, options)
        self._file = Path(argument).read_bytes()
        lines, _ = _module("text_encoder").read_lines_from_file("SubwordTextEncoder", argument)
        subwords = [line[1:-1] for line in lines]
        self._encoder = _module("subword_text_encoder").SubwordTextEncoder(subwords)
        self._subwords: list[str] = ["", *self._encoder.subwords]

    @property
    def vocab_size(self) -> int:
        return int(self._encoder.vocab_size)

    def ids_of(self, texts: list[str]) -> list[Any]:
        return [self._encoder.encode(text) for text in texts]

    def surface(self, token_id: int) -> bytes:
        if token_id >= len(self._subwords):
            return bytes([token_id - len(self._subwords)]).replace(b"_", _UNDERSCORE.encode())
        return str(self._encoder.decode([token_id])).encode()

    def normalize(self, trace: Trace) -> Trace:
        return trace.replacing("_", _UNDERSCORE)

    def _kind(self, token_id: int, surface: bytes) -> Kind:
        return kind_of(surface.replace(_UNDERSCORE.encode(), b"_"))

    def _decode(self, ids: list[int]) -> str:
        return super()._decode(ids).replace(_UNDERSCORE, "_")

    def piece(self, token_id: int) -> str:
        if token_id < len(self._subwords):
            return self._subwords[token_id]
        return bytes([token_id - len(self._subwords)]).decode(errors="backslashreplace")

    def definition(self) -> bytes:
        return self._file

    def serving_code(self, frame: Frame) -> str:
        return """import tensorflow_datasets as tfds  # this class needs TensorFlow

encoder = tfds.deprecated.text.SubwordTextEncoder.load_from_file(f"{folder}/tokenizer")
content_ids = encoder.encode"""

    def save(self, folder: Path) -> dict[str, Any]:
        path = folder / "tokenizer.subwords"
        path.write_bytes(self._file)
        return {"spec": str(path)}
