"""Batch encoding against the reference library: not one id may differ."""

import json
import random
import sys
import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
import regex

import workbench
from tests.support import (
    GPT2,
    HARD_PIECES,
    SERVED,
    SMOLLM,
    T5,
    hub_file,
    read_jsonl,
    reference_ids,
    rows_of,
    sample_texts,
    shared,
    udhr,
    write_jsonl,
)
from workbench.backends import Ids, load_tokenizer
from workbench.backends.subword import fast_engine
from workbench.backends.subword.huggingface.pipeline import SPLIT_PATTERNS


@cache
def hard_texts():
    assigned = [
        chr(n)
        for n in range(sys.maxunicode + 1)
        if unicodedata.category(chr(n)) not in ("Cn", "Cs", "Co")
    ]
    early = [chr(n) for n in range(0x3400)]  # the newest code points here too
    marks = [c for c in early if unicodedata.category(c) in ("Mn", "Mc", "Cn")][:900]
    pieces = [
        *HARD_PIECES,
        "   ",
        "'s",
        "'LL",
        "\n\n",
        "12345",
        "|||IP_ADDRESS|||",
        "<|im_start|>",
        "ab" * 60,
        fast_engine.SEPARATOR,
    ]
    draw = random.Random(7)
    pools = [pieces, pieces, pieces, marks, early, early]
    generated = [
        "".join(draw.choice(draw.choice(pools)) for _ in range(draw.randrange(12)))
        for _ in range(8000)
    ]
    every_point = [" a".join(assigned[n : n + 8]) for n in range(0, len(assigned), 8)]
    # Two libraries may know different versions of Unicode.
    newest = [
        c
        for c in regex.findall(r"\P{Cn}", "".join(map(chr, range(0x20000))))
        if unicodedata.category(c) == "Cn"
    ]
    every_point += [
        f"{c}{after}"
        for c in newest
        if not "\U00010000" <= c < "\U00017000"
        for after in ("'s", "100")
    ]
    public = [
        row.get("text") or row["article"]
        for name in ("alice", "comments", "wikinews")
        for row in read_jsonl(shared(f"text/{name}.jsonl"))
    ]
    return [*udhr(), *public, *sample_texts(), *generated, *every_point, "\U00011935\U00011930"]


def check_equal(tokenizer, expected):
    fast = tokenizer.encode_batch(hard_texts())
    assert (tokenizer.engine, tokenizer.engine_mismatched) == ("splintr-rs", False)
    assert [
        text
        for text, ours, theirs in zip(hard_texts(), rows_of(fast), expected, strict=True)
        if ours != theirs
    ] == []


@pytest.mark.parametrize("spec", SERVED)
@pytest.mark.long
def test_served_models(spec):
    check_equal(load_tokenizer(spec), reference_ids(spec, hard_texts()))


@pytest.mark.long
def test_with_special_strings_as_tokens():
    tokenizer = load_tokenizer(SMOLLM, parse_special=True)
    check_equal(tokenizer, rows_of(Ids.of(tokenizer.ids_of(hard_texts()))))


@pytest.mark.parametrize(
    ("pattern", "normalizer"),
    list(zip(SPLIT_PATTERNS, [None, {"type": "NFC"}], strict=True)),
    ids=["llama", "qwen"],
)
@pytest.mark.long
def test_the_pipelines_of_llama_3_and_qwen(pattern, normalizer, tmp_path):
    definition = json.loads(hub_file(GPT2, "tokenizer.json").read_bytes())
    split = {
        "type": "Split",
        "pattern": {"Regex": pattern},
        "behavior": "Isolated",
        "invert": False,
    }
    stages = [
        split,
        {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False},
    ]
    definition |= {
        "normalizer": normalizer,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": stages},
    }
    definition["model"]["ignore_merges"] = normalizer is None
    (tmp_path / "tokenizer.json").write_text(json.dumps(definition))
    tokenizer = load_tokenizer(tmp_path)
    check_equal(tokenizer, rows_of(Ids.of(tokenizer.ids_of(hard_texts()))))


@pytest.mark.parametrize("pattern", ["r50k_base", "cl100k_base", "o200k_base"])
@pytest.mark.long
def test_tiktoken(pattern, r50k_file):
    tokenizer = load_tokenizer(r50k_file, pattern=pattern)
    check_equal(tokenizer, tokenizer.ids_of(hard_texts()))


def test_it_is_not_used_when_switched_off_missing_or_unproven(monkeypatch, tmp_path):
    definition = json.loads(hub_file(GPT2, "tokenizer.json").read_bytes())
    (tmp_path / "tokenizer.json").write_text(
        json.dumps(definition | {"normalizer": {"type": "NFKC"}})
    )
    tokenizers = [load_tokenizer(GPT2, accelerate=False), load_tokenizer(tmp_path)]
    for tokenizer in tokenizers:
        tokenizer.encode_batch(udhr())
    monkeypatch.setitem(sys.modules, "splintr", None)
    tokenizers.append(load_tokenizer(GPT2))
    assert rows_of(tokenizers[-1].encode_batch(udhr())) == reference_ids(GPT2, udhr())
    assert {tokenizer.engine for tokenizer in tokenizers} == {"tokenizers"}


