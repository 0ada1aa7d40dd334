"""Which records to read, and how."""

import codecs
from typing import Literal

from pydantic import Field, field_validator

from workbench.data.filters import Filter
from workbench.data.preparation import Preparation
from workbench.options import Options

EVERY_FIELD = "*"


class ReadOptions(Options):
    """How the source is cut into rows. What is left unset is read off the source itself."""

    read_as: str | None = None
    """The files' format, where their extension does not say."""
    encoding: str = "utf-8"
    """The files' text encoding, such as cp1252 or utf-16."""
    unit: Literal["line", "paragraph", "file"] = "line"
    """What makes one record of plain text."""
    keep_blank_lines: bool = False
    """Read a blank line of plain text or of a lone column as a record, as parallel text needs."""
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    """The character between the cells of a table."""
    header: bool | None = None
    """Whether a table's first row names its columns."""
    quotes: bool | None = None
    """Whether double quotes enclose cells, or are just text."""
    skip_rows: int | None = Field(default=None, ge=0)
    """How many rows stand above a table."""
    table: str | None = None
    """The sheet of a workbook, the key of a JSON object or the subset of a Hub dataset."""
    split: str | None = None
    """A dataset's split, several with commas between, or all."""
    skip_bad_rows: bool = False
    """Go on past rows that can't be read. They are counted and listed."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f'"{name}" is not a text encoding. Try cp1252 or utf-16') from None
        return codecs.lookup(name).name.removesuffix("-sig")


class DataOptions(ReadOptions):
    source: str = ""
    """A file, folder or glob, sample:NAME, tfds:NAME or hf:DATASET."""
    fields: tuple[str, ...] = ()
    """The text fields. By default, the likeliest one."""
    chat: bool = False
    """Read each record as a conversation, to be rendered by a chat template."""
    keep: tuple[str, ...] | None = None
    """Other fields to export beside the ids. By default, those named label or labels."""
    join: str = "\n"
    """What stands between the texts that a path such as messages[].content finds in one row."""
    prepare: dict[str, Preparation] = {}  # noqa: RUF012 (pydantic copies it)
    """Changes to each text field, or under "*" to all of them."""
    filters: tuple[str, ...] = ()
    """Conditions that a record must all meet, such as lang=de or len(text)>=20."""
    limit: int | None = Field(default=None, ge=1)
    """Use only the first so many records that pass the filters, of each split."""

    @field_validator("filters")
    @classmethod
    def _are_conditions(cls, filters: tuple[str, ...]) -> tuple[str, ...]:
        for condition in filters:
            Filter.parse(condition)
        return filters
