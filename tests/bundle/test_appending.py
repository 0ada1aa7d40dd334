"""An append doubles no record, drops none, and keeps what the user wrote."""

import gzip
import json

import pandas as pd
import pytest

import workbench
from tests.support import write_jsonl
from workbench.errors import WorkbenchError

ROWS = [{"text": f"line {n}"} for n in range(400)]


@pytest.fixture
def add(tmp_path, small_blocks):
    def run(source, **options):
        exists = (tmp_path / "store").exists()
        settings = {"format": "sqlite", "append": exists, "workers": 1, **options}
        return workbench.export(source, "bytes", tmp_path / "store", **settings)

    return run


@pytest.mark.parametrize("count", [1, 2, 300])
def test_an_input_that_has_grown_or_was_repacked_is_refused(add, count, tmp_path):
    add(write_jsonl(tmp_path / "other.jsonl", [{"text": "other"}]))
    add(log := write_jsonl(tmp_path / "log.jsonl", ROWS[:count]))
    (tmp_path / "log.jsonl.gz").write_bytes(gzip.compress(log.read_bytes()))
    write_jsonl(log, ROWS)
    (tmp_path / "array.json").write_text(json.dumps(ROWS))
    pd.DataFrame(ROWS).to_parquet(tmp_path / "table.parquet")
    for name in ("log.jsonl", "log.jsonl.gz", "array.json", "table.parquet"):
        with pytest.raises(WorkbenchError, match=f"{name} starts with the records of log.jsonl"):
            add(tmp_path / name)
    assert len(add(write_jsonl(tmp_path / "rest.jsonl", ROWS[count:]))) == 401


def test_a_log_whose_last_line_was_half_written(add, tmp_path):
    (log := tmp_path / "app.log").write_text("started\nstopp")
    add(log)
    log.write_text("started\nstopped\nstarted\n")
    with pytest.raises(WorkbenchError, match="starts with the records"):
        add(log)


def test_a_text_that_repeats_is_appended(add, tmp_path):
    for number, texts in enumerate([["ok", "a"], ["ok", "b", "a"], ["a"], ["ab"]]):
        store = add(write_jsonl(tmp_path / f"{number}.jsonl", [{"text": text} for text in texts]))
    assert [store.decode(row["input_ids"]) for row in store] == [
        "ok",
        "a",
        "ok",
        "b",
        "a",
        "a",
        "ab",
    ]


def test_a_label_far_into_the_new_records_is_not_lost(add, tmp_path):
    add(write_jsonl(tmp_path / "a.jsonl", [{"text": "a"}]))
    with pytest.raises(WorkbenchError, match="no column for it"):
        add(write_jsonl(tmp_path / "b.jsonl", [*ROWS, {"text": "b", "label": 1}]))


def test_an_edited_readme_stays(add, tmp_path):
    store = add(write_jsonl(tmp_path / "0.jsonl", ROWS[:1])).path
    add(write_jsonl(tmp_path / "1.jsonl", ROWS[1:2]))
    assert "| train | 2 |" in (store / "README.md").read_text()
    (store / "README.md").write_text("Our notes")
    for number in (2, 3):
        add(write_jsonl(tmp_path / f"{number}.jsonl", ROWS[number : number + 1]))
        assert (store / "README.md").read_text() == "Our notes"
        assert f"| train | {number + 1} |" in (store / "README.workbench.md").read_text()
        assert workbench.verify(store, full=True).problems == []


def test_a_filter_finds_a_label_far_into_the_records(add, tmp_path):
    source = write_jsonl(tmp_path / "a.jsonl", [*ROWS, {"text": "b", "label": 1}])
    assert [row["label"] for row in add(source, filters="label=1")] == [1]


@pytest.mark.parametrize(("file", "source"), [("val.jsonl", "val.jsonl"), ("val/0.jsonl", "val")])
def test_held_out_data_is_not_appended_to_train(add, file, source, tmp_path):
    add(write_jsonl(tmp_path / "a.jsonl", ROWS[:3]))
    (tmp_path / "val").mkdir()
    write_jsonl(tmp_path / file, ROWS[3:5])
    with pytest.raises(WorkbenchError, match='split="val"'):
        add(tmp_path / source)
    splits = add(tmp_path / source, split="val").manifest.splits
    assert {name: size.rows for name, size in splits.items()} == {"train": 3, "val": 2}


def test_a_grown_file_is_known_whether_or_not_its_blank_lines_are_kept(add, tmp_path):
    (log := tmp_path / "a.txt").write_text("one\n\ntwo\n")
    add(log)
    log.write_text("one\n\ntwo\nthree\n")
    with pytest.raises(WorkbenchError, match="starts with the records"):
        add(log, keep_blank_lines=True)
