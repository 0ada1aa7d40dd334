"""The real TFDS builders on tiny raw files, and our bundles in tf.data."""

import hashlib
import json
import subprocess
from unittest.mock import patch

import keras
import pytest
import tensorflow_datasets as tfds

import workbench
from tests.bundle import readers
from tests.support import GPT2, ROOT, reference_ids, sample
from workbench.data.sources import tfds_catalogue

NEWS = list(zip(sample("news", "article"), sample("news", "highlights"), strict=True))[:8]
STORIES = [
    (" ".join(article.split()) + ".", " ".join(highlights.split())) for article, highlights in NEWS
]


def raw_cnn_dailymail(folder):
    paths = {
        name: folder / name
        for name in ("cnn_stories", "dm_stories", "train_urls", "val_urls", "test_urls")
    }
    (stories := paths["cnn_stories"] / "cnn" / "stories").mkdir(parents=True)
    (paths["dm_stories"] / "dailymail" / "stories").mkdir(parents=True)
    addresses = [f"http://example.org/{n}" for n in range(len(STORIES))]
    for address, (article, highlights) in zip(addresses, STORIES, strict=True):
        name = hashlib.sha1(address.encode()).hexdigest()
        (stories / f"{name}.story").write_text(
            f"{article}\n\n@highlight\n\n{highlights}\n", encoding="utf-8"
        )
    for name, own in [
        ("train_urls", addresses[:6]),
        ("val_urls", addresses[6:7]),
        ("test_urls", addresses[7:]),
    ]:
        paths[name].write_text("\n".join(own))
    return paths


def raw_lm1b(folder):
    top = folder / "1-billion-word-language-modeling-benchmark-r13output"
    for inner, own in [
        ("training-monolingual.tokenized.shuffled/news.en-1", STORIES[:6]),
        ("heldout-monolingual.tokenized.shuffled/news.en.heldout-1", STORIES[6:]),
    ]:
        (top / inner).parent.mkdir(parents=True)
        (top / inner).write_text("".join(f"{article}\n" for article, _ in own), encoding="utf-8")
    return folder


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))

    def run(name):
        raw = {"cnn_dailymail": raw_cnn_dailymail, "lm1b": raw_lm1b}[name](tmp_path / "raw")
        with patch.object(tfds.download.DownloadManager, "download_and_extract", return_value=raw):
            tfds_catalogue.prepare(name)

    return run


@pytest.mark.parametrize("name", ["cnn_dailymail", "lm1b"])
def test_a_real_builders_output_reads_the_same_with_tensorflow_and_without(name, build):
    build(name)
    expected = sorted(article for article, _ in STORIES[:6])
    with_tensorflow = [record.text for record in workbench.records(f"tfds:{name}")]
    assert sorted(with_tensorflow) == expected
    command = [ROOT / ".venv" / "bin" / "workbench", "records", f"tfds:{name}", "--json"]
    assert [
        json.loads(line)["text"] for line in subprocess.check_output(command).splitlines()
    ] == with_tensorflow
    assert len(list(workbench.records(f"tfds:{name}", split="all"))) == 8


def test_job_1_highlights_between_markers_reach_tf_data(build, tmp_path):
    build("cnn_dailymail")
    tokenizer = {
        "spec": "tfds",
        "alphanum_only": False,
        "strip_whitespace": True,
        "reserved_tokens": ["<start>", "<end>"],
    }
    prepare = {"highlights": {"prefix": "<start> ", "suffix": " <end>"}}
    bundle = workbench.export(
        "tfds:cnn_dailymail",
        tokenizer,
        tmp_path / "out",
        fields=["article", "highlights"],
        prepare=prepare,
        split="all",
    )
    assert bundle.splits == ["train", "test", "validation"]
    [batch] = bundle.to_tf_dataset().padded_batch(6)
    for ids in batch["highlights_ids"].numpy():
        pieces = [bundle.tokenizer.piece(n) for n in ids if n]
        assert (pieces[0], pieces[-1]) == ("<start>", "<end>")
        assert all(piece == piece.strip() != "" for piece in pieces)
    layer = keras.layers.Embedding(bundle.tokenizer.vocab_size, 4, mask_zero=True)
    assert layer(batch["input_ids"])._keras_mask.numpy().sum(1).tolist() == [
        len(row["input_ids"]) for row in bundle
    ]


@pytest.mark.parametrize("spec", [GPT2, "whitespace"])
def test_tfds_reads_our_folder_of_many_shards(spec, tmp_path, monkeypatch, small_blocks):
    monkeypatch.setattr("workbench.bundle.formats.tfds.SHARD_BYTES", 8000)
    bundle = workbench.export("sample:news", spec, tmp_path / "out", format="tfds", workers=1)
    assert len(list(bundle.path.glob("*.tfrecord-*"))) > 2
    rows = tfds.builder_from_directory(bundle.path).as_dataset("train")
    found = {
        int(row["record"]): (row["input_ids"].tolist(), row["label"].decode())
        for row in tfds.as_numpy(rows)
    }
    articles = sample("news", "article")
    expected = reference_ids(GPT2, articles) if spec == GPT2 else list(map(bundle.encode, articles))
    assert found == dict(enumerate(zip(expected, sample("news", "label"), strict=True)))
    if spec == "whitespace":
        layer = keras.layers.Embedding(bundle.tokenizer.vocab_size, 4, mask_zero=True)
        masks = (layer(batch["input_ids"])._keras_mask.numpy() for batch in rows.padded_batch(16))
        assert sum(mask.sum() for mask in masks) == bundle.manifest.tokens
    loading, _ = readers.readme_code(bundle.path, monkeypatch)
    assert readers.run(loading)["ids"].tolist() == expected[0]
