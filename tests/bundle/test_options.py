import gzip
import re
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench
from tests.support import (
    BERT,
    GPT2,
    SMOLLM,
    T5,
    hub_file,
    reference,
    reference_ids,
    sample,
    udhr,
    write_jsonl,
)
from workbench.errors import WorkbenchError
from workbench.pipeline.sequences import Sequences
from workbench.pipeline.special_tokens import SpecialIds


@pytest.fixture
def export(tmp_path, small_blocks):
    def run(rows, tokenizer, name="out", **options):
        rows = [{"text": row} if isinstance(row, str) else row for row in rows]
        source = write_jsonl(tmp_path / f"in{len(list(tmp_path.glob('in*')))}.jsonl", rows)
        return workbench.export(source, tokenizer, tmp_path / name, **{"workers": 1, **options})

    return run


def ids_of(rows):
    return [row["input_ids"].tolist() for row in rows]


@pytest.mark.parametrize(
    ("tokenizer", "options", "expected"),
    [
        (BERT, {}, [101, 1037, 102]),
        (BERT, {"format": "bin"}, [101, 1037, 102]),
        (BERT, {"add": "none"}, [1037]),
        (BERT, {"add": "eos"}, [1037, 102]),
        (GPT2, {}, [64]),
        (GPT2, {"format": "bin"}, [64, 50256]),
        (GPT2, {"format": "bin", "add": "template"}, [64]),
        (GPT2, {"add": "bos-eos"}, [50256, 64, 50256]),
        (GPT2, {"add": "eos", "prepare": {"*": {"suffix": "<|endoftext|>"}}}, [64, 50256]),
        (SMOLLM, {"add": "eos"}, [81, 2]),
        (SMOLLM, {"eos_token": "<|endoftext|>"}, [81, 0]),
        ("whitespace", {"format": "bin", "eos_token": "<eos>"}, [3, 2]),
    ],
)
def test_special_tokens(export, tokenizer, options, expected):
    assert ids_of(export(["a"], tokenizer, **options)) == [expected]


def test_an_eos_that_nothing_names_is_asked_for(export, tmp_path):
    (bare := tmp_path / "tokenizer.json").write_bytes(hub_file(GPT2, "tokenizer.json").read_bytes())
    for tokenizer in (bare, "whitespace"):
        with pytest.raises(WorkbenchError, match=r"would run together.*eos_token="):
            export(["a"], tokenizer, format="bin")
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "in0.jsonl",
        "in1.jsonl",
        "tokenizer.json",
    ]


def test_rendered_chat_is_asked_about_and_a_rare_mention_is_text(export):
    rendered = ["<|im_start|>user\nhi<|im_end|>"] * 5
    with pytest.raises(WorkbenchError, match="parse_special="):
        export(rendered, SMOLLM)
    assert ids_of(export(rendered, {"spec": SMOLLM, "parse_special": True}))[0][0] == 1
    assert ids_of(export(rendered, {"spec": SMOLLM, "parse_special": False}, "b")) == reference_ids(
        SMOLLM, rendered
    )
    assert ids_of(export(rendered[:1], SMOLLM, "c")) == reference_ids(SMOLLM, rendered[:1])


@pytest.mark.parametrize("overflow", ["truncate", "split"])
def test_cutting_equals_the_librarys_truncation(export, overflow):
    from tokenizers import Tokenizer

    texts, stride = sample("news", "article"), 10 * (overflow == "split")
    library = Tokenizer.from_str(reference(BERT).to_str())
    library.enable_truncation(64, stride=stride)
    expected = [[row, *(row.overflowing if stride else [])] for row in library.encode_batch(texts)]
    bundle = export(texts, BERT, max_length=64, overflow=overflow, stride=stride)
    assert ids_of(bundle) == [part.ids for parts in expected for part in parts]
    assert [row["record"] for row in bundle] == [
        n for n, parts in enumerate(expected) for _ in parts
    ]
    cut = sum(len(ids) - 64 for ids in reference_ids(BERT, texts, template=True) if len(ids) > 64)
    assert bundle.manifest.inputs[0].counts["tokens_cut"] == (0 if stride else cut)


