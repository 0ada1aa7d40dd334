"""Folders as datasets really come: splits, partitions, links and leftovers."""

import gzip
import os

import pandas as pd
import pytest

import workbench
from tests.support import write_jsonl
from workbench.config import DataOptions
from workbench.data import Dataset
from workbench.data.sources.files import SourceFile
from workbench.errors import WorkbenchError
from workbench.ui.workers.stamps import stamp_of


@pytest.fixture
def folder(tmp_path):
    def filled(*names, **rows):
        for name, fields in ({name: {} for name in names} | rows).items():
            (path := tmp_path / "data" / f"{name}.jsonl").parent.mkdir(parents=True, exist_ok=True)
            write_jsonl(path, [{"text": name, **fields}])
        return tmp_path / "data"

    return filled


def splits(path, **options):
    return {r.text: r.fields.get("_split") for r in workbench.records(path, **options)}


@pytest.mark.parametrize(
    "expected",
    [
        {"train/blood_test": "train", "train/web-dev": "train", "test/night-train": "test"},
        {"training": "train", "validation": "validation", "testing": "test"},
        {"training-shuffled/news-1": "train", "heldout-shuffled/news.heldout-1": "heldout"},
        {"train": "train", "eval": "eval"},
        {"train/train-0": "train", "test/train-0": "test"},
        {"train/dev": "train", "test/dev": "test"},
        {"train/train/a": "train", "train/car/a": "train", "test/train/a": "test"},
        {"wiki_train/train-0": "train", "wiki_test/train-0": "test"},
        {"newstest2014": "test", "newsdev2014": "dev", "train": "train"},
        {"train": "train", "held-out": "heldout", "evaluation": "evaluation"},
        {"HumanEval": None, "mbpp": None},
        {"train_set/train-00000-of-00001": "train", "test_set/train-00000-of-00001": "test"},
        {"train_data/train/a": "train", "test_data/train/a": "test", "test_data/car/a": "test"},
        {"train": "train", "test/train-0": "test"},
        {"blood_test/train": "train", "blood_test/test": "test", "scans/train": "train"},
        {"wikiTrain": "train", "wikiTest": "test"},
        {"WIKITrain": "train", "wikiDEV": "dev"},
        {"wikitrain": "train", "wikivalid": "valid"},
        {"contest": None, "constraint": None},
        {f"data/{s}-00000-of-00001": s for s in ("train_sft", "train_gen", "test_sft")},
        {f"data/{s}-00000-of-00001-1a2b": s for s in ("wiki", "books")},
        {"wiki-00000-of-00001": None, "books-00000-of-00001": None},
        {"train/train-00000-of-00001": "train", "test/train-00000-of-00001": "test"},
        {"eval/train": "train", "eval/test": "test"},
        {"train_eval": "train", "test_eval": "test"},
        {"trainset": "train", "testData": "test"},
        {"split=train/0": "train", "split=calibration/0": "calibration"},
        {"topic=training/0": None, "topic=sport/0": None},
        {"split=train/test-1": "train", "split=dev/0": "dev"},
        {"train_val-0": None, "train_val-1": None},
        {"train-0": None, "train-1": None},
        dict.fromkeys(["night_train", *"abcdefghij"]),
    ],
)
def test_each_files_split(folder, expected):
    assert splits(folder(*expected)) == expected


@pytest.mark.parametrize(
    "names",
    [
        ["train", "extra"],
        ["corpus", "corpus_test"],
        ["dev_train", "dev_test"],
        ["train", "val", "train_val"],
        ["test-00-of-02", *"abcdefghijk"],
        ["corpus_test", *"abcdefghijk"],
        ["wiki_test/train-0", "train"],
        ["train/a", "car/a"],
    ],
)
def test_files_that_may_be_held_out_are_never_mixed_in(folder, names):
    with pytest.raises(WorkbenchError, match=r"mentions (no split|\w+ and \w+)"):
        splits(folder(*names))
    assert splits(folder(), split="all") == dict.fromkeys(names)


@pytest.mark.parametrize(
    "names",
    [
        ["train/dev", "train/a", "test/a"],
        ["train/dev", "dev", "train", "test/a"],
        ["train/wiki_valid", "train/wiki_train", "test/a"],
        ["training_data/en-dev", "training_data/en", "test_data/en"],
        ["train_set/test/a", "train_set/train/a", "test_set/test/a", "test_set/train/a"],
    ],
)
def test_a_held_out_name_in_the_train_folder_is_asked_about(folder, names):
    with pytest.raises(WorkbenchError, match=r'go by the folders with `split="(dev,)?test,train'):
        splits(folder(*names))
    assert splits(folder(), split="test,train")[names[0]] == "train"


@pytest.mark.parametrize(
    "expected",
    [
        {"train/train": "train", "test/train": "test"},
        {"train/wiki": "train", "test/wiki_train": "test"},
        {"data/part0": None, "data/part1": None},
    ],
)
def test_the_outermost_folder_counts_for_saved_datasets_too(expected, tmp_path):
    import datasets

    for name in expected:
        datasets.Dataset.from_dict({"text": [name]}).save_to_disk(tmp_path / name)
    assert splits(tmp_path) == expected


