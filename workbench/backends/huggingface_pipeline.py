"""What the stages of a tokenizer.json do to text: enough to find each token's bytes."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import regex

from workbench.backends.subword import SPACE_MARKER
from workbench.tokens.trace import Trace

_BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")


class Pipeline:
    def __init__(self, tokenizer: Any) -> None:
        self.normalizers = list(stages(tokenizer.normalizer))
        self.pre_tokenizers = list(stages(tokenizer.pre_tokenizer))
        self._runnable = [build("normalizer", stage) for stage in self.normalizers]
        every = [*self.normalizers, *self.pre_tokenizers]
        self._is_byte_level = any(stage["type"] == "ByteLevel" for stage in every)
        markers = [stage["replacement"] for stage in every if stage["type"] == "Metaspace"]
        if any(SPACE_MARKER in (stage.get("content"), stage.get("prepend")) for stage in every):
            markers.append(SPACE_MARKER)
        self._marker = markers[0] if markers else " "
        model = tokenizer.model
        self._prefix = getattr(model, "continuing_subword_prefix", None) or ""
        self._suffix = getattr(model, "end_of_word_suffix", None) or ""
        decoders = stages(tokenizer.decoder)
        self._has_byte_pieces = getattr(model, "byte_fallback", False) or any(
            stage["type"] == "ByteFallback" for stage in decoders
        )

    def surface(self, piece: str) -> bytes:
        """The normalized text that a piece of the model stands for."""
        if self._has_byte_pieces and (byte := _BYTE_PIECE.fullmatch(piece)):
            return bytes.fromhex(byte[1])
        piece = piece.removeprefix(self._prefix) or piece
        piece = piece.removesuffix(self._suffix)
        if self._is_byte_level:
            spelled = piece.translate(_byte_alphabet()).encode("latin-1", "replace")
            return spelled.replace(self._marker.encode(), b" ")
        return self.unmarked(piece).encode()

    def starts_a_word(self, piece: str) -> bool:
        """In WordPiece, where the pieces that do not are the marked ones."""
        return bool(self._prefix) and not piece.startswith(self._prefix)

    def unmarked(self, text: str) -> str:
        return text.replace(self._marker, " ")

    def normalize(self, trace: Trace) -> Trace:
        """Follow the normalizers. Those that only add or strip spaces need no following."""
        for stage, normalizer in zip(self.normalizers, self._runnable, strict=True):
            if stage["type"] == "Replace":
                [(syntax, pattern)] = stage["pattern"].items()
                if (pattern, stage["content"]) != (" ", self._marker):
                    pattern = pattern if syntax == "Regex" else regex.escape(pattern)
                    trace = trace.replacing(pattern, stage["content"])
            elif stage["type"] == "Prepend":
                if stage["prepend"] not in (" ", self._marker):
                    trace = trace.replacing(r"\A", stage["prepend"])
            elif stage["type"] not in ("Strip", "ByteLevel"):
                trace = trace.through(normalizer.normalize_str)
        return trace if self._marker == " " else trace.replacing(regex.escape(self._marker), " ")


def stages(component: Any) -> Iterator[dict[str, Any]]:
    """The definitions of a normalizer, pre-tokenizer or decoder, with sequences laid flat."""
    if component is None:
        return
    stage = component if isinstance(component, dict) else json.loads(component.__getstate__())
    if stage["type"] != "Sequence":
        yield stage
        return
    for inner in next(value for value in stage.values() if isinstance(value, list)):
        yield from stages(inner)


def build(role: str, stage: dict[str, Any]) -> Any:
    """One stage alone, as the library runs it."""
    from tokenizers import Tokenizer

    shell = {role: stage, "model": {"type": "BPE", "vocab": {}, "merges": []}}
    return getattr(Tokenizer.from_str(json.dumps(shell)), role)


@cache
def _byte_alphabet() -> dict[int, int]:
    """Byte-level BPE spells the bytes that don't print with the characters from U+0100 on."""
    unprintable = [byte for byte in range(256) if byte == 0x20 or not chr(byte).isprintable()]
    return dict(enumerate(unprintable, 0x100))
