import json
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench
from tests.support import (
    BERT,
    GPT2,
    SMOLLM,
    T5,
    hard_text,
    reference_ids,
    sample,
    shared,
    write_jsonl,
)
from workbench.backends import Affixes, load_tokenizer
from workbench.backends.loading import PicklableTokenizer
from workbench.comparison import count_batch, formulas, job
from workbench.comparison.counts import Counts
from workbench.config import DataOptions
from workbench.data import Dataset
from workbench.pipeline.encoders import encoder_for
from workbench.pipeline.special_tokens import SpecialIds
from workbench.render.escaping import as_csv


@pytest.fixture
def compare(tmp_path):
    def run(rows, tokenizers, **options):
        rows = [{"text": row} if isinstance(row, str) else row for row in rows]
        source = write_jsonl(tmp_path / f"in{len(list(tmp_path.iterdir()))}.jsonl", rows)
        return workbench.compare(source, tokenizers, **{"workers": 1, **options})

    return run


def finding(comparison, check, position=0):
    return next(
        f for f in comparison.to_json()["tokenizers"][position]["findings"] if f["check"] == check
    )


def test_published_renyi_values(compare):
    text = "pick @@ed pick @@l @@ed pick @@les"
    assert compare([text], ["whitespace"]).summary.renyi_efficiency[0] == pytest.approx(
        0.8265064834225245
    )
    assert formulas.efficiency(np.array([3, 2, 1, 1]), 3) == pytest.approx(0.8031528501359657)


def test_every_figure_on_a_case_worked_out_by_hand(compare):
    # whitespace: [é,] [12] | [ab] [ab] [é]     chars: 5 | 7
    comparison = compare(["é, 12", "ab ab é"], ["whitespace", "chars"], context_length=6, width=10)
    words, chars = comparison.to_json()["tokenizers"]
    assert [comparison.to_json()[name] for name in ("records", "bytes", "characters", "words")] == [
        2,
        14,
        12,
        5,
    ]
    assert (words["tokens"], chars["tokens"], chars["tokens_saved"]) == (5, 12, -7)
    assert (chars["change"], chars["bytes_per_token"], chars["characters_per_token"]) == (
        7 / 5,
        14 / 12,
        1,
    )
    assert (words["fertility"], chars["fertility"]) == (1, 12 / 5)
    assert (words["continued_words"], chars["continued_words"]) == (0, 4 / 5)
    assert (words["vocabulary_used"], chars["vocabulary_used"], words["embedding_parameters"]) == (
        4,
        7,
        60,
    )
    assert words["shannon_efficiency"] == pytest.approx(
        -(0.4 * math.log(0.4) + 0.6 * math.log(0.2)) / math.log(4)
    )
    assert {kind: share * 12 for kind, share in chars["kinds"].items() if share} == {
        "word": 6,
        "number": 2,
        "punctuation": 1,
        "whitespace": 3,
    }
    assert chars["lengths"] == {"p50": 5, "p90": 7, "p99": 7, "max": 7}
    assert (chars["records_over"], chars["tokens_over"]) == (1, 1)
    assert comparison.at(4).to_json()["tokenizers"][1]["tokens_over"] == 4
    assert chars["interval"] == pytest.approx([7 / 3 - 1, 5 / 2 - 1])
    [pair] = comparison.to_json()["pairs"]
    assert pair["agreement"] == 3 / 7
    assert pair["first_difference"] == {"record": 0, "token": 0, "span": [0, 2]}
    costliest = chars["costly_words"][0]
    assert costliest == {
        "word": "ab",
        "count": 2,
        "extra_tokens": 2,
        "splits": [["ab"], ["a", "b"]],
        "place": [1, 0, 2],
    }
    assert [(r["disagreement"], r["tokens"]) for r in comparison.to_json()["worst_records"]] == [
        (2 / 3, [2, 5]),
        (2 / 4, [3, 7]),
    ]


def test_lengths_include_what_the_export_would_add(compare):
    assert compare(["a"], [BERT]).to_json()["tokenizers"][0]["lengths"]["max"] == 3
    assert compare(["a"], [GPT2], format="bin").to_json()["tokenizers"][0]["lengths"]["max"] == 2
    assert compare(["a"], [BERT], add="none").to_json()["tokenizers"][0]["tokens"] == 1


def test_premiums_count_only_texts_that_both_languages_have(compare):
    rows = [
        ("en", 1, "ab"),
        ("en", 2, "ab"),
        ("de", 1, "abcd"),
        ("de", 3, "x" * 50),
        ("fr", 2, "abcdef"),
    ]
    rows = [{"lang": lang, "key": key, "text": text} for lang, key, text in rows]
    [own] = compare(rows, ["chars"], by="lang", aligned_by="key").to_json()["tokenizers"]
    assert {lang: part["premium"] for lang, part in own["slices"].items()} == {
        "en": 1,
        "de": 2,
        "fr": 3,
    }
    assert own["gini"] == pytest.approx(
        sum(abs(a - b) for a in (1, 2, 3) for b in (1, 2, 3)) / (2 * 9 * 2)
    )
    assert own["worst_slice"] == "fr"