def test_truncating_keeps_a_records_own_closing_token(export):
    tokenizer = {"spec": "whitespace", "reserved_tokens": ["<end>"]}
    bundle = export(
        ["a b c d"],
        tokenizer,
        max_length=3,
        overflow="truncate",
        prepare={"*": {"suffix": " <end>"}},
    )
    assert bundle.decode(bundle[0]["input_ids"]) == "a b <end>"


def test_dropping_is_counted(export):
    bundle = export(["ab", "abcd", "c"], "chars", max_length=3, overflow="drop")
    assert [row["record"] for row in bundle] == [0, 2]
    run = bundle.manifest.inputs[0]
    assert (
        run.records,
        run.source_records,
        run.counts["dropped_records"],
        run.counts["tokens_cut"],
    ) == (2, 3, 1, 4)


def test_packing_cuts_one_stream_and_reports_the_remainder(export):
    texts = sample("news", "article")
    stream = [n for ids in reference_ids(GPT2, texts) for n in [*ids, 50256]]
    bundle = export(texts, GPT2, max_length=1000, overflow="pack")
    assert ids_of(bundle) == [stream[n : n + 1000] for n in range(0, len(stream) - 999, 1000)]
    assert bundle.manifest.inputs[0].counts["tokens_left_over_from_packing"] == len(stream) % 1000


@given(
    st.lists(st.lists(st.integers(0, 3), max_size=9), max_size=5),
    st.integers(3, 6),
    st.integers(0, 2),
)
def test_framing_and_windows_against_plain_lists(rows, length, stride):
    stride = min(stride, length - 3)
    flat = Sequences(
        {"ids": np.array([n for row in rows for n in row], int)},
        np.array([len(r) for r in rows], int),
    )
    framed = flat.with_added(SpecialIds((0,), (1,)), {})
    ones = np.ones(len(rows), int)
    windows, _ = framed.windows(ones, ones, length, stride)
    expected = []
    for row in rows:
        middle = row[row[:1] == [0] :]
        middle = middle[: len(middle) - (middle[-1:] == [1])]
        while True:
            expected += [0, *middle[: length - 2], 1]
            if len(middle) <= length - 2:
                break
            middle = middle[length - 2 - stride :]
    assert windows.values["ids"].tolist() == expected


def test_seeded_splits_part_the_records_and_the_vocabulary_sees_only_train(export, tmp_path):
    bundle = export(
        [f"w{n} shared" for n in range(1000)], "whitespace", splits={"validation": 0.1, "test": 0.2}
    )
    parts = {split: list(workbench.open_bundle(bundle.path, split)) for split in bundle.splits}
    assert sorted(row["record"] for rows in parts.values() for row in rows) == list(range(1000))
    assert (bundle.split, 70 < len(parts["validation"]) < 130, 160 < len(parts["test"]) < 240) == (
        "train",
        True,
        True,
    )
    assert all(row["input_ids"].tolist() == [1, 2] for row in parts["test"])
    assert bundle.manifest.inputs[0].counts["unknown_tokens"] == 1000 - len(parts["train"])
    frozen = export(["shared new"], bundle.path, "more")
    assert ids_of(frozen) == [[2, 1]]


