"""Which records to read, and how to prepare their text."""

import codecs
import re
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, field_validator

from workbench.config.base import Flag, Options
from workbench.errors import WorkbenchError

EVERY_FIELD = "*"
_FILTER = re.compile(r"\s*(?:len\((.+?)\)|(.+?))\s*(!=|!~|>=|<=|==|[=~<>])(.*)", re.DOTALL)


class InputFormat(NamedTuple):
    reader: str
    extensions: tuple[str, ...]
    is_streamed: bool = True  # if not, its reader needs a file on disk to seek in


INPUT_FORMATS = {
    "text": InputFormat("text", (".txt", ".text", ".md", ".rst", ".log")),
    "csv": InputFormat("csv", (".csv", ".tsv", ".tab")),
    "jsonl": InputFormat("json", (".jsonl", ".ndjson")),
    "json": InputFormat("json", (".json",)),
    "parquet": InputFormat("parquet", (".parquet", ".pq"), is_streamed=False),
    "arrow": InputFormat("arrow", (".arrow", ".feather", ".ipc"), is_streamed=False),
    "xlsx": InputFormat("xlsx", (".xlsx", ".xlsm", ".xls", ".ods"), is_streamed=False),
}


class Condition(NamedTuple):
    """A parsed filter. `len(text)>=20` is Condition("text", ">=", "20", of_length=True)."""

    field: str
    relation: str
    value: str
    of_length: bool

    @classmethod
    def parse(cls, text: str) -> "Condition":
        if not (parts := _FILTER.fullmatch(text)):
            raise WorkbenchError(
                f'"{text}" is not a filter. Write FIELD or len(FIELD), then one of '
                "= != < <= > >= ~ !~, then a value: lang=de, len(text)>=20, text~regex."
            )
        measured, field, relation, value = parts.groups()
        if "~" in relation:
            compile_regex(value)
        else:
            value = value.strip()
        if relation[0] in "<>" and as_number(value) is None:
            raise WorkbenchError(f'The filter "{text}" needs a number after {relation}.')
        return cls(measured or field, relation, value, of_length=bool(measured))


def as_number(text: str) -> float | None:
    with suppress(ValueError):
        return float(text)
    return None


def compile_regex(pattern: str) -> Any:
    import regex

    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as invalid:
        raise WorkbenchError(f'"{pattern}" is not a valid regex: {invalid}.') from invalid


def is_path_source(source: str) -> bool:
    return not source.startswith(("sample:", "tfds:", "hf:", "memory:"))


class Preparation(Options):
    """Changes to a text field before it is tokenized. They are applied in this order."""

    normal_form: Literal["NFC", "NFD", "NFKC", "NFKD"] | None = None
    """Convert the text to this Unicode normal form."""
    replacements: Annotated[dict[str, str], Flag(metavar=("REGEX", "TEXT"))] = Field(
        default={}, alias="replace"
    )
    """Replace each match of a regex with a text. Several are applied in order."""
    fold_whitespace: bool = False
    """Replace each run of whitespace with one space, and strip both ends."""
    lower: bool = False
    """Lower-case the text."""
    prefix: str = ""
    """Text to put before each record, such as "<start> "."""
    suffix: str = ""
    """Text to put after each record."""

    @field_validator("replacements")
    @classmethod
    def _check_regexes(cls, replacements: dict[str, str]) -> dict[str, str]:
        for pattern in replacements:
            compile_regex(pattern)
        return replacements


class DataOptions(Options):
    source: Annotated[str, Flag(hidden=True, label="Data")] = ""
    """A file, folder, archive or glob; or sample:NAME, tfds:NAME or hf:DATASET."""
    fields: Annotated[tuple[str, ...], Flag("--field", "NAME", "Text fields", common=True)] = ()
    """The field that holds the text.
    Several may be given, and a path such as messages[].content reaches inside a record.
    Default: the field named text, or else the one with the most text."""
    chat: Annotated[bool, Flag(label="Read as conversations", common=True)] = False
    """Read records as conversations.
    Each is rendered with the tokenizer's chat template."""
    keep: Annotated[tuple[str, ...] | None, Flag(metavar="FIELD", label="Extra columns")] = None
    """Other fields to export as columns. An empty name exports none. Default: label and labels."""
    join: str = "\n"
    """The text between the items of a list field, such as messages[].content."""
    prepare: Annotated[dict[str, Preparation], Flag(hidden=True)] = {}
    """The preparation of each text field, by its name. "*" stands for all other text fields."""
    filters: Annotated[tuple[str, ...], Flag("--where", "FILTER")] = ()
    """Keep only the records that meet a condition, such as lang=de, len(text)>=20 or text~REGEX."""
    limit: Annotated[int | None, Flag(common=True)] = Field(default=None, ge=1)
    """Use only the first N records of each split.
    They are counted after the filters."""
    split: Annotated[str | None, Flag(metavar="NAME")] = None
    """The split to read, several with commas between them, or all."""
    read_as: Annotated[str | None, Flag(choices=INPUT_FORMATS)] = None
    """The format of the files. Default: by their extension."""
    encoding: Annotated[str, Flag(metavar="NAME")] = "utf-8"
    """The text encoding of the files, such as cp1252 or utf-16."""
    unit: Literal["line", "paragraph", "file"] = "line"
    """What one record is in plain text files."""
    keep_blank_lines: bool = False
    """Read blank lines as empty records, so that parallel text stays aligned."""
    separator: Annotated[str | None, Flag(metavar="CHARACTER")] = Field(
        default=None, min_length=1, max_length=1
    )
    """The character between the cells of a CSV file, or "tab". Default: detected."""
    header: bool | None = None
    """Whether the first row of a table names its columns. Default: detected."""
    quotes: bool | None = None
    """Whether double quotes enclose cells, or are part of the text. Default: detected."""
    skip_rows: int | None = Field(default=None, ge=0)
    """How many rows to skip above a table. Default: detected."""
    table: Annotated[str | None, Flag(metavar="NAME")] = None
    """The sheet of a workbook, the key of a JSON object, or the subset of a Hub dataset."""
    skip_bad_rows: bool = False
    """Skip rows that can't be read, and list them. Otherwise the first one is an error."""

    @field_validator("read_as")
    @classmethod
    def _check_format(cls, name: str | None) -> str | None:
        if name not in (None, *INPUT_FORMATS):
            raise ValueError(
                f'"{name}" is not an input format. They are: {", ".join(INPUT_FORMATS)}'
            )
        return name

    @field_validator("separator", mode="before")
    @classmethod
    def _read_tab(cls, separator: Any) -> Any:
        return "\t" if separator in ("tab", "\\t") else separator

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f'"{name}" is not a text encoding. Try cp1252 or utf-16') from None
        return codecs.lookup(name).name.removesuffix("-sig")

    @field_validator("filters")
    @classmethod
    def _check_filters(cls, filters: tuple[str, ...]) -> tuple[str, ...]:
        for condition in filters:
            Condition.parse(condition)
        return filters
