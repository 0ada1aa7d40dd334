"""SentencePiece `.model` files."""

from functools import cached_property
from pathlib import Path
from typing import Any

from workbench.backends.base import Affixes, Step, TokenRoles
from workbench.backends.subword.base import SPACE_MARKER, SubwordTokenizer
from workbench.config.tokenizers import SubwordOptions
from workbench.errors import library_errors
from workbench.tokens.trace import Trace


class SentencePiece(SubwordTokenizer):
    libraries = ("sentencepiece",)
    releases_gil = True

    def __init__(self, argument: str, options: SubwordOptions) -> None:
        import sentencepiece

        super().__init__(argument, options)
        self._file = Path(argument).read_bytes()
        with library_errors(
            f"{argument} is not a SentencePiece model",
            "If it holds tiktoken ranks, as Llama 3's does, name it .tiktoken.",
        ):
            self._model = model = sentencepiece.SentencePieceProcessor(model_proto=self._file)
            self._normalizer = sentencepiece.SentencePieceNormalizer(
                model_proto=self._file,
                add_dummy_prefix=False,
                escape_whitespaces=False,
                remove_extra_whitespaces=False,
            )
        self.special_tokens = {
            model.id_to_piece(token_id): token_id
            for token_id in range(self.vocab_size)
            if model.is_control(token_id)
        }

    @property
    def vocab_size(self) -> int:
        return int(self._model.vocab_size())

    @cached_property
    def roles(self) -> TokenRoles:
        model = self._model
        roles = model.bos_id(), model.eos_id(), model.pad_id(), model.unk_id()
        bos, eos, pad, unknown = (None if token_id < 0 else token_id for token_id in roles)
        return TokenRoles(bos=bos, eos=eos, pad=pad, unknown=unknown)

    def ids_of(self, texts: list[str]) -> list[Any]:
        return list(self._model.encode(texts, return_type="numpy"))

    def _after_special_token(self, section: str) -> str:
        """A chat template writes the space that the model adds to each section, so remove one."""
        adds_a_space = self._model.normalize("a").startswith(SPACE_MARKER)
        is_written_out = self.options.parse_special and adds_a_space and section != " "
        return section.removeprefix(" ") if is_written_out else section

    def piece(self, token_id: int) -> str:
        return str(self._model.id_to_piece(token_id))

    def surface(self, token_id: int) -> bytes:
        piece = self.piece(token_id)
        if self._model.is_byte(token_id):
            return bytes.fromhex(piece[3:5])
        return piece.replace(SPACE_MARKER, " ").encode()

    def normalize(self, trace: Trace) -> Trace:
        return trace.through(self._normalizer.normalize).replacing(SPACE_MARKER, " ")

    def unknown_surfaces(self, text: str, affixes: Affixes) -> list[bytes]:
        plain = [section for section in self._sections(text, affixes) if isinstance(section, str)]
        return [
            piece.replace(SPACE_MARKER, " ").encode()
            for tokens in map(self._model.encode_as_offset_mapping, plain)
            for token_id, piece in zip(tokens["ids"], tokens["pieces"], strict=True)
            if self._model.is_unknown(token_id)
        ]

    def _decode(self, ids: list[int]) -> str:
        return str(self._model.decode(ids))

    def explain(self, text: str) -> list[Step]:
        return [
            Step("normalizer", [self._model.normalize(text)]),
            Step("model", self._model.encode_as_pieces(text)),
        ]

    def definition(self) -> bytes:
        return self._file

    def save(self, folder: Path) -> dict[str, Any]:
        path = folder / "tokenizer.model"
        path.write_bytes(self._file)
        return {"spec": str(path)}
