"""What many tests need: public data, served models and hard text."""

import json
from functools import cache
from pathlib import Path

import pytest
from hypothesis import strategies as st

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests" / "cases"
GPT2 = "hf:openai-community/gpt2"
BERT = "hf:google-bert/bert-base-uncased"
T5 = "hf:google-t5/t5-small"
SMOLLM = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
SERVED = [
    GPT2,
    BERT,
    T5,
    SMOLLM,
    "hf:google-bert/bert-base-multilingual-cased",
    "hf:FacebookAI/roberta-base",
    "hf:FacebookAI/xlm-roberta-base",
    "hf:answerdotai/ModernBERT-base",
    "hf:EleutherAI/pythia-70m",
    "hf:sentence-transformers/all-MiniLM-L6-v2",
]

HARD_PIECES = [
    *[" ", " ", "  ", "\n", "\r\n", "\t", "\xa0", "\u3000", "\u2028", "\x85", "\x1c", "\u1680"],
    *["\x00", "\x04", "\x10", "\u200b", "\u200d", "\ufeff", "\ufffd", "\u2581", "\xad", "\u202e"],
    *["\u0301", "\u0323", "\u0338", "\ufe0f", "\u0958", "\u1100\u1161", "\u3131\u314f", "\uff9e"],
    *["İ", "Σ", "ß", "ﬁ", "㍿", "½", "¨", "한", "中文", "ｶ", "मेरी", "مرحبا", "🦉", "👩‍🔬", "🇩🇪"],
    *["the", "Fox", "don't", "U.S.", "3.14", "a", "e", "_", "##", "...", "!", "("],
    *[":)", "{", "\\&undsc"],
    *["<|endoftext|>", "</s>", "<unk>", "[UNK]", "[CLS]", "<mask>", "<start>", "<0x41>", "<tool>"],
]  # fmt: skip
_piece = st.sampled_from(HARD_PIECES) | st.sampled_from(HARD_PIECES[::-1])
hard_text = st.lists(_piece | st.characters(codec="utf-8"), max_size=14).map("".join)


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public test data is not at {path}")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@cache
def udhr():
    return [row["text"] for row in read_jsonl(shared("text/udhr.jsonl"))]


@cache
def sample(name, field="text"):
    return [row[field] for row in read_jsonl(ROOT / "sample_data" / f"{name}.jsonl")]


@cache
def sample_texts():
    return [*sample("news", "article")[:20], *sample("unicode"), *sample("posts"), *sample("code")]


@cache
def hub_file(spec, name):
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(spec.removeprefix("hf:"), name))


@cache
def reference(spec):
    """The tokenizers library on the model's own file, with special-token strings as text."""
    from tokenizers import Tokenizer
    from tokenizers.models import Unigram

    tokenizer = Tokenizer.from_file(str(hub_file(spec, "tokenizer.json")))
    if isinstance(tokenizer.model, Unigram):  # its pieces for special tokens would match text
        file = json.loads(hub_file(spec, "tokenizer.json").read_bytes())
        special = {token["content"] for token in file["added_tokens"] if token["special"]}
        pieces = [("" if p in special else p, score) for p, score in file["model"]["vocab"]]
        tokenizer.model = Unigram(pieces, file["model"]["unk_id"], byte_fallback=False)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return tokenizer


def reference_ids(spec, texts, template=False):
    return [row.ids for row in reference(spec).encode_batch(texts, add_special_tokens=template)]


def rows_of(ids):
    ends = ids.lengths.cumsum()
    return [ids.values[end - n : end].tolist() for n, end in zip(ids.lengths, ends, strict=True)]
