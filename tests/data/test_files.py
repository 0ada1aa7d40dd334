"""Files as people save them."""

import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench
from tests.support import CASES, hard_text, shared, write_jsonl
from workbench.errors import WorkbenchError

ROWS = [
    {"id": "1", "text": "The ferry, late again, left at noon."},
    {"id": "2", "text": ' She said "no"; he said\tyes. '},
    {"id": "3", "text": "Deux\nlignes à 5 €"},
    {"id": "4", "text": ""},
    {"id": "5", "text": "null"},
]
TEXTS = [row["text"] for row in ROWS]


def texts(path, **options):
    return [record.text for record in workbench.records(path, **options)]


def table(separator=",", header=("id", "text"), above="", **settings):
    out = io.StringIO(above)
    out.seek(0, 2)
    rows = [list(row.values()) for row in ROWS]
    csv.writer(out, delimiter=separator, **settings).writerows([header, *rows] if header else rows)
    return out.getvalue()


@pytest.mark.parametrize(
    "case", json.loads((CASES / "files" / "expected.json").read_bytes()), ids=lambda c: c["about"]
)
def test_known_cases(cli, case):
    arguments = ["records", CASES / "files" / case["file"], *case.get("args", []), "--json"]
    result = cli(*arguments, status=int("error" in case))
    assert all(word in result.err for word in case.get("error", []))
    if "texts" in case:
        assert [line["text"] for line in result.lines] == case["texts"]


def test_skips_and_repairs_are_counted_and_listed(cli):
    skipped = cli("records", CASES / "files" / "broken_line.jsonl", "--skip-bad-rows").err
    assert "Skipped 1 bad row:\n  broken_line.jsonl, line 2" in skipped
    assert "U+FFFD: 1." in cli("records", CASES / "files" / "half_emoji.jsonl").err


def test_published_files():
    def published(name):
        return json.loads(shared(f"files/{name}").read_bytes())

    assert texts(shared("files/alpaca_style.json"), fields=["input"]) == [
        row["input"] for row in published("alpaca_style.json")
    ]
    assert texts(shared("files/sharegpt_style.json")) == [
        "\n".join(turn["value"] for turn in row["conversations"])
        for row in published("sharegpt_style.json")
    ]
    assert len(texts(shared("files/openai_messages.jsonl"))) == 10
    with shared("files/wikinews_multiline.csv").open(newline="", encoding="utf-8") as file:
        assert texts(file.name) == [row["text"] for row in csv.DictReader(file)]
    lines = shared("files/wikitext2_valid.txt").read_text(encoding="utf-8").split("\n")
    assert texts(shared("files/wikitext2_valid.txt")) == [line for line in lines if line.strip()]
    for path in shared("files/csv-spectrum/csvs").iterdir():
        rows = [record.fields | record.texts for record in workbench.records(path)]
        assert rows == published(f"csv-spectrum/json/{path.stem}.json"), path.name


