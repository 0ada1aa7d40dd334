"""Which tokenizer.json pipelines splintr may run: those that tests/backends/test_accelerator.py
holds equal to the reference on every assigned code point."""

import re
from typing import Any

import orjson

from workbench.backends.accelerator import SEPARATOR, SEPARATOR_ID, Engine
from workbench.backends.huggingface_pipeline import Pipeline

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
# The regexes of Llama 3 and of Qwen 2, which differ in how many digits go together.
SPLIT_PATTERNS = [
    rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+"
    rf"|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
    for digits in (r"\p{N}{1,3}", r"\p{N}")
]


def splintr_for(
    splintr: Any, definition: dict[str, Any], pipeline: Pipeline, parse_special: bool
) -> Engine | None:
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

    # splintr matches every added token that it is given, so special ones stay text by its not
    # knowing them.
    def is_matched(token: dict[str, Any]) -> bool:
        return parse_special or not token["special"]

    added = definition["added_tokens"]
    matched = list(filter(is_matched, added))
    normalized = [token for token in matched if token["normalized"] and pipeline.normalizers]
    if any(kind != "BPE" or _is_fussy(t) or _NFC_MAY_MAKE.search(t["content"]) for t in normalized):
        return None
    after_nfc = {token["content"] for token in normalized}
    doubtful = [
        token["content"]
        for token in added
        if kind == "Unigram"  # its vocabulary has the special strings as pieces
        or (token["content"] in after_nfc and _NFC_MAY_UNMAKE.search(token["content"]))
        or (_is_fussy(token) if is_matched(token) else matched)  # one that stays text hides others
    ]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    separator = {"id": SEPARATOR_ID, "content": SEPARATOR, **flags}
    definition |= {"added_tokens": [*matched, separator], "post_processor": None}
    pattern = "|".join(map(re.escape, doubtful))
    tried = tuple(f"a{token['content']} b" for token in matched)
    tokenizer = splintr.from_json_bytes(orjson.dumps(definition))
    return Engine(tokenizer, knows_separator=True, doubtful=pattern, hard_strings=tried)


def _is_fussy(token: dict[str, Any]) -> bool:
    """The finer rules of matching are left to the reference."""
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
