"""`.subwords` files: the SubwordTextEncoder of TensorFlow Datasets."""

from pathlib import Path
from typing import Any

from workbench.backends.base import TokenRoles
from workbench.backends.subword.base import SubwordTokenizer
from workbench.config.base import Options
from workbench.data.sources.tfds_catalogue import text_module
from workbench.tokens import Kind, kind_of
from workbench.tokens.trace import Trace

_UNDERSCORE = "\\&undsc"  # TFDS's escape for it, since "_" stands for a space


class TfdsSubwords(SubwordTokenizer):
    options_model = Options  # it has no special tokens
    libraries = ("tensorflow-datasets",)
    roles = TokenRoles(pad=0)

    def __init__(self, argument: str, options: Options) -> None:
        super().__init__(argument, options)
        self._file = Path(argument).read_bytes()
        lines, _ = text_module("text_encoder").read_lines_from_file("SubwordTextEncoder", argument)
        subwords = [line[1:-1] for line in lines]
        self._encoder = text_module("subword_text_encoder").SubwordTextEncoder(subwords)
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

    def save(self, folder: Path) -> dict[str, Any]:
        path = folder / "tokenizer.subwords"
        path.write_bytes(self._file)
        return {"spec": str(path)}