SAVED = {
    "plain.csv": table(),
    "semicolons.CSV": table(";"),
    "bars.csv": table("|"),
    "tabs.tsv": table("\t"),
    "tabs.csv": table("\t"),
    "all_quoted.tsv": table("\t", quoting=csv.QUOTE_ALL),
    "old_mac.csv": table().replace("\r\n", "\r"),
    "bom.csv": "\ufeff" + table(),
    "header_case.csv": table(header=(" ID", "Text ")),
    "title.csv": table(above="Notes, spring 2026\r\nExported on Monday\r\n\r\n"),
    "padded_title.csv": table(above="Notes,\r\n,\r\n") + ",\r\n,\r\n",
    "hint.csv": "sep=;\r\n" + table(";"),
    "padded.csv": table().replace("\r\n", ",,\r\n"),
    "array.json": json.dumps(ROWS, indent=2),
    "array.jsonl": json.dumps(ROWS),
    "lines.json": "\n".join(map(json.dumps, ROWS)),
    "wrapped.json": json.dumps({"version": 2, "data": ROWS}, indent=1),
    "old_mac.jsonl": "\r".join(map(json.dumps, ROWS)),
    "joined.jsonl": "".join(f"\ufeff{json.dumps(row)}\r\n" for row in ROWS),
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("packing", ["", ".gz", ".zst", "utf-16"])
def test_saved_another_way(name, packing, tmp_path):
    encoding, suffix = (packing, "") if packing == "utf-16" else ("utf-8", packing)
    with pa.output_stream(path := tmp_path / f"{name}{suffix}") as file:
        file.write(SAVED[name].encode(encoding))
    assert [r.fields | r.texts for r in workbench.records(path, encoding=encoding)] == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "red,tea\nblue,coffee\n", "may be a header or a record"),
        ("a.csv", "id,text\n1,a\n2,b, c\n3,d\n", "line 3 has 3 cells"),
        ("a.csv", 'id,text\n1,a\n2,"open\n3,d\n', "line 3 opens a quote"),
        ("a.csv", "id,text\n1,a\nid,text\n2,b\n", "line 3 repeats the header"),
        ("a.csv", "text\nHello, you\nSo, then\nWell, yes\n", "line 2 has 2 cells"),
        ("a.tsv", 'id\ttext\n1\t"Wait\n2\tplain\n3\tdone"\n', "quotes=False"),
        ("a.tsv", 'id\ttext\n1\t"Hello"\n', "quotes=False"),
        ("a.txt", "tea\n".encode("utf-16"), "encoding="),
        ("a.txt", "tea\n".encode("utf-16-le"), "encoding="),
        ("a.txt", b"fine\n\ncaf\xe9\n", "line 3 is not UTF-8"),
        ("a.json", b'[{"text": "caf\xe9"}]', "encoding="),
        ("a.json", '[{"text": "a"}, {"text": ', "not valid JSON after item 1"),
        ("a.json", '{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "table="),
        ("a.jsonl", '{"text": "a"}\n{"body": "b"}\n', 'line 2 has no field "text"'),
        ("a.jsonl", '{"text": "a"}\n{"text": 1.50}\n', "line 2 has 1.5"),
        ("a.jsonl", '{"text": "a"}\n[1]\n', "line 2 is neither"),
        ("a.jsonl", '{"text": "a"}\n' + "[" * 100_000, "line 2 is nested too deeply"),
        ("a.jsonl", '{"n": 1}', "no field that holds text"),
        ("a.jsonl", "", "has no records"),
        ("a.jsonl.gz", gzip.compress(b'{"text": "a"}\n' * 9999, mtime=0)[:-20], "can't be read"),
        ("a.parquet", "junk", "can't be read"),
        ("a.xlsx", "junk", "can't be read"),
        ("a.dat", "tea", "read_as="),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_doubtful_or_bad_file_is_refused_with_its_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(WorkbenchError, match=message):
        texts(tmp_path / name)


def test_doubts_are_settled_by_options(tmp_path):
    (path := tmp_path / "a.tsv").write_text('red\t"tea"\nblue\tcoffee\n')
    assert texts(path, header=False, quotes=False) == ['"tea"', "coffee"]
    assert texts(path, header=True, quotes=True, fields=["tea"]) == ["coffee"]
    assert texts(path, header=False, quotes=True, skip_rows=1) == ["coffee"]


def test_skipping_an_open_quote_swallows_no_good_row(tmp_path):
    (path := tmp_path / "a.csv").write_text('id,text\n1,a\n2,"open\n3,d\n4,e\n')
    assert texts(path, skip_bad_rows=True) == ["a", "d", "e"]


def test_a_quote_far_into_an_unquoted_tsv(tmp_path):
    rows = ["plain words"] * 150_000 + ['"Wait', "so", 'done" he said']
    (path := tmp_path / "a.tsv").write_text("id\ttext\n" + "".join(f"1\t{r}\n" for r in rows))
    assert texts(path) == rows


def test_json_arrays_mend_half_a_surrogate_pair_and_nothing_else(tmp_path):
    rows = ["cut \ud83d here", "🦉" * 9000, "\\ud83d"]
    (path := tmp_path / "a.json").write_text(json.dumps([{"text": text} for text in rows * 3]))
    assert texts(path) == ["cut \ufffd here", *rows[1:]] * 3


def test_python_written_nan_and_huge_numbers_in_other_fields(cli, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"text": "a", "score": float("nan"), "n": 10**30}])
    assert cli("records", path, "--json").lines[0]["fields"] == {"score": None, "n": 10**30}


