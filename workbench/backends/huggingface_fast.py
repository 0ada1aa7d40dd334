"""Which tokenizer.json pipelines splintr may run: those that tests/backends/test_accelerator.py
holds equal to the reference on every assigned code point."""

import re
from functools import partial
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
# The regexes of Llama 3 and of Qwen 2, which differ in how many digits go together.
SPLIT_PATTERNS = [
    rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+"
    rf"|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
    for digits in (r"\p{N}{1,3}", r"\p{N}")
]


def splintr_for(splintr: Any, text: str, pipeline: Pipeline, parse_special: bool) -> Engine | None:
    definition = orjson.loads(text)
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
    if kind == "BPE" and any(
        map(
            model.get,
            ["byte_fallback", "continuing_subword_prefix", "end_of_word_suffix", "unk_token"],
        )
    ):
        return None

    # splintr matches every added token that it is given, so special ones stay text by its not
    # knowing them. The finer rules of matching are left to the reference.
    matched = [t for t in definition["added_tokens"] if parse_special or not t["special"]]
    is_normalized = bool(pipeline.normalizers)
    fussy = [t for t in matched if t["lstrip"] or t["rstrip"] or t["single_word"]]
    if any(t["normalized"] and is_normalized and (kind != "BPE" or t in fussy) for t in matched):
        return None
    doubtful = [re.escape(token["content"]) for token in fussy]
    if kind == "Unigram":  # its vocabulary has the special strings as pieces
        doubtful += [re.escape(token["content"]) for token in definition["added_tokens"]]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    separator = {"id": SEPARATOR_ID, "content": SEPARATOR, **flags}
    definition |= {"added_tokens": [*matched, separator], "post_processor": None}
    build = partial(splintr.from_json_bytes, orjson.dumps(definition))
    return Engine(build, knows_separator=True, doubtful="|".join(doubtful))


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