@pytest.fixture
def faulty_engine(tmp_path, monkeypatch):
    """Wrong on " the" throughout, where a spot check sees it only in the last shard."""
    monkeypatch.setattr("workbench.data.readers.file.BLOCK_BYTES", 300_000)
    right = fast_engine.CheckedEngine._fast

    def wrong(self, texts):
        ids = right(self, texts)
        return Ids(np.where(ids.values == 262, 0, ids.values).astype(np.int32), ids.lengths)

    monkeypatch.setattr(fast_engine.CheckedEngine, "_fast", wrong)
    texts = ["in the end", *["quiet words only " * 20] * 1800, *["all the time " * 20] * 1500]
    return write_jsonl(tmp_path / "in.jsonl", [{"text": text} for text in texts]), texts


def test_a_mismatch_redoes_all_that_the_engine_touched_and_is_reported(
    faulty_engine, cli, tmp_path
):
    source, texts = faulty_engine
    assert (
        "All records were encoded again"
        in cli("export", source, "-t", GPT2, "-o", tmp_path / "out", "--workers", 1).err
    )
    bundle = workbench.open_bundle(tmp_path / "out")
    assert [row["input_ids"].tolist() for row in bundle] == reference_ids(GPT2, texts)
    assert bundle.manifest.inputs[0].engine == "tokenizers"
    assert fast_engine.MISMATCH in bundle.manifest.inputs[0].notices[0]


def test_a_mismatch_in_a_comparison(faulty_engine):
    comparison = workbench.compare(faulty_engine[0], [GPT2], workers=1)
    assert "encoded again" in comparison.data.notices[-1]
    assert comparison.tokenizers[0].engine == "tokenizers"


def test_the_manifest_names_the_engine(tmp_path):
    bundle = workbench.export(shared("text/udhr.jsonl"), GPT2, tmp_path / "out")
    assert bundle.manifest.inputs[0].engine == "splintr-rs"
    assert workbench.verify(bundle.path, full=True)


def test_texts_that_are_joined_in_several_groups_keep_their_rows(monkeypatch):
    monkeypatch.setattr(fast_engine, "_JOINED_BYTES", 700)
    texts = ["", "", *udhr(), "", " ", fast_engine.SEPARATOR, ""]
    tokenizer = load_tokenizer(GPT2)
    assert rows_of(tokenizer.encode_batch(texts)) == reference_ids(GPT2, texts)
    assert tokenizer.engine == "splintr-rs"


@pytest.mark.parametrize(
    ("spec", "added", "text"),
    [
        ("hf:EleutherAI/pythia-70m", "café", "a cafe\u0301"),
        ("hf:EleutherAI/pythia-70m", "cafe", "a cafe\u0301"),
        ("hf:EleutherAI/pythia-70m", "5K.", "a 5\u212a."),
        (GPT2, "<|", "a<|endoftext|>"),
    ],
)
def test_added_tokens_that_the_two_would_find_in_other_places(spec, added, text):
    tokenizer, texts = load_tokenizer(spec, added_tokens=[added]), ["plain words " * 999] * 30
    assert rows_of(tokenizer.encode_batch([text, *texts]))[0] == list(tokenizer.encode(text).ids)


def test_an_added_token_that_the_reference_numbers_otherwise_than_its_file(tmp_path):
    definition = json.loads(hub_file(GPT2, "tokenizer.json").read_bytes())
    [own] = definition["added_tokens"]
    definition["added_tokens"] += [own | {"id": 50300, "content": "<tool>", "special": False}]
    (tmp_path / "tokenizer.json").write_text(json.dumps(definition))
    ids = load_tokenizer(tmp_path).encode_batch(["a<tool>", *["plain words " * 999] * 30])
    assert rows_of(ids)[0] == [64, 50257]


def test_many_small_batches_add_up_to_starting_the_engine():
    tokenizer, engines = load_tokenizer(GPT2), []
    for _ in range(3):
        tokenizer.encode_batch(["plain words " * 10_000])
        engines.append(tokenizer.engine)
    assert engines == ["tokenizers", "tokenizers", "splintr-rs"]


def test_t5_uses_the_fast_engine_on_ordinary_text_and_keeps_special_tokens_as_text():
    tokenizer = load_tokenizer(T5)
    spelled = ["a <unk> b", "＜unk＞", "<ｕn\x01k>", "＜/s＞"]
    texts = pa.array(["Plain words, {and} an unknown <b>.", *spelled], pa.large_string())
    engine = tokenizer._checked_engine
    assert engine._for_the_reference(texts).tolist() == [False, True, True, True, False]
    assert engine.encode(texts).tolist() == reference_ids(T5, texts.to_pylist())
