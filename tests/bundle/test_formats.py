import json
import pickle
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import loky
import numpy as np
import pytest

import workbench
from tests.bundle import readers
from tests.support import BERT, GPT2, T5, reference_ids, sample_texts, write_jsonl
from workbench.errors import WorkbenchError

WAYS = {
    "parquet": {},
    "sqlite": {},
    "sqlite-zstd": {"compress": True},
    "bin": {"add": "none"},
    "jsonl": {},
    "tfds": {},
}
TEXTS = [*sample_texts(), "", "last"]


@pytest.fixture
def source(tmp_path, small_blocks):
    return write_jsonl(
        tmp_path / "in.jsonl", [{"text": t, "label": n % 3} for n, t in enumerate(TEXTS)]
    )


def export(source, way, tokenizer=GPT2, name="out", **options):
    return workbench.export(
        source, tokenizer, source.parent / name, format=way.partition("-")[0], **WAYS[way] | options
    )


def ids_of(rows):
    return [row["input_ids"].tolist() for row in rows]


@pytest.mark.parametrize(
    ("way", "read"),
    [
        ("parquet", readers.with_datasets),
        ("jsonl", readers.with_datasets),
        ("jsonl", readers.with_json),
        ("sqlite", readers.with_sqlite),
        ("bin", readers.with_megatron),
    ],
)
def test_its_real_consumer_reads_the_librarys_ids(source, way, read):
    assert read(export(source, way).path) == reference_ids(GPT2, TEXTS)


def test_pandas_and_duckdb_open_parquet(source):
    import duckdb
    import pandas as pd

    [path] = export(source, "parquet", BERT).path.glob("*.parquet")
    expected = reference_ids(BERT, TEXTS, template=True)
    assert list(map(list, pd.read_parquet(path).input_ids)) == expected
    assert [
        ids
        for (ids,) in duckdb.execute(
            "SELECT input_ids FROM read_parquet(?)", [str(path)]
        ).fetchall()
    ] == expected


def test_bin_is_a_flat_stream_with_eos_and_widens_for_a_large_vocabulary(source):
    flat = np.fromfile(
        workbench.export(source, GPT2, source.parent / "a", format="bin").path / "train.bin",
        np.uint16,
    )
    assert flat.tolist() == [n for ids in reference_ids(GPT2, TEXTS) for n in [*ids, 50256]]
    wide = export(source, "bin", "chars")
    assert wide.manifest.id_type == "int32"
    assert readers.with_megatron(wide.path) == [list(map(ord, text)) for text in TEXTS]


def test_spacy_reads_the_docbin(source, monkeypatch):
    import spacy
    from spacy.tokens import DocBin

    bundle = workbench.export(source, "spacy:en", source.parent / "out", format="docbin")
    nlp = spacy.blank("en")
    files = sorted(bundle.path.glob("*.spacy"))
    docs = [doc for path in files for doc in DocBin().from_disk(path).get_docs(nlp.vocab)]
    assert [doc.text for doc in docs] == TEXTS
    assert [[t.text for t in doc] for doc in docs] == [
        [t.text for t in nlp(text)] for text in TEXTS
    ]
    assert workbench.verify(bundle.path, full=True).problems == []
    loading, _ = readers.readme_code(bundle.path, monkeypatch)
    assert list(readers.run(loading)["ids"]) == bundle.encode(TEXTS[0])