def test_the_interval_is_paired_seeded_and_near_a_plain_bootstrap(compare):
    texts = [
        row["text"] for row in map(json.loads, shared("text/alice.jsonl").read_bytes().splitlines())
    ]
    interval = compare(texts, [GPT2, BERT]).to_json()["tokenizers"][1]["interval"]
    assert interval == compare(texts, [GPT2, BERT]).to_json()["tokenizers"][1]["interval"]
    one, other = (np.array(list(map(len, reference_ids(spec, texts)))) for spec in (GPT2, BERT))
    drawn = np.random.default_rng(1).integers(len(texts), size=(4000, len(texts)))
    plain = np.percentile(other[drawn].sum(1) / one[drawn].sum(1) - 1, [2.5, 97.5])
    assert interval == pytest.approx(plain, abs=0.15 * (plain[1] - plain[0]))


def test_t5_on_chinese_loses_text_and_is_not_called_efficient(cli):
    arguments = ["compare", shared("text/udhr.jsonl"), "--where", "lang~^zh", "-t", GPT2, "-t", T5]
    gpt2, t5 = cli(*arguments, "--json").lines[0]["tokenizers"]
    assert t5["tokens"] < gpt2["tokens"]
    assert (gpt2["loses_text"], t5["loses_text"]) == (False, True)
    result = cli(*arguments, "--fail-on", "fail", status=1)
    assert result.out.startswith(f"{T5} loses text")
    assert f"{T5} ⚠ loses text" in result.out
    assert f"{T5}: unknown tokens" in result.err


@pytest.mark.parametrize(
    ("spec", "text", "check", "level", "causes"),
    [
        (BERT, "re\x04d", "lost_text", "fail", {"\x04": 1}),
        ("tfds", "a, b", "lost_text", "warn", {",": 1}),
        ("tfds", "a, 🦉", "lost_text", "fail", {"🦉": 1}),
        (T5, "x {y", "unknown_tokens", "fail", {"{": 1}),
        (
            {"spec": "whitespace", "min_count": 2},
            "fine rare",
            "unknown_tokens",
            "warn",
            {"rare": 1},
        ),
        (T5, "a  b", "round_trip", "warn", {"whitespace": 1}),
        (BERT, "Tea", "round_trip", "warn", {"case": 1}),
        (T5, "ﬁn", "round_trip", "warn", {"normal form": 1}),
        (BERT, "café", "round_trip", "fail", {"real loss": 1}),
        (GPT2, "a <|endoftext|>", "special_strings", "warn", {"<|endoftext|>": 1}),
        (T5, "a </s>", "special_strings", "warn", {"</s>": 1}),
        ({"spec": GPT2, "pad_token": "!"}, "a!", "control_ids", "fail", {"!": 1}),
        (BERT, " ", "empty_records", "warn", {"some text": 1}),
    ],
    ids=str,
)
def test_each_check_names_its_cause_and_its_record(compare, spec, text, check, level, causes):
    found = finding(compare(["fine", text], [spec]), check)
    assert (found["level"], found["causes"], found["examples"]) == (level, causes, [1])


def test_a_clean_tokenizer_passes_and_own_markers_are_no_fault(compare):
    comparison = compare(sample("posts"), [GPT2], prepare={"*": {"suffix": "<|endoftext|>"}})
    assert set(comparison.findings.level) == {"pass"}
    saved = finding(compare(["a"], ["hf:sentence-transformers/all-MiniLM-L6-v2"]), "saved_settings")
    assert (saved["level"], set(saved["causes"])) == ("warn", {"truncation", "padding"})


def test_one_lost_byte_is_found_beyond_the_sample(compare, small_blocks):
    texts = ["plain words here"] * 3000
    texts[2345] = "red\x04fox"
    comparison = compare(texts, [SMOLLM])
    assert (comparison.to_json()["sample"], finding(comparison, "lost_text")["examples"]) == (
        1200,
        [2345],
    )
    everything = compare(texts, [SMOLLM], full=True)
    assert (everything.data.scope, finding(everything, "round_trip")["examples"]) == (
        "every record",
        [2345],
    )


def test_two_versions_of_one_tokenizer(compare, r50k_file, small_blocks):
    texts = [*["plain words"] * 500, "call <tool> now"]
    comparison = compare(
        texts, [GPT2, {"spec": GPT2, "name": "grown", "added_tokens": ["<tool>"]}, r50k_file]
    )
    grown, same, _ = comparison.to_json()["pairs"]
    assert (grown["added"], grown["removed"]["count"], grown["renumbered"]["count"]) == (
        {"count": 1, "first": ["<tool>"]},
        0,
        0,
    )
    assert (grown["overlap"], grown["first_difference"]["record"]) == (50257 / 50258, 500)
    assert (same["identical"], same["overlap"], same["agreement"]) == (True, 1, 1)


TOKENIZERS = {}