def test_a_held_out_folder_among_documents_is_asked_about(tmp_path):
    (tmp_path / "test_set").mkdir()
    for name in ["test_set/a", *"abcdefghij"]:
        (tmp_path / f"{name}.txt").write_text(name)
    with pytest.raises(WorkbenchError, match="mentions no split"):
        splits(tmp_path, unit="file")


def test_the_utf8_file_is_not_garbled_where_its_split_is_read_alone(tmp_path):
    (tmp_path / "train.txt").write_bytes("thé\n".encode("cp1252"))
    (tmp_path / "test.txt").write_bytes("thé\n".encode())
    with pytest.raises(WorkbenchError, match=r"test\.txt is UTF-8"):
        splits(tmp_path, encoding="cp1252", split="test")


def test_a_word_in_the_title_of_a_document_is_no_split(tmp_path):
    for name in ["blood_test", *"abcdefghij"]:
        (tmp_path / f"{name}.txt").write_text(name)
    assert set(splits(tmp_path, unit="file").values()) == {None}


@pytest.mark.parametrize("is_saved", [False, True])
def test_the_splits_are_those_that_datasets_finds(folder, tmp_path, is_saved):
    import datasets

    names = ("train_sft", "train_gen", "test_sft", "test_gen")
    data = folder(*(f"data/{name}-00000-of-00001" for name in names))
    theirs = datasets.load_dataset(str(data), cache_dir=tmp_path / "cache")
    if is_saved:
        theirs.save_to_disk(data := tmp_path / "saved")
    assert splits(data) == {row["text"]: name for name, rows in theirs.items() for row in rows}
    bundle = workbench.export(data, "whitespace", tmp_path / "out")
    assert bundle.splits == ["train_gen", "train_sft", "test_gen", "test_sft"]
    assert [word[5:10] for word in bundle.tokenizer.vocabulary.ids] == ["train"] * 2
    assert len(workbench.export(data, "bytes", tmp_path / "one", split="train_sft")) == 1


