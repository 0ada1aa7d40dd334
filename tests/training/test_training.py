from itertools import chain

import pytest

import workbench
from tests.backends.rules import check_batch_agrees
from tests.support import GPT2, read_jsonl, sample, sample_texts, write_jsonl
from workbench.data import Dataset
from workbench.data.splits import Splitter, Splitting
from workbench.errors import WorkbenchError
from workbench.progress import no_progress
from workbench.training.trainer import TrainingTexts


@pytest.mark.parametrize("model", ["bpe", "wordpiece", "unigram"])
def test_a_trained_tokenizer_works_here_and_in_transformers(model, cli, tmp_path):
    from transformers import AutoTokenizer

    flags = ["--model", model, "--vocab-size", 900, "--split-digits", "--special-token", "<tool>"]
    result = cli("train", "sample:news", *flags, "-o", tmp_path / "ours", "-t", GPT2)
    assert "held out" in result.out
    assert f"The baseline {GPT2}" in result.out
    ours, theirs = (
        workbench.load_tokenizer(tmp_path / "ours"),
        AutoTokenizer.from_pretrained(tmp_path / "ours"),
    )
    texts = sample("news", "highlights")
    assert [e.ids.tolist() for e in check_batch_agrees(ours, texts)] == theirs(texts)["input_ids"]
    check_batch_agrees(ours, sample_texts())
    assert (theirs.pad_token_id, theirs.eos_token_id) == (ours.roles.pad, ours.roles.eos) == (0, 1)
    assert "<tool>" in ours.special_tokens
    assert ours.vocab_size <= 900
    assert ours.encode("2025").columns()["kind"].count("number") == 4


def test_held_out_records_and_their_copies_are_never_seen(tmp_path):
    words = [f"{chr(0x4E00 + n)}" * 3 for n in range(100)]
    source = write_jsonl(tmp_path / "in.jsonl", [{"text": word} for word in words * 3])
    trained = workbench.train(
        source, tmp_path / "ours", model="unigram", vocab_size=500, held_out=0.2
    )
    held = {row["text"] for row in read_jsonl(trained.folder / "held_out.jsonl")}
    tokenizer = workbench.load_tokenizer(trained.folder)
    assert (
        {word for word in words if "unknown" in tokenizer.encode(word).columns()["kind"]}
        == held
        != set()
    )
    assert trained.trained_on + trained.held_out == 300


def test_what_training_refuses(tmp_path):
    one = write_jsonl(tmp_path / "one.jsonl", [{"text": "a"}])
    broken = tmp_path / "broken.jsonl"
    broken.write_text('{"text": "a"}\n{\n')
    for source, folder, options, message in [
        (one, "out", {}, "too few"),
        (broken, "out", {}, "line 2"),
        ("sample:news", "out", {"vocab_size": 100}, "Raise `vocab_size=`"),
        ("sample:news", ".", {}, "exists already"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            workbench.train(source, tmp_path / folder, **options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken.jsonl", "one.jsonl"]


def test_nothing_that_is_held_out_or_no_data_is_trained_on(tmp_path):
    rows = [{"context": f"c{n // 5}", "question": f"q{n}", "part": "train"} for n in range(400)] + [
        {"context": "zzqqzz", "question": "zzqqzz", "part": "test"}
    ] * 50
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    config = workbench.Config.of(
        source,
        fields=["context", "question"],
        suffix="<|endoftext|>",
        split_by="part",
        splits={"dev": 0.2},
    )
    dataset = Dataset(config.data)
    splitter = Splitter(Splitting.from_options(config.export), dataset)
    texts = TrainingTexts(dataset, splitter, 0.1, 0, tmp_path / "held", no_progress)
    trained, held = set(chain(*texts)), {row["text"] for row in read_jsonl(tmp_path / "held")}
    assert held and not trained & held
    bundle = workbench.export(config, "bytes", tmp_path / "out")
    train = [rows[row["record"]] for row in bundle]
    assert trained | held == {row[field] for row in train for field in ("context", "question")}