@settings(max_examples=40)
@given(
    rows=st.lists(st.tuples(hard_text, st.sampled_from("abc")), min_size=1, max_size=8),
    cuts=st.sets(st.integers(1, 7)),
    spec=st.sampled_from([BERT, "tfds"]),
)
def test_counts_merged_in_any_split_equal_one_pass(rows, cuts, spec, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [{"text": text, "by": by} for text, by in rows])
    [batch] = Dataset(DataOptions(source=str(source))).batches(("by",))
    tokenizer = TOKENIZERS[spec] = TOKENIZERS.get(spec) or load_tokenizer(spec)

    def merged(edges, count):
        totals = Counts()
        for start, end in zip([0, *edges], [*edges, len(rows)], strict=True):
            part = batch.take(slice(start, end))
            part.numbers -= start
            totals.add(count(count_batch.SlicedBatch(part, [Affixes()], "by", "by")), start)
        counts = {
            name: [column.tolist() for column in vars(own).values()]
            for name, own in totals.counts.items()
        }
        # Which characters are unknown is asked only of a shard that has an unknown token.
        findings = {
            name: (f.count, f.records, f.examples, name == "unknown" or f.causes)
            for name, f in totals.findings.items()
        }
        return totals.labels, counts, findings, totals.examples

    for count in (
        count_batch.count_corpus,
        lambda sliced: count_batch.count_tokens(
            encoder_for(PicklableTokenizer(tokenizer.entry, tokenizer), [Affixes()]),
            sliced,
            SpecialIds((), (1,)),
            None,
        ),
    ):
        assert merged(sorted(cut for cut in cuts if cut < len(rows)), count) == merged([], count)


def without_speed(comparison):
    return [
        {**own, "megabytes_per_second": None} for own in comparison.to_json()["tokenizers"]
    ], comparison.to_json()["pairs"]


def test_workers_change_nothing_and_known_counts_are_not_counted_again(
    tmp_path, small_blocks, monkeypatch
):
    source = write_jsonl(
        tmp_path / "in.jsonl", [{"text": t, "n": len(t) % 3} for t in sample("news", "article")]
    )
    apart = workbench.compare(source, [GPT2, "whitespace"], by="n", workers=2)
    counted, count = Counter(), job.count_tokens
    monkeypatch.setattr(
        job,
        "count_tokens",
        lambda t, *rest: counted.update([t.source.get().name]) or count(t, *rest),
    )
    workbench.compare(source, [GPT2, "whitespace", "bytes"], by="n", workers=1)
    assert set(counted) == {"bytes"}
    workbench.api._counts.clear()
    assert without_speed(
        workbench.compare(source, [GPT2, "whitespace"], by="n", workers=1)
    ) == without_speed(apart)


def test_empty_records_and_thousands_of_slices(compare, cli, tmp_path):
    [own, _] = compare(["", ""], [GPT2, "whitespace"]).to_json()["tokenizers"]
    assert (own["tokens"], own["bytes_per_token"], own["renyi_efficiency"]) == (0, None, None)
    assert (
        "needs"
        not in cli(
            "compare",
            tmp_path / "in0.jsonl",
            "-t",
            "bytes",
            "-t",
            "words",
            "--html",
            tmp_path / "a.html",
        ).out
    )
    many = compare([{"text": "a b", "id": n} for n in range(2500)], ["bytes", "chars"], by="id")
    assert (len(many.to_json()["slices"]), many.to_json()["slices"]["(all others)"]["records"]) == (
        2001,
        500,
    )
    assert (
        sum(part["tokens"] for part in many.to_json()["tokenizers"][0]["slices"].values()) == 7500
    )


def test_growth_as_a_gate(cli):
    arguments = ["compare", "sample:posts", "-t", "chars", "-t", "bytes", "--fail-on"]
    cli(*arguments, "growth=90%")
    assert "tokens against the baseline" in cli(*arguments, "growth=1", status=1).err
    assert "--fail-on takes" in cli(*arguments, "nonsense", status=2).err


def test_tokens_stay_text_in_a_spreadsheet():
    import pandas as pd

    table = pd.DataFrame({"=name": ["=", "+1", " @x", "-", "ok"], "n": [-1, 2, 3, 4, 5]})
    assert as_csv(table).decode("utf-8-sig").splitlines() == [
        '"\'=name","n"',
        '"\'=",-1',
        '"\'+1",2',
        '"\' @x",3',
        '"\'-",4',
        '"ok",5',
    ]


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        (GPT2, {"add": "eos", "suffix": "<|endoftext|>"}),
        (GPT2, {"add": "bos-eos"}),
        (BERT, {"prefix": "[CLS] ", "suffix": " [SEP]"}),
        ({"spec": BERT, "parse_special": True}, {}),
        ("whitespace", {"eos_token": "[SEP]"}),
    ],
)
def test_lengths_are_the_exports_also_where_a_text_has_its_marker(spec, options, tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [{"text": t} for t in ("a b c", "a [SEP]", "")])
    bundle = workbench.export(source, spec, tmp_path / "out", **options)
    [own] = workbench.compare(source, [spec], **options).tokenizers
    _, lengths, counts = own.histograms["lengths"]
    assert np.repeat(lengths, counts).tolist() == sorted(len(row["input_ids"]) for row in bundle)