def test_a_folders_own_splits_stay_apart(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("train-0", "train-1", "test"):
        write_jsonl(tmp_path / "in" / f"{name}.jsonl", [{"text": name}])
    bundle = workbench.export(tmp_path / "in", "whitespace", tmp_path / "out")
    assert {split: size.rows for split, size in bundle.manifest.splits.items()} == {
        "train": 2,
        "test": 1,
    }
    assert set(bundle.tokenizer.vocabulary.ids) == {"train-0", "train-1"}


def test_a_split_name_can_not_leave_the_bundle(export):
    with pytest.raises(WorkbenchError, match="can't name a split"):
        export([{"text": "a", "part": "../x"}], "bytes", split_by="part")


def test_one_vocabulary_serves_all_fields_in_record_order(export):
    rows = [{"a": "w x", "b": "y"}, {"a": "z", "b": "w"}]
    bundle = export(rows, "keras", fields=["a", "b"])
    assert [(r["input_ids"].tolist(), r["b_ids"].tolist()) for r in bundle] == [
        ([1, 2], [3]),
        ([4], [1]),
    ]


@pytest.mark.parametrize("spec", [BERT, T5, SMOLLM, "tfds", "keras", "spacy:en"])
def test_the_manifests_losses_are_those_that_inspecting_shows(export, spec):
    texts = [*udhr()[::9], *sample("unicode"), *sample("posts")]
    bundle = export(texts, spec, add="none")
    encodings = [bundle.tokenizer.encode(text) for text in texts]
    lost = sum(len(e.text.encode()[a:b].decode()) for e in encodings for a, b in e.lost.tolist())
    counts = bundle.manifest.inputs[0].counts
    assert counts["lost_characters"] + counts["dropped_punctuation"] == lost
    assert counts["unknown_tokens"] == sum(e.columns()["kind"].count("unknown") for e in encodings)


def test_an_export_says_how_many_of_how_many_and_warns_first(cli, tmp_path):
    result = cli(
        "export",
        "sample:parallel",
        "-t",
        T5,
        "--where",
        "lang=zh",
        "--limit",
        "20",
        "-o",
        tmp_path / "o",
    )
    assert "Exported 20 of 350 records; unknown tokens:" in result.out
    assert "tokens are unknown, in 20 records" in result.err
    assert "Adding </s> after each record" in result.err


def test_a_record_that_a_tokenizer_fails_on_is_named(export):
    with pytest.raises(WorkbenchError, match=r"Record 900, in in0\.jsonl: spaCy takes minutes"):
        export(["fine"] * 900 + ["!" * 30_000], "spacy:en")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_length": 5}, "Give both"),
        ({"format": "bin", "offsets": True}, "only ids"),
        ({"format": "docbin"}, "spacy:"),
        ({"max_length": 2, "overflow": "truncate"}, "no room"),
        ({"max_length": 2, "overflow": "drop"}, "No row is left"),
        ({"splits": {"test": 1}}, "below 1"),
        ({"eos_token": "<nope>"}, "has no token"),
        ({"fromat": "bin"}, "Did you mean format"),
        ({"append": True}, "There is no store at"),
    ],
)
def test_options_that_can_not_work(export, options, message, tmp_path):
    with pytest.raises(WorkbenchError, match=message):
        export(["a b c"], BERT, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["in0.jsonl"]


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize(
    ("spec", "first", "second"), [("whitespace", [2, 2, 3], [4, 3]), ("tfds", [1, 1, 2], [4, 2])]
)
def test_appending_gives_new_words_new_ids(export, spec, first, second, compress):
    export([{"text": "a a b", "label": 1}], spec, format="sqlite", compress=compress)
    bundle = export([{"text": "new b", "label": None}], spec, append=True, compress=compress)
    assert ids_of(bundle) == ids_of([bundle[0], bundle[1]]) == [first, second]
    assert [(row["record"], row["label"]) for row in bundle] == [(0, 1), (1, None)]
    assert (bundle.manifest.records, bundle.manifest.tokens, bundle.manifest.id_type) == (
        2,
        5,
        "int32",
    )
    assert workbench.verify(bundle.path, full=True).problems == []


def test_appending_to_a_capped_vocabulary_counts_unknowns(export):
    tokenizer = {"spec": "whitespace", "max_size": 100}
    export(["a"], tokenizer, format="sqlite")
    bundle = export(["new a"], tokenizer, append=True)
    assert (ids_of(bundle), bundle.manifest.inputs[1].counts["unknown_tokens"]) == (
        [[2], [1, 2]],
        1,
    )


def test_what_append_refuses(export):
    store = export(["a"], GPT2, format="sqlite")
    for rows, tokenizer, options, message in [
        (["b"], BERT, {}, "another tokenizer"),
        (["b"], {"spec": GPT2, "added_tokens": ["zz9"]}, {}, "another tokenizer"),
        (["b"], GPT2, {"add": "eos"}, "add = None"),
        (["b"], GPT2, {"prepare": {"*": {"lower": True}}}, "preparation"),
        ([{"text": "b", "label": 1}], GPT2, {"keep": "label"}, "kept fields"),
        (["a"], GPT2, {}, "is in it already"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            export(rows, tokenizer, append=True, **options)
    assert workbench.verify(store.path)
    assert ids_of(export(["b"], store.path, append=True)) == [[64], [65]]


def test_appending_reads_the_field_that_the_store_was_made_from(tmp_path):
    first = write_jsonl(tmp_path / "a.jsonl", [{"question": "why", "answer": "because it is"}])
    more = write_jsonl(tmp_path / "b.jsonl", [{"question": "and a longer one", "answer": "no"}])
    workbench.export(first, "bytes", tmp_path / "out", format="sqlite")
    store = workbench.export(more, "bytes", tmp_path / "out", append=True)
    assert [bytes(row["input_ids"].tolist()) for row in store] == [b"because it is", b"no"]
    other = write_jsonl(tmp_path / "c.jsonl", [{"title": "tea", "body": "is hot"}])
    with pytest.raises(WorkbenchError, match='no field "answer"'):
        workbench.export(other, "bytes", tmp_path / "out", append=True)


@pytest.mark.parametrize("kind", ["parquet", "sqlite", "jsonl"])
def test_a_query_takes_values_of_any_fitting_type(tmp_path, kind):
    days = [date(2024, 1, 2), None]
    table = pa.table({"text": ["a", "b"], "label": [0, 1], "Label": [5, 6], "day": days})
    pq.write_table(table, tmp_path / "a.parquet")
    bundle = workbench.export(
        tmp_path / "a.parquet",
        "bytes",
        tmp_path / "out",
        format=kind,
        keep=["label", "Label", "day"],
    )
    for asked in ({"label": np.int64(1)}, {"label": "1"}, {"field_Label": 6.0}, {"day": None}):
        assert [row["record"] for row in bundle.query(**asked)] == [1]
    assert [row["record"] for row in bundle.query(day="2024-01-02")] == [0]
    for wrong in ([0, 1], 0.5):
        with pytest.raises(WorkbenchError, match="holds int64"):
            bundle.query(label=wrong)


@pytest.mark.parametrize("tokenizer", ["bytes", "whitespace"])
@pytest.mark.parametrize("options", [{}, {"format": "sqlite"}, {"keep": "label"}, {"workers": 2}])
def test_a_label_that_the_first_blocks_lack_is_carried(export, tokenizer, options):
    bundle = export(["a"] * 900 + [{"text": "b", "label": 1}] + ["c"] * 900, tokenizer, **options)
    assert [row["label"] for row in bundle] == [None] * 900 + [1] + [None] * 900
    assert workbench.verify(bundle.path, full=True).problems == []


def test_any_late_field_can_be_kept_and_one_that_no_record_has_is_refused(export):
    rows = [{"text": "a", "label": 0}] * 900 + [{"text": "b", "labels": [1], "meta": {"id": 7}}]
    assert export(rows, "bytes")[-1]["labels"] == [1]
    assert export(rows, "bytes", "nested", keep="meta.id")[-1]["meta.id"] == 7
    with pytest.raises(WorkbenchError, match='no field "lable"'):
        export(rows, "bytes", "none", keep="lable")


def test_rendered_chat_far_into_the_data_is_asked_about(export):
    with pytest.raises(WorkbenchError, match="parse_special="):
        export(["plain"] * 2000 + ["<|im_start|>user\nhi<|im_end|>"] * 200, SMOLLM)


@pytest.mark.parametrize(
    ("overflow", "expected"),
    [
        ("split", [[100, 2028, 2048, 2093], [2176, 2274, 2416, 100]]),
        ("truncate", [[100, 2028, 2048, 2093]]),
    ],
)
def test_an_unknown_token_at_either_end_is_content(export, overflow, expected):
    text = "🦉 one two three four five six 🦉"
    assert ids_of(export([text], BERT, add="none", max_length=4, overflow=overflow)) == expected


@pytest.mark.parametrize(
    ("tokenizer", "text", "expected"),
    [
        ({"spec": BERT, "parse_special": True}, "[MASK] a b [MASK]", ["[MASK] a b", "[MASK]"]),
        (
            {"spec": BERT, "parse_special": True},
            "[CLS] a b [SEP]",
            ["[CLS] a [SEP]", "[CLS] b [SEP]"],
        ),
        ({"spec": "words", "reserved_tokens": ["<url>"]}, "<url> a<url>", ["<url> a", "<url>"]),
        (
            {"spec": "whitespace", "reserved_tokens": ["<start>", "<end>"]},
            "<start> a b <end>",
            ["<start> a <end>", "<start> b <end>"],
        ),
    ],
)
def test_only_an_opening_or_closing_token_is_repeated(export, tokenizer, text, expected):
    bundle = export([text], tokenizer, add="none", max_length=3, overflow="split")
    assert [bundle.decode(row["input_ids"]) for row in bundle] == expected


@pytest.mark.parametrize("spec", [GPT2, BERT, T5, "tfds", "bytes"])
def test_each_row_of_a_split_record_has_its_own_text(export, spec):
    texts = [*sample("unicode"), *sample("posts"), ""]
    bundle = export(texts, spec, max_length=7, overflow="split", text=True)
    joined = [""] * len(texts)
    for row in bundle:
        joined[row["record"]] += row["text"]
    assert joined == texts
    assert workbench.verify(bundle.path, full=True).problems == []


def test_the_offsets_of_a_split_record_point_into_the_rows_own_text(export):
    texts = sample("unicode")
    bundle = export(texts, GPT2, max_length=5, overflow="split", stride=2, text=True, offsets=True)
    for row in bundle:
        part = row["text"].encode()
        assert texts[row["record"]].encode()[row["text_start"] :].startswith(part)
        spelled = [part[start:end] for start, end in zip(row["starts"], row["ends"], strict=True)]
        assert spelled == list(map(bundle.tokenizer.surface, row["input_ids"].tolist()))


def test_a_bundle_holds_no_text_that_its_rows_lack(tmp_path):
    (source := tmp_path / "in.csv").write_text(
        "secret-title\n\nid,text\n1,tea tea secret@example.org\n2,secret,cell\n"
    )
    odd = write_jsonl(tmp_path / "in.jsonl", [{"text": "tea 秘"}, {"text": {"secret": 1}}])
    chat = [[{"role": role, "content": "a"}] for role in ("assistant", "secret")]
    talks = write_jsonl(tmp_path / "chat.jsonl", [{"messages": turns} for turns in chat])
    for name, data, tokenizer, options in [
        ("words", source, {"spec": "whitespace", "min_count": 2}, {}),
        ("pieces", odd, T5, {}),
        ("chat", talks, SMOLLM, {"chat": True}),
    ]:
        out = tmp_path / name
        bundle = workbench.export(data, tokenizer, out, skip_bad_rows=True, **options)
        assert len(bundle.manifest.inputs[0].skipped_rows) == 1
        described = [path for path in out.iterdir() if path.suffix in (".json", ".md", ".toml")]
        for path in [*described, *out.glob("tokenizer/vocabulary.json")]:
            assert not re.search("secret|秘", path.read_text(encoding="utf-8")), path


def test_a_config_that_names_no_data_exports_none(tmp_path):
    (tmp_path / "a.toml").write_text('[[tokenizers]]\nspec = "bytes"\n')
    for config in (workbench.Config(), workbench.Config.load(tmp_path / "a.toml")):
        with pytest.raises(WorkbenchError, match="names no data"):
            workbench.export(config, "bytes", tmp_path / "out")


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.json", "a.csv"])
def test_a_limit_reads_no_further_than_it_needs(name, cli, tmp_path):
    content = {
        "a.jsonl.gz": gzip.compress(b'{"text": "tea"}\n' * 400_000)[:-200],
        "a.json": b"[" + b'{"text": "tea"},' * 50 + b"broken",
        "a.csv": b"id,text\n" + b"1,tea\n" * 900_000 + b'2,"open',
    }[name]
    (tmp_path / name).write_bytes(content)
    result = cli("export", tmp_path / name, "-t", "bytes", "--limit", 5, "-o", tmp_path / "out")
    assert "Exported 5 of the first 5 records" in result.out
    assert bool(workbench.open_bundle(tmp_path / "out").manifest.inputs[0].files) == (
        name != "a.csv"
    )
    cli("verify", tmp_path / "out", "--full")


def test_a_bundle_inside_the_data_folder_is_not_data(tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [{"text": "tea"}])
    workbench.export(tmp_path, "bytes", tmp_path / "out", format="jsonl")
    assert [record.text for record in workbench.records(tmp_path)] == ["tea"]
    assert workbench.verify(tmp_path / "out", full=True)


def test_test_files_never_slip_into_training(tmp_path):
    (data := tmp_path / "data").mkdir()
    for split, word in (("train", "aaa"), ("test", "zzzqq")):
        write_jsonl(data / f"{split}.jsonl", [{"text": f"{word} {n}"} for n in range(60)])
    trained = workbench.train(data, tmp_path / "own", vocab_size=300)
    assert trained.trained_on + trained.held_out == 60
    assert "zz" not in (trained.folder / "tokenizer.json").read_text()
    write_jsonl(data / "extra.jsonl", [{"text": "tea"}])
    with pytest.raises(WorkbenchError, match=r"extra.jsonl mentions no split"):
        workbench.export(data, "whitespace", tmp_path / "out")
    assert len(workbench.export(data, "whitespace", tmp_path / "out", split="all")) == 121


def test_a_borrowed_tokenizer_and_an_empty_split_are_told(cli, tmp_path):
    cli("export", "sample:posts", "-t", "whitespace", "--lower", "-o", tmp_path / "a")
    borrowing = ["-t", tmp_path / "a", "--set-aside", "dev=0.00001", "-o", tmp_path / "b"]
    told = " ".join(cli("export", "sample:posts", *borrowing).err.split())
    assert "To reuse its preparation" in told
    assert "No record was set aside for dev" in told


def test_what_is_said_beforehand_does_not_take_a_common_word_for_a_rare_one(cli, tmp_path):
    rows = [{"text": f"w{n % 20_000}"} for n in range(40_000)]
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    result = cli("export", source, "-t", "whitespace", "--min-count", 2, "-o", tmp_path / "out")
    assert "unknown" not in result.err + result.out


def test_an_append_carries_the_fields_that_the_store_does(cli, tmp_path):
    plain = write_jsonl(tmp_path / "plain.jsonl", [{"text": "a"}])
    labelled = write_jsonl(tmp_path / "labelled.jsonl", [{"text": "b", "label": 1}])
    for store, first, second, status, said in [
        ("one", plain, labelled, 1, "no column for it. To append them without it, use --keep ''"),
        ("two", labelled, plain, 1, 'has the column "label", which'),
    ]:
        cli("export", first, "-t", "bytes", "--format", "sqlite", "-o", tmp_path / store)
        again = cli(
            "export", second, "-t", "bytes", "--append", "-o", tmp_path / store, status=status
        )
        assert said in again.err
    cli("export", labelled, "-t", "bytes", "--append", "--keep", "", "-o", tmp_path / "one")
    assert len(workbench.open_bundle(tmp_path / "one")) == 2


@pytest.mark.parametrize("kind", ["parquet", "sqlite"])
def test_a_query_on_lists_of_labels_and_preparation_by_keyword(kind, tmp_path):
    rows = [{"text": "A", "labels": labels} for labels in (["x"], [], ["y", "x"], ["y"])]
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    bundle = workbench.export(source, "bytes", tmp_path / "out", format=kind, lower=True)
    found = [(row["record"], bundle.decode(row["input_ids"])) for row in bundle.query(labels="x")]
    assert found == [(0, "a"), (2, "a")]


@pytest.mark.parametrize("options", [{"max_size": 9}, {"reserved_tokens": ["<end>"]}])
def test_options_that_a_borrowed_vocabulary_can_not_meet(options, tmp_path):
    first = workbench.export("sample:posts", "whitespace", tmp_path / "first").path
    with pytest.raises(WorkbenchError, match="is used as it is"):
        workbench.export("sample:posts", {"spec": str(first), **options}, tmp_path / "out")


def test_a_closing_token_in_capitals_with_a_tokenizer_that_lowers(export):
    bundle = export(["A b"], "keras", eos_token="<EOS>")
    assert bundle.decode(bundle[0]["input_ids"]) == "a b <eos>"
