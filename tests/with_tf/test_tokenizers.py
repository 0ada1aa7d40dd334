"""Our tokenizers against real TensorFlow, TensorFlow Text and Keras."""

import json

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
import tensorflow_text as text
from hypothesis import given, settings
from keras.src.legacy.preprocessing.text import Tokenizer as KerasTokenizer

import workbench
from tests.backends.rules import check_batch_agrees
from tests.support import GPT2, hard_text, rows_of, sample_texts, udhr

HEADLINE = "<start> mother announced as imedeen ambassador . she said <end>"


def texts():
    return [*sample_texts(), *udhr()[::7], HEADLINE, "<START>x<end>y İİ ΟΔΟΣ", "a\u1680b 1 . 2", ""]


def fitted(spec, on=None, **options):
    tokenizer = workbench.load_tokenizer(spec, **options)
    tokenizer.fit(on or texts()[::2])
    return tokenizer


@pytest.mark.parametrize("alphanum_only", [True, False])
@pytest.mark.parametrize("lower", [True, False])
def test_tfds(alphanum_only, lower):
    reserved = ["<start>", "<end>", "th", "the"]
    ours = fitted("tfds", alphanum_only=alphanum_only, lower=lower, reserved_tokens=reserved)
    cutter = tfds.deprecated.text.Tokenizer(alphanum_only, reserved)
    theirs = tfds.deprecated.text.TokenTextEncoder(
        list(ours.vocabulary.ids), lowercase=lower, tokenizer=cutter, strip_vocab=False
    )
    assert [e.ids.tolist() for e in check_batch_agrees(ours, texts())] == list(
        map(theirs.encode, texts())
    )
    assert ours.vocab_size == theirs.vocab_size


def test_tfds_subwords(tmp_path):
    theirs = tfds.deprecated.text.SubwordTextEncoder.build_from_corpus(
        [" ".join(t.split()) for t in texts()], 1000
    )
    theirs.save_to_file(str(tmp_path / "a"))
    ours = workbench.load_tokenizer(tmp_path / "a.subwords")
    assert [e.ids.tolist() for e in check_batch_agrees(ours, texts())] == list(
        map(theirs.encode, texts())
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"filters": "", "lower": False},
        {"num_words": 50},
        {"num_words": 50, "oov_token": "<oov>"},
        {"oov_token": "goat", "num_words": 9},
    ],
    ids=str,
)
def test_keras(options, tmp_path):
    theirs = KerasTokenizer(**options)
    theirs.fit_on_texts(texts()[::2])
    ours, expected = fitted("keras", **options), theirs.texts_to_sequences(texts())
    assert [e.ids.tolist() for e in check_batch_agrees(ours, texts())] == expected
    from keras.src.legacy.preprocessing.text import tokenizer_from_json

    ours.save(tmp_path)
    assert (
        tokenizer_from_json((tmp_path / "keras_tokenizer.json").read_text()).texts_to_sequences(
            texts()
        )
        == expected
    )


def test_chars():
    ids, starts = tf.strings.unicode_decode_with_offsets(texts(), "UTF-8")
    encodings = list(map(workbench.load_tokenizer("chars").encode, texts()))
    assert [(e.ids.tolist(), e.starts.tolist()) for e in encodings] == list(
        zip(ids.to_list(), starts.to_list(), strict=True)
    )


@pytest.mark.parametrize("keep_whitespace", [False, True])
@settings(max_examples=300)
@given(
    more=hard_text.filter(lambda value: all(ord(c) < 0x800 or c in "".join(texts()) for c in value))
)
def test_script(keep_whitespace, more):
    ours = workbench.load_tokenizer("script", keep_whitespace=keep_whitespace)
    chosen = [more] if more else texts()
    pieces, starts, ends = text.UnicodeScriptTokenizer(keep_whitespace).tokenize_with_offsets(
        chosen
    )
    found = [
        ([p.encode() for p in e.pieces], e.starts.tolist(), e.ends.tolist())
        for e in map(ours.encode, chosen)
    ]
    assert found == list(zip(pieces.to_list(), starts.to_list(), ends.to_list(), strict=True))


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("WhitespaceTokenizer", "whitespace"),
        ("UnicodeScript", "script"),
        ("UnicodeCharTokenizer", "chars"),
    ],
)
def test_tf_text(name, twin):
    ours, other = fitted(f"tf-text:{name}"), workbench.load_tokenizer(twin)
    for encoding in check_batch_agrees(ours, [*texts()[::3], "a\u00a0b\u3000c", ""]):
        expected = other.encode(encoding.text)
        assert (encoding.starts.tolist(), encoding.ends.tolist()) == (
            expected.starts.tolist(),
            expected.ends.tolist(),
        )


def mapped(encode):
    batches = (
        tf.data.Dataset.from_tensor_slices(texts()).batch(16).map(encode, num_parallel_calls=2)
    )
    return [row for batch in batches for row in batch.to_list()]


RESERVED = {"reserved_tokens": ["<start>", "<end>"]}


@pytest.mark.parametrize(
    ("spec", "options", "in_graph"),
    [
        ("whitespace", {}, True),
        ("whitespace", {"lower": True, "drop_punctuation": True, **RESERVED}, True),
        ("tfds", {}, True),
        ("tfds", {"alphanum_only": False, "drop_whitespace": True}, True),
        (
            "tfds",
            {"alphanum_only": False, "strip_whitespace": True, "lower": True, **RESERVED},
            True,
        ),
        ("spacy:en", {}, False),
    ],
    ids=str,
)
def test_a_function_for_dataset_map(spec, options, in_graph):
    tokenizer = fitted(spec, **options)
    encode = tokenizer.tf_encoder()
    assert mapped(encode) == rows_of(tokenizer.encode_batch(texts()))
    graph = tf.function(encode).get_concrete_function(tf.TensorSpec([None], tf.string)).graph
    assert ("PyFunc" not in str(graph.as_graph_def())) == in_graph


@pytest.mark.parametrize("tokenizer", [GPT2, {"spec": "tfds", **RESERVED}], ids=str)
def test_a_bundles_function_prepares_and_frames_as_the_export_did(tokenizer, tmp_path):
    (source := tmp_path / "in.json").write_text(json.dumps(texts()))
    options = {"add": "eos"} if tokenizer == GPT2 else {"prepare": {"*": {"prefix": "<start> "}}}
    bundle = workbench.export(source, tokenizer, tmp_path / "out", **options)
    assert mapped(bundle.tf_encoder()) == [row["input_ids"].tolist() for row in bundle]
    assert [row["input_ids"].numpy().tolist() for row in bundle.to_tf_dataset()] == [
        np.asarray(row["input_ids"]).tolist() for row in bundle
    ]


@pytest.mark.parametrize("kind", ["parquet", "sqlite"])
def test_a_dataset_has_every_column(kind, tmp_path):
    full = {"label": 3, "flag": True, "share": 0.5, "tags": ["é"], "marks": [0.5], "ok": [True]}
    rows = [{"text": "a", "no": [], "sure": True, **more} for more in (full, {})] * 2500
    (source := tmp_path / "in.json").write_text(json.dumps(rows))
    keep = [*full, "no", "sure"]
    bundle = workbench.export(source, "bytes", tmp_path / "out", format=kind, keep=keep)
    found = list(bundle.to_tf_dataset().as_numpy_iterator())
    first, second = ([np.asarray(row[name]).tolist() for name in keep] for row in found[-2:])
    assert (len(found), first) == (5000, [3, 1, 0.5, ["é".encode()], [0.5], [True], [], True])
    assert str(second) == "[-1, -1, nan, [], [], [], [], True]"
