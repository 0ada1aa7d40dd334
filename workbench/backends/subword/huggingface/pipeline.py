"""The stages of a tokenizer.json: how they change text, and whether the fast engine may run
them."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import orjson
import regex

from workbench.backends.subword.base import SPACE_MARKER
from workbench.backends.subword.fast_engine import SEPARATOR, SEPARATOR_ID, SplintrEngine
from workbench.tokens.trace import Trace

_BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")
# The pipelines that splintr may run. The tests compare each with the reference on every code point.
_SHOWN_TO_MATCH = {
    ("BPE", "", "ByteLevel"),
    ("BPE", "NFC", "ByteLevel"),
    ("BPE", "", "Digits ByteLevel"),
    ("BPE", "", "Split ByteLevel"),
    ("BPE", "NFC", "Split ByteLevel"),
    ("WordPiece", "BertNormalizer", "BertPreTokenizer"),
    ("Unigram", "Precompiled", "WhitespaceSplit Metaspace"),
}
# The reference finds some added tokens after NFC, and splintr before.
_NFC_MAY_MAKE, _NFC_MAY_UNMAKE = re.compile(r"[K;`\x80-\U0010ffff]"), re.compile(r"[A-Za-z<=>]\Z")
_MAY_NORMALIZE_TO_UNK = "[<＜﹤](?:[unk]|[^ -~\n])+[>＞﹥]"
# The regexes of Llama 3 and of Qwen 2, which differ in how many digits go together.
SPLIT_PATTERNS = [
    rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+"
    rf"|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
    for digits in (r"\p{N}{1,3}", r"\p{N}")
]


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
        """WordPiece marks the pieces that continue a word, so an unmarked piece starts one."""
        return bool(self._prefix) and not piece.startswith(self._prefix)

    def unmarked(self, text: str) -> str:
        return text.replace(self._marker, " ")

    def normalize(self, trace: Trace) -> Trace:
        """Apply the normalizers to the trace. Those that only add or strip spaces are skipped."""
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
    """The stages of a normalizer, pre-tokenizer or decoder, with sequences flattened."""
    if component is None:
        return
    stage = component if isinstance(component, dict) else json.loads(component.__getstate__())
    if stage["type"] != "Sequence":
        yield stage
        return
    for inner in next(value for value in stage.values() if isinstance(value, list)):
        yield from stages(inner)


def build(role: str, stage: dict[str, Any]) -> Any:
    """Build a single stage as an object of the library."""
    from tokenizers import Tokenizer

    shell = {role: stage, "model": {"type": "BPE", "vocab": {}, "merges": []}}
    return getattr(Tokenizer.from_str(json.dumps(shell)), role)


@cache
def _byte_alphabet() -> dict[int, int]:
    """Byte-level BPE writes unprintable bytes as the characters from U+0100 on."""
    unprintable = [byte for byte in range(256) if byte == 0x20 or not chr(byte).isprintable()]
    return dict(enumerate(unprintable, 0x100))


def splintr_for(
    splintr: Any, definition: dict[str, Any], pipeline: Pipeline, parse_special: bool
) -> SplintrEngine | None:
    model = definition["model"]
    kind = model.get("type") or (
        "BPE" if "merges" in model else "Unigram" if "unk_id" in model else "WordPiece"
    )
    parts = (
        " ".join(stage["type"] for stage in stages)
        for stages in (pipeline.normalizers, pipeline.pre_tokenizers)
    )
    if (kind, *parts) not in _SHOWN_TO_MATCH or not all(map(_is_usual, pipeline.pre_tokenizers)):
        return None
    unusual = ["byte_fallback", "continuing_subword_prefix", "end_of_word_suffix", "unk_token"]
    if kind == "BPE" and any(map(model.get, unusual)):
        return None

    # splintr matches every added token that it is given. So it is not given the special tokens that
    # must stay text.
    def is_matched(token: dict[str, Any]) -> bool:
        return parse_special or not token["special"]

    added = definition["added_tokens"]
    matched = list(filter(is_matched, added))
    normalized = [token for token in matched if token["normalized"] and pipeline.normalizers]
    if any(
        kind != "BPE" or _has_matching_rules(t) or _NFC_MAY_MAKE.search(t["content"])
        for t in normalized
    ):
        return None
    after_nfc = {token["content"] for token in normalized}
    doubtful = [
        token["content"]
        for token in added
        if kind == "Unigram"  # its vocabulary also has the special tokens as pieces
        or (token["content"] in after_nfc and _NFC_MAY_UNMAKE.search(token["content"]))
        or (
            _has_matching_rules(token) if is_matched(token) else matched
        )  # an unmatched token can hide a matched one inside it
    ]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    separator = {"id": SEPARATOR_ID, "content": SEPARATOR, **flags}
    definition |= {"added_tokens": [*matched, separator], "post_processor": None}
    patterns = list(map(re.escape, doubtful))
    if kind == "Unigram" and model.get("unk_id") is not None:
        # splintr knows the unknown piece only by this name, so it can't be hidden from it.
        model["vocab"][model["unk_id"]][0] = "<unk>"
        patterns.append(_MAY_NORMALIZE_TO_UNK)
    pattern = "|".join(patterns)
    tried = tuple(f"a{token['content']} b" for token in matched)
    tokenizer = splintr.from_json_bytes(orjson.dumps(definition))
    return SplintrEngine(tokenizer, knows_separator=True, doubtful=pattern, hard_strings=tried)


def _has_matching_rules(token: dict[str, Any]) -> bool:
    """Texts that have such a token are left to the reference."""
    return bool(token["lstrip"] or token["rstrip"] or token["single_word"])


def _is_usual(stage: dict[str, Any]) -> bool:
    if stage["type"] == "Split":
        return bool(
            stage["pattern"].get("Regex") in SPLIT_PATTERNS
            and stage["behavior"] == "Isolated"
            and not stage["invert"]
        )
    if stage["type"] == "Metaspace":
        return bool(stage["prepend_scheme"] == "always" and stage["split"])
    return not stage.get("add_prefix_space") and stage.get("individual_digits", True)
