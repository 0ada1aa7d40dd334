"""A small file that unpacks to a huge record is refused, under a cap on memory and on time."""

import gzip
import json
import resource
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

import workbench
from workbench.errors import WorkbenchError

MIB = 1 << 20
LINE = b"a" * 1023 + b"\n"


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (1536 * MIB, 1536 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "start", "filling", "flags"),
    [
        ("a.txt.gz", b"", b"a", []),
        ("a.txt.gz", b"", LINE, ["--unit", "paragraph"]),
        ("a.txt.gz", b"", LINE, ["--unit", "file"]),
        ("a.jsonl.gz", b'{"text": "', b"a", []),
        ("a.json.gz", b'[{"text": "', b"a", []),
        ("a.json.gz", b'[{"text": "', b"\\u00e9", []),
        ("a.csv.gz", b'id,text\n1,one\n2,"', LINE, []),
        ("a.csv.gz", b'id,text\n1,one\n2,"', b'","' + LINE[3:], []),
    ],
    ids=["line", "paragraph", "file", "jsonl", "json", "escapes", "cell", "cells"],
)
def test_four_gigabytes_in_one_record(tmp_path, name, start, filling, flags):
    member = gzip.compress(filling * (MIB // len(filling)))
    (tmp_path / name).write_bytes(gzip.compress(start) + member * 4096)
    result = records_under_the_cap(tmp_path / name, *flags)
    assert result.returncode == 1
    assert "64 MiB, the limit for one record" in result.stderr


@pytest.mark.parametrize(("others", "place"), [(0, "from 1 on"), (9, "row 10")])
def test_a_huge_text_in_parquet(tmp_path, others, place):
    table = pa.table({"text": ["tea"] * others + ["a" * 65 * MIB]})
    pq.write_table(table, tmp_path / "a.parquet", compression="zstd")
    with pytest.raises(WorkbenchError, match=f"{place}.* over 64 MiB"):
        list(workbench.records(tmp_path / "a.parquet"))


@pytest.mark.parametrize("shift", range(14))
def test_escapes_across_the_reads_of_a_json_array(tmp_path, shift):
    text = "a" * shift + "🦉\\ud83e\ud83e中" * 9000
    (tmp_path / "a.json").write_text(json.dumps([text]))
    [record] = workbench.records(tmp_path / "a.json")
    assert record.text == text.replace("\ud83e", "\ufffd")


def test_an_array_that_is_nearly_all_escapes_may_pass_the_size_of_a_record(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(["中" * 100_000] * 120))
    assert [len(record.text) for record in workbench.records(tmp_path / "a.json")] == [
        100_000
    ] * 120


def records_under_the_cap(path, *flags):
    command = [sys.executable, "-m", "workbench", "records", path, *flags]
    return subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, check=False)


@pytest.mark.long
def test_a_small_parquet_file_with_one_huge_text_among_many(tmp_path):
    table = pa.table({"text": ["tea"] * 99 + ["a" * 300 * MIB]})
    pq.write_table(table, tmp_path / "a.parquet", compression="zstd", write_statistics=False)
    assert "over 1,000 times its size" in records_under_the_cap(tmp_path / "a.parquet").stderr


@pytest.mark.parametrize("is_coded", [False, True])
@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_a_small_arrow_file_with_two_gigabytes_in_one_text(tmp_path, new, is_coded):
    def column(size):  # of zeros that take no memory here
        buffers = [None, pa.py_buffer(np.array([0, size])), pa.py_buffer(np.zeros(size, "u1"))]
        texts = pa.Array.from_buffers(pa.large_binary(), 1, buffers)
        return pa.DictionaryArray.from_arrays([0], texts) if is_coded else texts

    batches = [pa.record_batch({"text": column(size)}) for size in (3, 2048 * MIB)[is_coded:]]
    packing = pa.ipc.IpcWriteOptions(compression="zstd")
    with new(tmp_path / "a.arrow", batches[0].schema, options=packing) as writer:
        for batch in batches:
            writer.write(batch)
    refusal = f"from {len(batches)} on, is over 64 MiB"
    assert refusal in records_under_the_cap(tmp_path / "a.arrow").stderr


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_ten_gigabytes_of_texts_that_a_dictionary_holds_once(tmp_path, name):
    texts = pa.DictionaryArray.from_arrays([0, 1] * 50_000, ["a" * 100_000, "b" * 100_000])
    table = pa.table({"text": texts})
    if name == "a.parquet":
        pq.write_table(table, tmp_path / name, store_schema=False)
    else:
        feather.write_feather(table, tmp_path / name)
    lines = records_under_the_cap(tmp_path / name, "--limit", "50").stdout.splitlines()
    assert [line[-1] for line in lines] == ["a", "b"] * 25


def test_a_workbook_that_unpacks_to_gigabytes(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.filelist[0].file_size = 2 << 30
    assert "the limit for a workbook" in records_under_the_cap(tmp_path / "a.xlsx").stderr