@pytest.mark.parametrize("way", WAYS)
def test_reading_back(source, way, monkeypatch):
    bundle, expected = export(source, way), reference_ids(GPT2, TEXTS)
    assert len(bundle) == len(TEXTS)
    assert ids_of(bundle) == ids_of(pickle.loads(pickle.dumps(bundle))) == expected
    assert ids_of(bundle[17:60]) == expected[17:60]
    assert list(map(list, bundle.to_pandas().input_ids)) == expected
    assert [len(batch["input_ids"]) for batch in bundle.batches(100)] == [100, len(TEXTS) - 100]
    assert ids_of(bundle.query(min_length=20, max_length=30)) == [
        i for i in expected if 20 <= len(i) <= 30
    ]
    if way != "bin":
        assert [row["record"] for row in bundle.query(label=1)] == list(range(1, len(TEXTS), 3))
    if way in ("jsonl", "tfds"):
        with pytest.raises(WorkbenchError, match="only be read in order"):
            bundle[0]
    else:
        assert ids_of(bundle[n] for n in range(-len(TEXTS), 0)) == expected
        with pytest.raises(IndexError):
            bundle[len(TEXTS)]
    assert workbench.verify(bundle.path, full=True).problems == []
    if way != "tfds":  # its lines need TensorFlow: see tests/with_tf
        monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", source.parent / "cache")
        loading, _ = readers.readme_code(bundle.path, monkeypatch)
        assert "workbench" not in loading
        assert list(readers.run(loading)["ids"]) == expected[0]


def test_worker_processes_index_a_store_that_is_already_open(source):
    bundle = export(source, "sqlite")
    first = bundle[3]["input_ids"].tolist()
    with loky.ProcessPoolExecutor(1) as pool:
        assert pool.submit(bundle.__getitem__, 3).result()["input_ids"].tolist() == first


@pytest.mark.parametrize("way", [way for way in WAYS if way != "bin"])
def test_every_column_of_every_type_comes_back(way, tmp_path, small_blocks):
    rows = [
        {
            "a": f"text {n} " * 20,
            "b": "é",
            "whole": n,
            "late_float": n if n < 50 else n + 0.1,
            "late_text": n if n < 50 else "x",
            "sometimes": None if n < 50 else "y",
            "flag": n % 2 == 0,
            "list": list(range(n % 3)),
            "tree": {"k": [n]},
            'odd "name"; --': "z",
            "text": "other",
        }
        for n in range(60)
    ]
    kept = list(rows[0])[2:]
    options = {"fields": ["a", "b"], "keep": kept, "offsets": True, "text": True, "pieces": True}
    bundle = export(write_jsonl(tmp_path / "in.jsonl", rows), way, T5, **options)
    for n, (row, stored) in enumerate(zip(rows, bundle, strict=True)):
        stored |= {name: json.loads(stored[name]) for name in ("late_text", "tree")}
        assert {name: stored["field_text" if name == "text" else name] for name in kept} == {
            name: row[name] for name in kept
        }
        assert (stored["record"], stored["text"], stored["b_text"]) == (n, row["a"], "é")
        assert stored["b_pieces"] == ["▁", "é", "</s>"]
        assert (stored["b_starts"].tolist(), stored["b_ends"].tolist()) == ([0, 0, 2], [0, 2, 2])
    assert workbench.verify(bundle.path, full=True).problems == []


@pytest.mark.parametrize("way", [way for way in WAYS if way != "bin"])
def test_nan_and_infinity_come_back(way, tmp_path):
    values = [float("-inf"), 0.5, None, float("nan")]
    values.insert(0, 0.0 if "sqlite" in way else -0.0)
    rows = [{"text": "a", "one": v, "list": [0.5, float("nan")], "tree": {"é": v}} for v in values]
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    bundle = export(source, way, "bytes", keep=["one", "list", "tree"])
    found = [[row["one"], row["list"], json.loads(row["tree"])] for row in bundle]
    if "sqlite" in way:
        rows[-1]["one"] = None  # it has no NaN among its numbers
    assert json.dumps(found) == json.dumps([[r["one"], r["list"], r["tree"]] for r in rows])
    assert workbench.verify(bundle.path, full=True).problems == []


@pytest.mark.parametrize("way", ["sqlite", "sqlite-zstd"])
def test_verify_knows_how_sqlite_stores_nan_and_negative_zero(way, tmp_path):
    rows = [{"text": "a", "label": value} for value in (float("nan"), -0.0, 1.5)]
    bundle = export(write_jsonl(tmp_path / "in.jsonl", rows), way, "bytes")
    assert [row["label"] for row in bundle] == [None, 0, 1.5]
    assert workbench.verify(bundle.path, full=True).problems == []


def data_files(bundle):
    return {name: digest for name, digest in bundle.manifest.files.items() if name != "README.md"}


