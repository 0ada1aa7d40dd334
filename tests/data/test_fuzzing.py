"""Whatever our own parsers are given, they answer with a result or with a message of their own."""

import json
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import feather

import workbench
from workbench.data.conversations import conversations_of
from workbench.data.fields import text_by_path, value_at
from workbench.data.filters import Filter
from workbench.data.sources import tfrecord
from workbench.errors import WorkbenchError

MARKS = [
    *'{}[]":,;\t\n\r\\| a1-.',
    "text",
    '"text"',
    "\\ud83e",
    "null",
    "sep=",
    "é",
    "\0",
    "\ufeff",
]
NAMES = ["role", "content", "from", "value", "tool_calls", "text", "weight", "messages", "history"]
WORDS = ["user", "assistant", "gpt", "", "[]", "a"]
values = st.recursive(
    st.none() | st.integers(-1, 1) | st.floats() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner),
    max_leaves=8,
)


def made_of(*parts):
    return st.lists(st.sampled_from(parts), max_size=30).map("".join)


@contextmanager
def no_fault_of_ours():
    """A slip such as an IndexError would be worded as a library's fault."""
    try:
        yield
    except WorkbenchError as error:
        slips = (
            LookupError,
            TypeError,
            AttributeError,
            ArithmeticError,
            RuntimeError,
            StopIteration,
        )
        assert not isinstance(error.__cause__, slips)
        assert type(error.__cause__) is not ValueError


@pytest.mark.parametrize("extension", ["csv", "tsv", "json", "jsonl", "txt"])
@given(text=made_of(*MARKS), tail=st.sampled_from([b"", b"\xff", b"\xc3"]), skips=st.booleans())
def test_any_file(tmp_path, extension, text, tail, skips):
    (path := tmp_path / f"a.{extension}").write_bytes(text.encode() + tail)
    with no_fault_of_ours():
        records = list(workbench.records(path, skip_bad_rows=skips))
        assert [record.number for record in records] == list(range(len(records)))


@given(made_of("len(", ")", "a", ".", "[]", *"=!~<> 1-(*", "nan"), values)
def test_any_filter_on_any_value(condition, value):
    with no_fault_of_ours():
        assert Filter.parse(condition).passes(value) in (True, False)


@given(st.dictionaries(st.sampled_from(NAMES), values), made_of(".", "[]", "[", *NAMES))
def test_any_path_into_any_row(row, path):
    value_at(row, path)
    for offered in text_by_path([row]):
        json.dumps(value_at(row, offered))  # fails on the mark of a missing value


@given(st.lists(values, max_size=3), values, st.sampled_from(["messages", "prompt"]))
def test_any_conversation(turns, other, field):
    answer, errors = {"role": "assistant", "content": "a"}, {}
    row = {field: [*turns, answer], "completion": other, "history": other, "tools": other}
    [conversation] = conversations_of([row], field, errors)
    assert errors or isinstance(conversation.text, str)


@given(st.lists(st.binary(max_size=9), min_size=1, max_size=3), st.data())
def test_a_damaged_tfrecord_file(tmp_path, records, data):
    content = bytearray(b"".join(map(tfrecord.framed, records)))
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(WorkbenchError, match="damaged"):
        list(tfrecord.read(tmp_path / "a"))


def test_an_arrow_file_with_a_damaged_offset(tmp_path):
    path, texts = tmp_path / "a.arrow", ["a" * 77, "b" * 99, "c"]
    feather.write_feather(pa.table({"text": texts}), path, compression="uncompressed")
    path.write_bytes(path.read_bytes().replace(b"M\0\0\0\xb0\0", b"M\0\0\0\x01\0"))
    with pytest.raises(WorkbenchError, match=r"a\.arrow can't be read"):
        list(workbench.records(path))


def test_a_workbook_with_a_damaged_zip_header(tmp_path):
    pd.DataFrame({"text": ["a"]}).to_excel(path := tmp_path / "a.xlsx")
    content = bytearray(path.read_bytes())
    content[content.index(b"PK\x01\x02") + 6] = 250  # the version that is needed to unpack it
    path.write_bytes(content)
    with pytest.raises(WorkbenchError, match=r"a\.xlsx can't be read"):
        list(workbench.records(path))
