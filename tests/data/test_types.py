"""Values of rare types come through as they were written."""

import json

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import workbench
from tests.support import write_jsonl
from workbench.errors import WorkbenchError

QUOTED = 'say "hi"\nnow é'


def texts(source, **options):
    return [record.text for record in workbench.records(source, **options)]


def test_fields_that_datasets_stores_as_json(tmp_path):
    answer = {"role": "assistant", "content": QUOTED, "weight": 1}
    messages = [{"role": "user", "content": "a"}, answer]
    rows = [{"text": text, "messages": messages} for text in (QUOTED, 42, "007")]
    (folder := tmp_path / "mixed").mkdir()
    write_jsonl(folder / "train.jsonl", rows)
    loaded = datasets.load_dataset(str(folder), split="train", cache_dir=str(tmp_path / "cache"))
    assert isinstance(loaded.features["text"], datasets.Json)
    loaded.to_parquet(tmp_path / "a.parquet")
    loaded.save_to_disk(tmp_path / "saved")
    for source in (f"hf:{folder}", tmp_path / "a.parquet", tmp_path / "saved"):
        assert texts(source) == [QUOTED, "42", "007"]
        assert next(workbench.records(source, chat=True)).conversation.messages == messages


def test_a_hub_dataset_in_csv_is_not_retyped(tmp_path):
    (tmp_path / "train.csv").write_text("text,code\nNone,007\nNA,0042\n")
    found = [(r.text, r.fields["code"]) for r in workbench.records(f"hf:{tmp_path}")]
    assert found == [("None", "007"), ("NA", "0042")]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_views_and_nanoseconds(tmp_path, name):
    moment = pa.array([1700000000123456789], pa.timestamp("ns"))
    inner = pa.StructArray.from_arrays([moment], ["at"])
    table = pa.table({"text": pa.array(["tea"], pa.string_view()), "at": moment, "meta": inner})
    (pq.write_table if "parquet" in name else feather.write_feather)(table, tmp_path / name)
    [record] = workbench.records(tmp_path / name)
    written = "2023-11-14 22:13:20.123456789"
    assert (record.text, record.fields) == ("tea", {"at": written, "meta": {"at": written}})


def test_row_groups_whose_dictionaries_do_not_fit_in_one(tmp_path):
    kind, words = pa.dictionary(pa.int8(), pa.string()), [f"w{n}" for n in range(300)]
    with pq.ParquetWriter(tmp_path / "a.parquet", pa.schema({"text": kind})) as writer:
        for start in (0, 100, 200):
            writer.write_table(pa.table({"text": pa.array(words[start : start + 100], kind)}))
    assert texts(tmp_path / "a.parquet") == words


def test_a_parquet_page_that_fails_its_checksum(tmp_path):
    path, plain = tmp_path / "a.parquet", {"compression": "none", "write_statistics": False}
    pq.write_table(pa.table({"text": ["one", "two"]}), path, write_page_checksum=True, **plain)
    path.write_bytes(path.read_bytes().replace(b"two", b"twX"))
    with pytest.raises(WorkbenchError, match="checksum"):
        texts(path)


def test_arrow_streams_joined_end_to_end(tmp_path):
    with (tmp_path / "a.arrow").open("wb") as file:
        for text in ("one", "two"):
            with pa.ipc.new_stream(file, pa.schema({"text": pa.string()})) as writer:
                writer.write_table(pa.table({"text": [text]}))
    assert texts(tmp_path / "a.arrow") == ["one", "two"]


@pytest.mark.parametrize("name", ["a.jsonl", "blank lines.jsonl", "a.json"])
def test_integers_of_any_size(tmp_path, name):
    numbers = [2**64 - 1, 2**64, 10**29 + 1, -(2**63) - 1, 1.5]
    rows = [{"text": "a", "id": number, "inner": [number]} for number in numbers]
    lines = ("\n\n" if "blank" in name else "\n").join(map(json.dumps, rows))
    (tmp_path / name).write_text(lines if name.endswith("l") else json.dumps(rows))
    found = [record.fields for record in workbench.records(tmp_path / name)]
    assert repr(found) == repr([{"id": number, "inner": [number]} for number in numbers])
