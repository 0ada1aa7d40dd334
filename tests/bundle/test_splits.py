"""Held-out data never reaches train, and every command agrees on what train is."""

import pandas as pd
import pytest

import workbench
from tests.support import read_jsonl, write_jsonl
from workbench.errors import WorkbenchError


def texts_by_split(source, out, tokenizer="bytes", **options):
    path = workbench.export(source, tokenizer, out, **{"text": True, "workers": 1, **options}).path
    return {
        split: [row["text"] for row in workbench.open_bundle(path, split)]
        for split in workbench.open_bundle(path).splits
    }


@pytest.fixture
def folder(tmp_path, small_blocks):
    (tmp_path / "data").mkdir()
    for split in ("train", "test", "validation"):
        rows = [{"text": f"{split}{n} shared w{n % 7}"} for n in range(300)]
        write_jsonl(tmp_path / "data" / f"{split}.jsonl", rows)
    return tmp_path / "data"


def with_column(path, values, name="split"):
    rows = [{"text": f"t{n}"} | ({name: value} if value else {}) for n, value in enumerate(values)]
    return write_jsonl(path, rows)


@pytest.mark.parametrize("name", ["split", "Split", "subset"])
@pytest.mark.parametrize("ending", ["jsonl", "parquet", "csv"])
def test_a_field_names_the_split(name, ending, tmp_path, small_blocks):
    frame = pd.DataFrame(
        read_jsonl(with_column(tmp_path / "a.jsonl", ["train"] * 400 + ["Test"], name))
    )
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv", index=False)
    found = texts_by_split(tmp_path / f"a.{ending}", tmp_path / "out")
    assert (len(found["train"]), found["test"]) == (400, ["t400"])
    assert workbench.verify(tmp_path / "out", full=True).problems == []


@pytest.mark.parametrize(
    "values",
    [["train", "calibration"], [None] * 400 + ["test"], ["test"] * 400 + [None], ["a", "dev"]],
    ids=lambda values: str(values[-2:]),
)
def test_a_field_that_names_only_some_splits_is_asked_about(values, tmp_path, small_blocks):
    source = with_column(tmp_path / "a.jsonl", values)
    with pytest.raises(WorkbenchError, match='split_by="_split"'):
        texts_by_split(source, tmp_path / "out")
    assert list(texts_by_split(source, tmp_path / "out", split_by="_split", restart=True)) == [
        "train"
    ]


@pytest.mark.parametrize("values", [["left", "right"], ["train", None], [1, 2]], ids=str)
def test_a_field_that_holds_nothing_out_changes_nothing(values, tmp_path):
    source = with_column(tmp_path / "a.jsonl", values)
    assert texts_by_split(source, tmp_path / "out") == {"train": ["t0", "t1"]}


def test_a_train_file_whose_records_say_test_is_asked_about(folder, tmp_path):
    with_column(folder / "test.jsonl", ["train"])
    assert texts_by_split(folder, tmp_path / "out")["test"] == ["t0"]
    with_column(folder / "train.jsonl", ["train", "test"])
    with pytest.raises(WorkbenchError, match="Say which counts"):
        texts_by_split(folder, tmp_path / "again")


def test_a_review_asks_before_its_config_is_frozen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = with_column(tmp_path / "a.jsonl", ["train", "calibration"])
    with pytest.raises(WorkbenchError, match='split_by="split"'):
        workbench.start_review("r", source, ["bytes"], author="one")
    review = workbench.start_review("r", source, ["bytes"], author="one", split_by="split")
    review.decide("bytes", "It is the only one", author="one")
    assert workbench.export_review("r", "out").splits == ["train", "calibration"]


def test_a_limit_counts_for_each_split(folder, tmp_path):
    (folder / "train.jsonl").write_text((folder / "train.jsonl").read_text() + "broken")
    found = texts_by_split(folder, tmp_path / "out", limit=2)
    assert found == {
        s: [f"{s}0 shared w0", f"{s}1 shared w1"] for s in ("train", "test", "validation")
    }
    assert workbench.open_bundle(tmp_path / "out").split == "train"
    source = with_column(tmp_path / "a.jsonl", ["test", "test", "train"])
    with pytest.raises(WorkbenchError, match="first 2 records are all in test"):
        texts_by_split(source, tmp_path / "more", limit=2)