def test_a_cell_of_megabytes(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        'id,text\n1,"' + "long, line\n" * 500_000 + '"\n2,b c\n'
    )
    assert list(map(len, texts(path))) == [5_500_000, 3]


def test_units_of_plain_text(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(b" one\r\ntwo\r\n \r\nthree\xe2\x80\xa8four")
    assert texts(path) == [" one", "two", "three\u2028four"]
    assert texts(path, unit="paragraph") == [" one\ntwo", "three\u2028four"]
    assert texts(path, unit="file") == [path.read_bytes().decode()]


def test_a_workbook(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in [["Notes"], [], ["ID", "Text "], *([int(r["id"]), r["text"]] for r in ROWS)]:
        book.active.append(row)
    book.create_sheet("Empty")
    book.save(path := tmp_path / "a.XLSX")
    assert [record.fields | record.texts for record in workbench.records(path)] == ROWS
    book["Empty"].append(["text"])
    book["Empty"].append([7])
    book.save(path)
    with pytest.raises(WorkbenchError, match=r"Sheet, Empty\. Choose one with `?table="):
        texts(path)
    assert texts(path, table="Empty") == ["7"]


@pytest.mark.parametrize("kind", [pa.string(), pa.binary(), pa.dictionary(pa.int8(), pa.string())])
@pytest.mark.parametrize("name", ["small.parquet", "large.parquet", "file.arrow", "stream.arrow"])
def test_columnar_files(name, kind, tmp_path, small_blocks):
    values = [f"{text}{n}" if kind == pa.string() else text for n in range(400) for text in TEXTS]
    data = pa.table({"n": range(2001), "text": pa.array([*values, None]).cast(kind)})
    if name.endswith("parquet"):
        pq.write_table(data, tmp_path / name, row_group_size=50 if "small" in name else None)
    else:
        new = pa.ipc.new_file if "file" in name else pa.ipc.new_stream
        with new(tmp_path / name, data.schema) as writer:
            writer.write_table(data)
    records = list(workbench.records(tmp_path / name))
    assert [record.text for record in records] == [*values, ""]
    assert all(record.number == record.fields["n"] for record in records)


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_numbered_across_blocks(end, suffix, tmp_path, small_blocks):
    lines = [json.dumps({"text": "x" * (n % 7)}) for n in range(5000)]
    lines[4321] = "broken"
    with pa.output_stream(path := tmp_path / f"a.jsonl{suffix}") as file:
        file.write(end.join(lines).encode())
    assert len(texts(path, limit=4321)) == 4321
    with pytest.raises(WorkbenchError, match="line 4322 "):
        texts(path)
    assert len(texts(path, skip_bad_rows=True)) == 4999


def test_folders_and_globs(cli, tmp_path):
    for name in ("b.jsonl", "a.jsonl", "inner/c.jsonl", ".hidden/d.jsonl"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_jsonl(tmp_path / name, [{"text": name}])
    (tmp_path / "README.md").write_text("About")
    result = cli("records", tmp_path, "--json")
    assert [line["fields"]["_file"] for line in result.lines] == [
        "a.jsonl",
        "b.jsonl",
        "inner/c.jsonl",
    ]
    assert "Not read as data: README.md" in result.err
    assert texts(tmp_path / "*.jsonl") == ["a.jsonl", "b.jsonl"]
    with pytest.raises(WorkbenchError, match=r"Did you mean b\.jsonl"):
        texts(tmp_path / "bb.jsonl")


@given(
    cells=st.lists(hard_text, min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    more=st.lists(st.text('a ,;"\t\n\r', max_size=6), max_size=4),
)
def test_what_a_csv_writer_wrote_is_read_or_refused_never_misread(
    cells, separator, quoting, more, tmp_path
):
    with (path := tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=separator, quoting=quoting)
        writer.writerows([("id", "text"), *enumerate(more + cells)])
    try:
        assert texts(path) == more + cells
    except WorkbenchError as refusal:
        assert separator == "\t" and "quotes=True" in str(refusal)


@given(
    content=st.lists(
        st.sampled_from(
            [b",", b";", b"\t", b'"', b"\n", b"\r", b"text", b"1", b" ", b"\xff", b"\0"]
        )
        | st.sampled_from(
            [b"{", b"}", b"[", b"]", b":", b'"text"', b'{"text":"a"}', b"\\ud83d", b"null"]
        ),
        max_size=25,
    ).map(b"".join),
    name=st.sampled_from(["a.csv", "a.tsv", "a.json", "a.jsonl", "a.txt"]),
    skip=st.booleans(),
)
def test_any_bytes_give_records_or_a_message_of_our_own(content, name, skip, tmp_path):
    (tmp_path / name).write_bytes(content)
    try:
        assert all(isinstance(text, str) for text in texts(tmp_path / name, skip_bad_rows=skip))
    except WorkbenchError as refusal:
        assert "can't be read:" not in str(refusal)


@pytest.mark.parametrize("corner", [(1, 1), (3, 2)])
def test_a_workbook_with_errors_and_texts_that_were_taken_for_formulas(tmp_path, cli, corner):
    import openpyxl

    texts = ["== A & B ==", "plain words", "#NAME?", "=) so <glad>"]
    book = openpyxl.Workbook()
    book.create_sheet("empty", 0)
    for row, text in enumerate(["text", *texts], corner[0]):
        book["Sheet"].cell(row, corner[1], text)
    book.save(tmp_path / "a.xlsx")
    result = cli("records", tmp_path / "a.xlsx", "--json")
    assert [line["text"] for line in result.lines] == texts
    assert "as they are written: 2" in result.err
    assert "read as its name: 1" in result.err


def test_a_table_in_a_markdown_fence(tmp_path, cli):
    (tmp_path / "a.csv").write_text("```csv\nid,text\n1,tea\n```\n")
    assert "Markdown fence" in cli("records", tmp_path / "a.csv", status=1).err
    (tmp_path / "a.json").write_text('```json\n["tea"]\n```\n')
    assert "which has ```json" in cli("records", tmp_path / "a.json", status=1).err


@pytest.mark.parametrize("orient", ["columns", "index", "records"])
def test_json_as_pandas_writes_it(orient, tmp_path):
    import pandas as pd

    frame = pd.DataFrame({"text": ["one", "two"], "label": [1, 0]}, index=[7, 3])
    frame.to_json(path := tmp_path / "a.json", orient=orient)
    assert [(r.text, r.fields) for r in workbench.records(path)] == [
        ("one", {"label": 1}),
        ("two", {"label": 0}),
    ]
    frame.set_axis(["p", "q"]).to_json(path)
    with pytest.raises(WorkbenchError, match="object of objects"):
        texts(path)


def test_a_lone_word_above_one_column_may_be_a_record(tmp_path):
    (path := tmp_path / "a.csv").write_text("Excellent\nnot bad at all\nI liked it\n")
    with pytest.raises(WorkbenchError, match="header=False"):
        texts(path)
    for header in ("Abstracts", "reviewText", "col_1"):
        path.write_text(f"{header}\nnot bad at all\nI liked it\n")
        assert len(texts(path)) == 2


CODE = ["int x = 1;", "int y = 2;", "x++; y--;", "return x;"]
PROSE = ["Hello, you", "So, then", "Well, yes"]


@pytest.mark.parametrize(
    ("name", "lines"),
    [("a.csv", CODE), ("a.tsv", CODE), ("a.tsv", PROSE), ("a.csv", ["a | b", "ls | wc", "x | y"])],
)
@pytest.mark.parametrize("header", ["text", "code", None])
def test_one_column_keeps_what_looks_like_a_separator(name, lines, header, tmp_path):
    (tmp_path / name).write_text("\n".join(filter(None, [header, *lines])))
    assert texts(tmp_path / name, header=bool(header)) == lines


def test_a_separator_that_may_be_text_is_asked_about(tmp_path):
    (path := tmp_path / "a.csv").write_text("a=1;b=2\nc=3;d=4\n")
    with pytest.raises(WorkbenchError, match='separator=";"'):
        texts(path, header=False)
    assert texts(path, header=False, separator=",") == ["a=1;b=2", "c=3;d=4"]
    path.write_text("text\nWell\nHello,\n")
    with pytest.raises(WorkbenchError, match="line 3 has 2 cells"):
        texts(path)


@pytest.mark.parametrize(
    "lines", [["token", "the", "cat", "name", "dog"], ["a,b", "c,d", "name,title", "e,f"]]
)
def test_records_above_a_word_like_a_header_are_no_title(lines, tmp_path):
    (path := tmp_path / "a.csv").write_text("\n".join(lines))
    with pytest.raises(WorkbenchError, match="may be a title, a header or records"):
        texts(path)
    assert len(texts(path, header=True)) == len(lines) - 1
    assert len(texts(path, header=False)) == len(lines)


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_in_a_document_is_not_its_records(indent, tmp_path):
    document = {"title": "Tea", "content": "It is hot.", "tags": ["drink", "warm"]}
    (path := tmp_path / "a.json").write_text(json.dumps(document, indent=indent))
    assert texts(path) == ["It is hot."]
    for unclear in (
        document | {"tags": [{"text": "a comment"}]},
        {"title": "Tea", "summary": "It is hot.", "tags": ["drink"]},
    ):
        path.write_text(json.dumps(unclear, indent=indent))
        with pytest.raises(WorkbenchError, match=r'`?table=.*read_as="jsonl"'):
            texts(path)
        assert texts(path, read_as="jsonl") == ["It is hot."]
        assert len(texts(path, table="tags")) == 1


@pytest.mark.parametrize(("name", "top"), [("a.txt", ""), ("a.csv", "text\n")])
def test_blank_lines_are_counted_and_can_be_kept(name, top, cli, tmp_path):
    (path := tmp_path / name).write_text(f"{top}Good morning.\n\nThe train is late.\n")
    result = cli("export", path, "-t", "bytes", "-o", tmp_path / "out")
    assert "Exported 2 of 2 records; blank lines skipped: 1." in result.out
    assert "--keep-blank-lines" in result.err
    assert texts(path, keep_blank_lines=True) == ["Good morning.", "", "The train is late."]


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl.gz", "a.csv"])
def test_a_line_over_the_limit_is_named(name, tmp_path, small_blocks, monkeypatch):
    monkeypatch.setattr("workbench.data.readers.file.MAX_RECORD_BYTES", 100_000)
    lines = ['"text"'] * 1000 + ['"' + "a" * 900_000 + '"', '"last"']
    with pa.output_stream(path := tmp_path / name) as file:
        file.write("\r\n".join(lines).encode())
    with pytest.raises(WorkbenchError, match="line 1001 is over 64 MiB"):
        texts(path, header=False)
    if name != "a.csv":
        assert len(texts(path, skip_bad_rows=True)) == 1001


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (
            "Frage;Antwort\nWie geht es;gut\nWo ist es;da",
            {"header": True},
            ["Wie geht es", "Wo ist es"],
        ),
        ("i feel low;sadness\ni feel fine;joy", {"header": False}, ["i feel low", "i feel fine"]),
        ("Well, it is;1\nNo, it is not;0", {"header": False}, ["Well, it is", "No, it is not"]),
    ],
)
def test_a_separator_that_every_row_has_once_parts_the_cells(content, options, expected, tmp_path):
    (tmp_path / "a.csv").write_text(content)
    assert texts(tmp_path / "a.csv", **options) == expected


def test_commas_in_a_lone_column_of_a_tsv_are_never_lost(tmp_path):
    (path := tmp_path / "a.tsv").write_text("Question, please\nYes, you\nNo, me")
    assert texts(path, header=False) == ["Question, please", "Yes, you", "No, me"]
    path.write_text("It cost 1,000\nWe paid 2,500")
    with pytest.raises(WorkbenchError, match="may separate its cells or be part of the text"):
        texts(path, header=False)


@pytest.mark.parametrize(
    "document",
    [
        {"instructions": "Mix them well and bake it for an hour. " * 3, "items": ["flour", "egg"]},
        {"description": "A kettle", "reviews": [{"body": "It boils."}]},
    ],
)
def test_a_list_inside_a_document_is_not_taken_for_the_records(document, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(WorkbenchError, match="is one object, with arrays under"):
        texts(tmp_path / "a.json")
