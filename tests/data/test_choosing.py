"""Fields, preparation, filters, samples, and moving about."""

import gzip
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import workbench
from tests.support import write_jsonl
from workbench.config import DataOptions
from workbench.data import Dataset
from workbench.data.browsing import Browser
from workbench.errors import WorkbenchError


@pytest.fixture
def numbered(tmp_path):
    rows = [{"text": f"record {n}", "n": n, "lang": ["de", "en"][n % 2]} for n in range(1000)]
    return write_jsonl(tmp_path / "numbered.jsonl", rows)


def numbers(*arguments, **options):
    return [record.number for record in workbench.records(*arguments, **options)]


def test_several_fields_each_with_its_own_preparation():
    prepare = {"highlights": {"prefix": "<START> ", "suffix": " <end>", "lower": True}}
    record = next(
        workbench.records("sample:news", fields=["article", "Highlights"], prepare=prepare)
    )
    assert record.texts["article"].startswith("A runaway goat")
    assert record.texts["highlights"] == f"<START> {record.unprepared['highlights'].lower()} <end>"
    assert record.fields == {"label": "local"}


def test_preparation_flags(cli, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": " Cafe\u0301 \u00a0\n12 "}])
    flags = ["--normal-form", "NFC", "--fold-whitespace", "--replace", r"(\d)\d", r"\1#"]
    assert cli("records", path, "--json", *flags).lines[0]["text"] == "Café 1#"


def test_nested_paths(tmp_path):
    row = {"a.b": "dotted", "m": {"t": "inner"}, "turns": [{"c": "x"}, {"c": None}, {"c": "y"}]}
    path = write_jsonl(tmp_path / "a.jsonl", [row])
    [record] = workbench.records(path, fields=["a.b", "m.t", "turns[].c"], join=" | ")
    assert list(record.texts.values()) == ["dotted", "inner", "x | y"]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (["lang=en", "n<6"], [1, 3, 5]),
        (["lang != en", "n >= 996"], [996, 998]),
        (["text~99[89]"], [998, 999]),
        (["len(text)<9", "text!~[2-9]"], [0, 1]),
    ],
)
def test_filters_keep_the_sources_numbers(numbered, filters, expected, small_blocks):
    assert numbers(numbered, filters=filters) == expected


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("lang", "not a filter"),
        ("n>x", "needs a number"),
        ("lnag=de", "no field"),
        ("lang>1", "has"),
    ],
)
def test_a_wrong_filter(numbered, condition, message):
    with pytest.raises(WorkbenchError, match=message):
        numbers(numbered, filters=[condition])


def test_the_limit_counts_records_that_pass(numbered, small_blocks):
    assert numbers(numbered, filters=["lang=en"], limit=300) == list(range(1, 600, 2))


def test_a_sample_is_seeded_spread_and_the_same_however_the_file_is_cut(numbered, request):
    def drawn(seed):
        return [r.number for r in Dataset(DataOptions(source=str(numbered))).sample(100, seed)]

    whole = drawn(1)
    request.getfixturevalue("small_blocks")
    assert drawn(1) == whole == sorted(set(whole)) != drawn(2)
    assert len(whole) == 100
    assert 35 < sum(number < 500 for number in whole) < 65


def finished(move):
    try:
        while True:
            next(move)
    except StopIteration as end:
        return end.value and end.value.number


@pytest.mark.parametrize("compressed", [False, True])
def test_going_to_any_record(numbered, compressed, small_blocks):
    if compressed:
        (packed := numbered.with_suffix(".jsonl.gz")).write_bytes(
            gzip.compress(numbered.read_bytes())
        )
    browser = Browser(
        Dataset(DataOptions(source=str(packed if compressed else numbered), filters=["lang=en"]))
    )
    moves = [(701,), (2,), (700, True), (0, True), (1000,), (5000, True), (333,)]
    assert [finished(browser.at(*move)) for move in moves] == [701, 3, 699, None, None, 999, 333]
    assert finished(browser.search("RECORD 90", 902)) == 903
    assert (browser.stats.records, browser.stats.kept, browser.last) == (1000, 500, 999)


def test_records_before_a_bad_row_can_be_seen(numbered):
    numbered.write_text(numbered.read_text() + "broken\n" + '{"text": "beyond"}\n')
    browser = Browser(Dataset(DataOptions(source=str(numbered))))
    assert finished(browser.at(999)) == 999
    with pytest.raises(WorkbenchError, match="line 1001"):
        finished(browser.at(1000))


@pytest.mark.parametrize(
    ("condition", "passing"),
    [("flag=True", "a"), ("flag=false", "bc"), ("count=1.0", "a"), ("share>1", "bc")],
)
def test_filters_on_booleans_and_numbers(tmp_path, condition, passing):
    columns = {"flag": [True, False, False], "count": [1, 2, 3], "share": [math.nan, 1.5, math.inf]}
    pq.write_table(pa.table({"text": list("abc"), **columns}), tmp_path / "a.parquet")
    found = workbench.records(tmp_path / "a.parquet", filters=condition)
    assert "".join(record.text for record in found) == passing


def test_the_text_of_a_conversation_is_what_is_said(tmp_path):
    rows = [{"id": "f" * 32, "messages": [{"role": "assistant", "content": "yo"}]}]
    assert next(workbench.records(write_jsonl(tmp_path / "a.jsonl", rows))).text == "yo"


def test_a_filter_on_whole_numbers_that_pandas_wrote_as_fractions(tmp_path):
    (path := tmp_path / "a.csv").write_text("text,label\na,0.0\nb,1.0\nc,\nd,1.01\n")
    assert numbers(path, filters=["label!=1"]) == [0, 2, 3]


def test_one_regex_to_replace_twice(cli):
    twice = ["--replace", "a", "b", "--replace", "a", "c"]
    assert '--replace has "a" twice' in cli("records", "sample:posts", *twice, status=2).err
