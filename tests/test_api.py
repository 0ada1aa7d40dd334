"""The Python API takes what people have in a notebook."""

import base64
import inspect
import itertools
import pickle
import re
import zlib

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import workbench
from tests.support import BERT, GPT2, SMOLLM, hub_file, sample, write_jsonl
from workbench.config.option_names import as_control, as_flag
from workbench.errors import Option, WorkbenchError, worded

ROWS = [{"text": f"text {n} é" * (n % 3), "label": n % 2} for n in range(300)]
TEXTS = [row["text"] for row in ROWS]


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch, small_blocks):
    monkeypatch.chdir(tmp_path)


def plain(bundle):
    return [{name: np.asarray(value).tolist() for name, value in row.items()} for row in bundle]


TABLES = {
    "dicts": lambda: ROWS,
    "a generator": lambda: (row for row in ROWS),
    "columns": lambda: pd.DataFrame(ROWS).to_dict("list"),
    "a DataFrame": lambda: pd.DataFrame(ROWS, index=range(300, 0, -1)),
    "a DataFrame of objects": lambda: pd.DataFrame(ROWS, dtype=object),
    "a label as the index": lambda: pd.DataFrame(ROWS).set_index("label"),
    "named tuples": lambda: pd.DataFrame(ROWS).itertuples(index=False),
    "NumPy values": lambda: [row | {"label": np.int64(row["label"])} for row in ROWS],
    "an Arrow table": lambda: pa.Table.from_pylist(ROWS),
    "a Dataset": lambda: datasets.Dataset.from_list(ROWS[::-1]).select(range(299, -1, -1)),
    "a stream": lambda: datasets.Dataset.from_list(ROWS).to_iterable_dataset(),
    "a transform": lambda: datasets.Dataset.from_list(
        [{"own": row} for row in ROWS]
    ).with_transform(
        lambda batch: {name: [row[name] for row in batch["own"]] for name in ("text", "label")}
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_an_object_is_exported_as_its_file_is(kind, tmp_path):
    from_file = workbench.export(
        write_jsonl(tmp_path / "a.jsonl", ROWS), "whitespace", "file", workers=1
    )
    assert plain(workbench.export(TABLES[kind](), "whitespace", "out")) == plain(from_file)
    assert workbench.verify("out", full=True, data=TABLES[kind]()).problems == []


@pytest.mark.parametrize("kind", [list, tuple, iter, np.array, pd.Series, pa.array])
def test_texts_alone(kind):
    assert [record.text for record in workbench.records(kind(TEXTS))] == TEXTS
    tokens = workbench.compare(kind(TEXTS), ["bytes", "chars"]).summary.tokens.tolist()
    assert tokens == [len("".join(TEXTS).encode()), len("".join(TEXTS))]


def test_splits_stay_apart_in_an_export_a_review_and_training():
    parts = {"test": ROWS[:10], "train": ROWS[10:]}
    data = datasets.DatasetDict(
        {name: datasets.Dataset.from_list(own) for name, own in parts.items()}
    )
    bundle = workbench.export(data, "bytes", "out")
    assert {name: size.rows for name, size in bundle.manifest.splits.items()} == {
        "train": 290,
        "test": 10,
    }
    trained = workbench.train(data, "ours", vocab_size=300)
    assert trained.trained_on + trained.held_out == 290
    workbench.start_review("r", data, ["bytes"], author="one").decide("bytes", "Only", author="one")
    assert plain(workbench.export_review("r", "again")) == plain(bundle)


def test_an_iterator_that_fails_is_not_taken_for_one_that_ended(tmp_path):
    def rows():
        yield from ROWS
        raise ConnectionError("gone")

    with pytest.raises((ConnectionError, WorkbenchError), match="gone"):
        workbench.export(rows(), "bytes", "out")
    assert not (tmp_path / "out").exists()


def test_a_limit_ends_an_endless_iterator():
    assert len(workbench.export(map(str, itertools.count()), "bytes", "out", limit=3)) == 3


def test_objects_are_appended_once():
    workbench.export(TEXTS[1:9], "bytes", "store", format="sqlite")
    assert len(workbench.export(TEXTS[10:20], "bytes", "store", append=True)) == 18
    with pytest.raises(WorkbenchError, match="in it already"):
        workbench.export(TEXTS[10:20], "bytes", "store", append=True)
    assert workbench.verify("store", full=True, data=TEXTS[1:9], appended=[TEXTS[10:20]])
    assert "is not stored" in workbench.verify("store", full=True).problems[0]
    assert not workbench.verify("store", full=True, data=TEXTS[2:10], appended=[TEXTS[10:20]])


def test_conversations_as_lists_of_messages():
    conversations = sample("chat", "messages")[:3]
    from_file = workbench.export("sample:chat", SMOLLM, "file", chat=True, limit=3)
    assert plain(workbench.export(conversations, SMOLLM, "out", chat=True)) == plain(from_file)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (5, "can't be a int"),
        ([], "has no records"),
        (["a", 5], "row 2 has the type int"),
        ({"text": "a"}, "put it in a list"),
        ({"text": ["a"], "label": []}, "lengths differ"),
        (["a.jsonl"], "list of paths"),
        (["\ud83e"], "can't be read"),
    ],
)
def test_data_that_is_refused(data, message, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", ROWS)
    with pytest.raises(WorkbenchError, match=message):
        workbench.export(data, "bytes", "out")


def test_loaded_tokenizers_give_their_own_ids(r50k_file, mistral_model):
    import sentencepiece
    import tiktoken
    import tokenizers
    import transformers

    bert = transformers.AutoTokenizer.from_pretrained(BERT.removeprefix("hf:"))
    bert.add_tokens(["é"])
    bare = tokenizers.Tokenizer.from_file(str(hub_file(GPT2, "tokenizer.json")))
    ranks = {
        base64.b64decode(t): int(n)
        for t, n in map(bytes.split, r50k_file.read_bytes().splitlines())
    }
    encoding = tiktoken.Encoding("own", pat_str=r"\S+|\s", mergeable_ranks=ranks, special_tokens={})
    processor = sentencepiece.SentencePieceProcessor(str(mistral_model))
    ours = workbench.load_tokenizer("whitespace")
    ours.fit(["text text é"])
    expected = [
        (bert, bert.encode),
        (bare, lambda text: bare.encode(text).ids),
        (encoding, encoding.encode),
        (processor, processor.encode),
        (ours, lambda text: ours.encode(text).ids.tolist()),
    ]
    for number, (tokenizer, encode) in enumerate(expected):
        bundle = workbench.export(TEXTS[:9], tokenizer, f"out{number}")
        assert [row["input_ids"] for row in plain(bundle)] == list(map(encode, TEXTS[:9]))
        assert workbench.verify(bundle.path, full=True, data=TEXTS[:9]).problems == []
    names = workbench.compare(TEXTS, [ours, ours, "whitespace"]).summary.name.tolist()
    assert names == ["whitespace 2", "whitespace 3", "whitespace"]
    with pytest.raises(WorkbenchError, match="other tokens than its saved files"):
        workbench.load_tokenizer(
            sentencepiece.SentencePieceProcessor(str(mistral_model), add_bos=True)
        )


def test_a_spacy_pipeline_keeps_its_changes():
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    nlp.tokenizer.add_special_case("gimme", [{"ORTH": "gim"}, {"ORTH": "me"}])
    for number, own in enumerate([nlp, nlp.tokenizer]):
        assert workbench.export(["gimme!"], own, f"out{number}", pieces=True)[0]["pieces"] == [
            "gim",
            "me",
            "!",
        ]
    nlp.tokenizer = lambda text: spacy.tokens.Doc(nlp.vocab, text.split())
    with pytest.raises(WorkbenchError, match="can't be saved"):
        workbench.load_tokenizer(nlp)


def test_keywords_are_real_and_each_has_an_effect():
    parameters = inspect.signature(workbench.export).parameters
    assert (parameters["format"].default, "options" in parameters) == ("parquet", False)
    assert "max_length: Largest number of ids" in workbench.export.__doc__
    with pytest.raises(WorkbenchError, match=r"context_length would have no effect on export"):
        workbench.export(TEXTS, "bytes", "out", context_length=16)
    with pytest.raises(WorkbenchError, match="Did you mean limit"):
        workbench.records(TEXTS, limt=1)


def test_an_error_carries_its_option_and_is_worded_for_each_caller():
    with pytest.raises(WorkbenchError) as raised:
        list(workbench.records(ROWS, fields="--body"))
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.option == "fields"
    texts = [str(error), worded(error.message, as_flag), worded(error.message, as_control)]
    assert [text.rpartition("with ")[2] for text in texts] == [
        "`fields=`.",
        "--field.",
        "“Text fields”.",
    ]
    assert all('no field "--body"' in text for text in texts)


def test_results_display_themselves_and_calls_report_progress(capsys):
    stages = []
    comparison = workbench.compare(
        TEXTS, [{"spec": "bytes", "name": "<b>"}], progress=stages.append
    )
    assert "&lt;b&gt;" in comparison._repr_html_() and "<b>" not in comparison._repr_html_()
    assert max(stage.records for stage in stages) == 300
    assert "<td>300</td>" in workbench.export(TEXTS, "bytes", "out", progress=True)._repr_html_()
    assert "Encoding" in capsys.readouterr().err


def test_the_shapes_of_a_dict():
    splits = {"train": {"text": ["a", "b"], "label": [1, 0]}, "test": {"text": ["c"], "label": [1]}}
    bundle = workbench.export(splits, "bytes", "out")
    assert [(row["input_ids"][0], row["label"]) for row in bundle] == [(97, 1), (98, 0)]
    series = {"text": pd.Series(["a", "b"], [1, 0]), "label": pd.Series([0, 1], [0, 1])}
    assert {r.text: r.fields["label"] for r in workbench.records(series)} == {"a": 1, "b": 0}
    for data, message in [
        ({"text": ["a"], "label": ["x"], "is_valid": ["y"]}, "only some keys name a split"),
        (pd.DataFrame({"text": ["a"]}, ["id1"]).to_dict(), "pass the DataFrame itself"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            list(workbench.records(data))


def test_class_labels_mean_the_same_in_every_split():
    def labelled(*names):
        rows = datasets.Dataset.from_dict({"text": ["a"], "label": [0]})
        return rows.cast_column("label", datasets.ClassLabel(names=list(names)))

    data = {"train": labelled("neg", "pos"), "test": labelled("pos", "neg")}
    with pytest.raises(WorkbenchError, match="numbers its classes differently in test"):
        workbench.export(data, "bytes", "out")


def test_the_column_types_of_pandas_and_polars():
    frame = pd.DataFrame(
        {
            "text": ["a", None],
            "month": pd.period_range("2020-01", periods=2, freq="M"),
            "bucket": pd.cut([1, 5], [0, 2, 6]),
        }
    )
    fields = [record.fields for record in workbench.records(frame)]
    assert fields[0] == {"month": "2020-01", "bucket": "(0, 2]"}
    for missing in (np.nan, pd.NA):
        assert [r.text for r in workbench.records([{"text": "a"}, {"text": missing}])] == ["a", ""]
    levels = pd.DataFrame({("text", ""): ["a"], ("label", ""): [1]})
    assert workbench.export(levels, "bytes", "levels")[0]["label"] == 1

    codes = pa.DictionaryArray.from_arrays([1, 0], pa.array(["x", "y"], pa.string_view()))
    table = pa.table({"text": ["a", "b"], "label": codes})
    assert [row["label"] for row in workbench.export(table, "bytes", "out")] == ["y", "x"]
    with pytest.raises(WorkbenchError, match='two columns called "label"'):
        list(workbench.records(table.append_column("label", codes)))


@pytest.mark.parametrize("match", [re.compile("covid-era", re.I).match, re.compile("a").fullmatch])
def test_a_spacy_regex_that_would_be_saved_in_part_is_refused(match):
    import spacy

    nlp = spacy.blank("en")
    nlp.tokenizer.token_match = match
    with pytest.raises(WorkbenchError, match="only the pattern of token_match"):
        workbench.load_tokenizer(nlp)


def test_the_keywords_that_errors_advise_are_taken():
    bundle = workbench.export(["<|endoftext|>"] * 9, GPT2, "out", parse_special=True)
    assert bundle[0]["input_ids"].tolist() == [50256]
    assert workbench.verify(bundle) and not workbench.verify(bundle, data=["Other"])
    with pytest.raises(WorkbenchError, match="Did you mean filters"):
        workbench.export(["a"], "bytes", "other", where="a=1")
    assert as_flag(Option("max_length", 16)) == "--max-length 16"


@pytest.mark.parametrize(
    "spec", ["whitespace", "keras", {"spec": "tfds", "reserved_tokens": ["<s>"]}]
)
@pytest.mark.parametrize("test", [[], ["c d e f"]])
def test_a_comparison_has_the_vocabulary_that_an_export_would(spec, test):
    data = {"train": ["a b"], "test": test} if test else ["a b"]
    [compared] = workbench.compare(data, [spec]).tokenizers
    assert compared.vocab_size == workbench.export(data, spec, "out").tokenizer.vocab_size
    if spec == "whitespace":
        [unknown] = (own for own in compared.findings if own.check == "unknown_tokens")
        assert unknown.count == (4 if test else 0)


def test_the_manuals_formula_gives_the_records_that_are_set_aside():
    def mix(z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    def draw(text):
        k = zlib.crc32(text.encode())
        return (mix((mix(7) + (k + 1) * 0x9E3779B97F4A7C15) % 2**64) >> 11) / 2**53

    texts = [f"text {number}" for number in range(200)]
    workbench.export(texts, "bytes", "out", splits={"validation": 0.2}, seed=7)
    set_aside = [texts[row["record"]] for row in workbench.open_bundle("out", "validation")]
    assert set_aside == [text for text in texts if draw(text) < 0.2]
