"""A small file that unpacks to a huge record is refused, under a cap on memory and on time."""

import gzip
import json
import resource
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import workbench
from workbench.errors import WorkbenchError

MIB = 1 << 20
LINE = b"a" * 1023 + b"\n"


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (1536 * MIB, 1536 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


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
    command = [sys.executable, "-m", "workbench", "records", tmp_path / name, *flags]
    result = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, check=False)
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