@pytest.mark.parametrize(
    ("way", "tokenizer"), [*((way, GPT2) for way in WAYS), ("sqlite", "keras")]
)
def test_the_same_bytes_whatever_the_workers_and_from_a_moved_bundle(source, way, tokenizer, cli):
    one = export(source, way, tokenizer, "one", workers=1, splits={"test": 0.2})
    assert data_files(
        export(source, way, tokenizer, "three", workers=3, splits={"test": 0.2})
    ) == data_files(one)
    moved = shutil.move(one.path, source.parent / "moved")
    cli("export", "--config", moved / "workbench.toml", "-o", source.parent / "again")
    assert data_files(workbench.open_bundle(source.parent / "again")) == data_files(one)


def test_the_store_alone_holds_the_vocabulary_and_the_config(source):
    store = sqlite3.connect(export(source, "sqlite", "whitespace").path / "tokens.sqlite")
    assert store.execute("SELECT word FROM _vocabulary WHERE id = 2").fetchone() == ("the",)
    assert 'spec = "whitespace"' in dict(store.execute("SELECT * FROM _files"))["workbench.toml"]
    assert store.execute("PRAGMA user_version").fetchone() == (1,)


def test_transformers_loads_the_tokenizer(source):
    from transformers import AutoTokenizer

    bundle = export(source, "parquet", {"spec": BERT, "added_tokens": ["goat"]})
    tokenizer = AutoTokenizer.from_pretrained(bundle.path / "tokenizer")
    assert tokenizer(TEXTS, split_special_tokens=True)["input_ids"] == ids_of(bundle)


RESERVED = {"reserved_tokens": ["<start>", "<end>"]}
PREPARED = {
    "*": {"prefix": "<start> ", "suffix": " <end>", "normal_form": "NFKC", "replace": {r"\d": "0"}}
}


@pytest.mark.parametrize(
    ("tokenizer", "options", "needs_us"),
    [
        (BERT, {"prepare": {"*": {"lower": True, "fold_whitespace": True}}}, False),
        (GPT2, {"add": "bos-eos"}, False),
        (T5, {}, False),
        (GPT2, {"prepare": {"*": {"prefix": "<|endoftext|>"}}}, True),
        ("mistral_model", {"add": "bos-eos"}, False),
        ("r50k_file", {"add": "eos"}, False),
        ("chars", {}, False),
        ("bytes", {}, False),
        ({"spec": "whitespace", "lower": True, "min_count": 2}, {"eos_token": "<eos>"}, False),
        (
            {"spec": "tfds", "alphanum_only": False, "strip_whitespace": True, **RESERVED},
            {"prepare": PREPARED},
            False,
        ),
        ({"spec": "keras", "num_words": 200}, {}, False),
        (
            {"spec": "spacy:en", "special_cases": {"goat": ["go", "at"]}, **RESERVED},
            {"prepare": PREPARED},
            False,
        ),
        ({"spec": "words", "drop_whitespace": True}, {}, False),
        ("graphemes", {}, False),
        (r"regex:(\w)\w*|'\"", {}, False),
        ("script", {}, True),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_readmes_serving_code_gives_the_stored_ids(
    source, tokenizer, options, needs_us, request, monkeypatch
):
    if tokenizer in ("mistral_model", "r50k_file"):
        tokenizer = request.getfixturevalue(tokenizer)
    bundle = export(source, "parquet", tokenizer, workers=1, **options)
    _, serving = readers.readme_code(bundle.path, monkeypatch)
    assert ("workbench" in serving) == needs_us
    assert (
        list(map(readers.run(serving)["encode"], TEXTS))
        == list(map(bundle.encode, TEXTS))
        == ids_of(bundle)
    )


def test_a_pass_over_a_store_may_go_on_in_another_thread(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [{"text": "a"}] * 5000)
    batches = export(source, "sqlite", "bytes").record_batches()
    first = next(batches)
    with ThreadPoolExecutor(1) as other:
        assert len(first) + other.submit(sum, map(len, batches)).result() == 5000