def test_the_draw_depends_on_the_text_alone(tmp_path, small_blocks):
    rows = [{"text": f"text {n}"} for n in range(1000)]
    twice = write_jsonl(tmp_path / "twice.jsonl", rows + rows[::-1])
    some = write_jsonl(tmp_path / "some.jsonl", rows[500:])
    shares = {"splits": {"validation": 0.1}}
    found = texts_by_split(twice, tmp_path / "a", **shares)
    held = set(found["validation"])
    assert (70 < len(held) < 130, held & set(found["train"])) == (True, set())
    other = texts_by_split(some, tmp_path / "b", "whitespace", prefix="> ", **shares)["validation"]
    assert {text[2:] for text in other} == held & {row["text"] for row in rows[500:]}
    assert set(texts_by_split(twice, tmp_path / "c", seed=1, **shares)["validation"]) != held


def test_training_and_a_sample_do_not_favour_what_is_set_aside(folder, cli, tmp_path):
    config = workbench.Config.of(folder, splits={"dev": 0.3})
    found = texts_by_split(config, tmp_path / "out")
    trained = workbench.train(config, tmp_path / "ours", vocab_size=300, held_out=0.5)
    assert trained.trained_on + trained.held_out == len(found["train"])
    assert {row["text"] for row in read_jsonl(trained.folder / "held_out.jsonl")} < set(
        found["train"]
    )
    drawn = cli("records", folder, "--split", "train", "--sample", 40, "--json").lines
    assert 3 < sum(line["text"] in found["dev"] for line in drawn) < 24


def test_training_heeds_a_field_that_names_the_split(tmp_path):
    source = with_column(tmp_path / "a.jsonl", ["train", "test"] * 100)
    trained = workbench.train(source, tmp_path / "ours", vocab_size=300)
    assert trained.trained_on + trained.held_out == 100


def test_a_share_is_never_mixed_into_a_split_of_the_data(folder, tmp_path):
    for source in (folder, with_column(tmp_path / "a.jsonl", ["train"] * 400 + ["validation"])):
        with pytest.raises(WorkbenchError, match="has a validation split of its own"):
            texts_by_split(source, tmp_path / "out", splits={"validation": 0.1})


@pytest.mark.parametrize(
    ("overflow", "length", "text"), [("pack", 50, "a"), ("drop", 50, "a" * 99)]
)
def test_a_split_does_not_vanish(folder, tmp_path, overflow, length, text):
    write_jsonl(folder / "test.jsonl", [{"text": text}])
    with pytest.raises(WorkbenchError, match="No row is left in test"):
        workbench.export(
            folder, "bytes", tmp_path / "out", max_length=length, overflow=overflow, add="none"
        )


@pytest.mark.parametrize("spec", ["whitespace", "keras", "tfds"])
def test_tokenize_and_compare_number_words_as_the_export_does(folder, spec, cli, tmp_path):
    tokenizer = {"spec": spec, "min_count": 2}
    config = workbench.Config.of(
        folder, [tokenizer], splits={"dev": 0.2}, eos_token="<e>", add="none"
    )
    config.save(tmp_path / "a.toml")
    bundle = workbench.export(config, None, tmp_path / "out")
    rows = [row for s in bundle.splits for row in workbench.open_bundle(bundle.path, s)]
    lines = cli("tokenize", "--config", tmp_path / "a.toml", "--json").lines
    assert {line["record"]: [token["id"] for token in line["tokens"]] for line in lines} == {
        row["record"]: row["input_ids"].tolist() for row in rows
    }
    assert workbench.compare(config).summary.tokens[0] == bundle.manifest.tokens


@pytest.mark.parametrize(
    ("name", "values"), [("subset", ["wiki_train", "wiki_test"]), ("fold", ["train", "test"])]
)
def test_other_fields_and_values_that_name_splits(name, values, tmp_path):
    source = with_column(tmp_path / "a.jsonl", values, name)
    assert texts_by_split(source, tmp_path / "out") == {values[0]: ["t0"], values[1]: ["t1"]}


def test_the_advice_on_unclear_values_works(tmp_path):
    source = with_column(tmp_path / "a.jsonl", ["train", "out of domain", "test-iid"])
    assert set(texts_by_split(source, tmp_path / "a", split_by="split")) == {
        "train",
        "out_of_domain",
        "test_iid",
    }
    source = with_column(tmp_path / "b.jsonl", ["train", None, "test"])
    with pytest.raises(WorkbenchError, match=r'filters=."split!="'):
        texts_by_split(source, tmp_path / "b")
    assert texts_by_split(source, tmp_path / "b", filters="split!=")["test"] == ["t2"]