@pytest.mark.parametrize("name", ["b.jsonl.7z", "b.jsonl.1", "b.jsonl.2.gz"])
def test_a_file_that_is_named_like_data_is_not_passed_over(folder, name):
    (folder("a") / name).write_text("?")
    with pytest.raises(WorkbenchError, match=f"{name}, which looks like data"):
        splits(folder())


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "shift_jis"])
def test_an_encoding_never_garbles_a_utf8_file_beside_the_others(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("½°\n".encode(encoding, "ignore"))
    (tmp_path / "b.txt").write_bytes("tea\n".encode(encoding))
    assert len(splits(tmp_path, encoding=encoding)) == 2
    (tmp_path / "c.txt").write_bytes(b"tea\n" * 50_000 + "thé!\n".encode())
    with pytest.raises(WorkbenchError, match=r"c\.txt is UTF-8, and reading it as"):
        splits(tmp_path, encoding=encoding)


def test_labels_that_the_first_file_lacks(folder, cli, tmp_path):
    data = folder("test", train={"label": 3, "topic": "x"})
    assert (
        'Some records have no "label"'
        in cli("export", data, "-t", "bytes", "-o", tmp_path / "o").err
    )
    assert workbench.open_bundle(tmp_path / "o")[0]["label"] == 3
    assert splits(data, filters=["topic=x"]) == {"train": "train"}


def test_labels_that_differ_between_files_are_all_kept(folder, cli, tmp_path):
    data = folder(a={"label": 2**60 + 1}, b={"label": 0.5}, c={"labels": [1]})
    assert "JSON text" in cli("export", data, "-t", "bytes", "-o", tmp_path / "o").err
    assert [(row["label"], row["labels"]) for row in workbench.open_bundle(tmp_path / "o")] == [
        (str(2**60 + 1), None),
        ("0.5", None),
        ("null", [1]),
    ]


def test_partitions_are_fields(tmp_path):
    frame = pd.DataFrame({"text": list("abc"), "label": [0, 10, 0], "site": ["x/y", "007", None]})
    frame.to_parquet(tmp_path / "data", partition_cols=["label", "site"])
    found = {
        r.text: (r.fields["label"], r.fields["site"]) for r in workbench.records(tmp_path / "data")
    }
    assert found == {"a": (0, "x/y"), "b": (10, "007"), "c": (0, None)}
    bundle = workbench.export(tmp_path / "data", "bytes", tmp_path / "out")
    assert {bundle.decode(r["input_ids"]): r["label"] for r in bundle} == {"a": 0, "b": 10, "c": 0}


def test_a_name_that_is_not_utf8(folder, tmp_path):
    (data := folder("a") / "a.jsonl").rename(data.with_name("caf\udce9.jsonl"))
    bundle = workbench.export(folder(), "bytes", tmp_path / "out", keep=["_file"])
    assert bundle[0]["_file"] == "caf\\xe9.jsonl"


def test_the_cache_of_a_saved_dataset_is_not_data(tmp_path):
    import datasets

    datasets.Dataset.from_dict({"text": ["One", "Two"]}).save_to_disk(tmp_path)
    datasets.load_from_disk(tmp_path).map(lambda row: {"text": row["text"].upper()})
    assert list(tmp_path.glob("cache-*"))
    assert [record.text for record in workbench.records(tmp_path)] == ["One", "Two"]


@pytest.mark.parametrize("pattern", ["", "*"])
def test_linked_folders_are_read_once(folder, tmp_path, pattern):
    data = folder("a", "v2/b")
    (tmp_path / "far" / "in").mkdir(parents=True)
    write_jsonl(tmp_path / "far" / "c.jsonl", [{"text": "c"}])
    write_jsonl(tmp_path / "far" / "in" / "d.jsonl", [{"text": "d"}])
    (data / "in").symlink_to("../far/in")
    for link, target in {"latest": "v2", "more": "../far", "same": "../far", "v2/up": ".."}.items():
        (data / link).symlink_to(target)
    assert sorted(record.text for record in workbench.records(data / pattern)) == [
        "a",
        "c",
        "d",
        "v2/b",
    ]


@pytest.mark.parametrize(("name", "pack"), [("a.jsonl.gz", gzip.compress), ("classes.txt", bytes)])
def test_a_copy_or_a_list_beside_the_data_is_not_read_unasked(folder, name, pack):
    (folder("a") / name).write_bytes(pack(b'{"text": "a"}'))
    with pytest.raises(WorkbenchError, match=f"both a.jsonl and {name}"):
        splits(folder())
    assert len(list(workbench.records(folder() / "*"))) == 2


def test_what_spark_and_the_hub_leave_is_not_data(folder):
    (folder("label=1/part", "_temporary/0/part") / "dataset_infos.json").write_text("{}")
    assert list(splits(folder())) == ["label=1/part"]
    with pytest.raises(WorkbenchError, match="Delta table"):
        splits(folder("_delta_log/0"))


def test_joined_subsets_and_identical_files_are_told(folder, cli, tmp_path):
    data = folder("en/test", **{"all/train": {"text": "a"}, "en/train": {"text": "a"}})
    told = " ".join(cli("export", data, "-t", "bytes", "-o", tmp_path / "out").err.split())
    assert "folders all, en are joined" in told
    assert "all/train.jsonl and en/train.jsonl are identical" in told


def test_a_test_file_is_appended_to_test_and_teaches_no_word(folder, cli, tmp_path):
    store = ["-t", "whitespace", "-o", tmp_path / "out", "--format", "sqlite"]
    (folder("train", "test") / "train-1.jsonl").touch()
    cli("export", folder(), *store)
    (more := tmp_path / "more").mkdir()
    write_jsonl(more / "test-2.jsonl", [{"text": "new"}])
    (more / "test-3.jsonl").touch()
    assert "--split test" in cli("export", more, *store, "--append", status=1).err
    cli("export", more, *store, "--append", "--split", "test")
    assert [r["input_ids"].tolist() for r in workbench.open_bundle(tmp_path / "out", "test")] == [
        [1]
    ] * 2
    cli("verify", tmp_path / "out", "--full")


def test_brackets_in_a_folders_name_are_no_pattern(folder):
    assert list(splits(folder("run[1]/a", "run1/b") / "run[1]" / "*.jsonl")) == ["run[1]/a"]


def test_small_files_that_share_a_block_read_as_they_do_alone(tmp_path, monkeypatch):
    contents = {
        "a.jsonl": '{"text": "a"}\n\nbroken\n{"other": 1}\n',
        "b.txt": "",
        "c.csv": "id,text\n1,c\n2,too,many\n3,d\n4,too,many\n",
        "d.json": '[{"text": "e"}, 5, {"text": "f"}]',
        "e.txt": "\ng\r\nh",
        "f.jsonl": '{"other": 2}\n{"text": "\\ud83e"}',
    }
    for name, content in contents.items():
        (tmp_path / name).write_text(content)

    def read():
        dataset = Dataset(DataOptions(source=str(tmp_path / "*"), skip_bad_rows=True))
        return list(dataset), dataset.notices(), len(list(dataset.shards()))

    *together, count = read()
    monkeypatch.setattr(SourceFile, "is_small", False)
    assert (*together, 5) == read()
    assert (count, len(together[0]), "f.jsonl, line 1 has no" in together[1][-1]) == (1, 8, True)


def test_the_apps_stamp_shows_an_edit_and_a_new_file_past_those_it_lists(folder):
    data = folder(*(f"a/{n}" for n in range(250)), "b/0")
    os.utime(data / "b", (0, 0))
    before = stamp_of(str(data))
    added = stamp_of(str(folder("b/1")))
    for path in (data / "a").iterdir():
        path.write_text("edited")
    assert len({before, added, stamp_of(str(data))}) == 3
