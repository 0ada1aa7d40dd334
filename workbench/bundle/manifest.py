"""manifest.json: what a bundle holds, what it was made from, and what was left out."""

import base64
import hashlib
import json
import platform
import unicodedata
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import ConfigDict

from workbench.backends import Tokenizer
from workbench.backends.version_1 import defaults_ignored_in_version_1
from workbench.bundle.formats import Layout
from workbench.config import DataOptions, Preparation, stored_defaults
from workbench.config.base import Options
from workbench.config.export import ExportOptions
from workbench.errors import WorkbenchError, library_errors
from workbench.paths import MANIFEST_FILE, allowed
from workbench.version import __version__

FORMAT_VERSION = 2


class _Stored(Options):
    model_config = ConfigDict(extra="ignore")  # a later release may add to it


class TokenizerFacts(_Stored):
    name: str
    origin: str
    fingerprint: str
    vocab_size: int
    vocabulary_grows: bool
    """Whether appending gives new words new ids."""
    before: list[int]
    after: list[int]
    """The ids put around each record."""
    markers: dict[int, str]
    pad_id: int | None
    unknown_id: int | None


class FilePrefix(_Stored):
    """A hash of the texts in a file's first block of records."""

    file: str
    first_size: int
    """The size of its first record, which narrows down the files to compare with."""
    size: int
    sha256: str


class ExportRun(_Stored):
    """One export or append."""

    version: int = 1
    """The format version whose rules made its rows. The inputs of a store may differ in this."""
    data: dict[str, Any]
    files: dict[str, str]
    """The SHA-256 of each input file. None is hashed where a limit left a large source unread."""
    file_prefixes: list[FilePrefix] = []  # noqa: RUF012 (pydantic copies it)
    """For a store: these let an append recognize an input that has grown or was repacked."""
    split_by: str | None = None
    """It may differ between the inputs of a store."""
    first_record: int
    source_records: int | None
    """How many records the source has; unknown where it was not read to its end."""
    records_read: int
    records: int
    """How many of them went into the bundle, whole or cut."""
    counts: dict[str, int]
    skipped_rows: list[str]
    """The places of the skipped rows. A manifest never quotes the data."""
    vocab_size: int
    engine: str
    notices: list[str]

    @property
    def options(self) -> DataOptions:
        return DataOptions.parse(stored_defaults.filled_data(self.data), MANIFEST_FILE)


class Size(_Stored):
    rows: int = 0
    tokens: int = 0

    def __add__(self, other: "Size") -> "Size":
        return Size(rows=self.rows + other.rows, tokens=self.tokens + other.tokens)


class Probe(_Stored):
    text: str
    ids: list[int]
    ends: list[int]


class Manifest(_Stored):
    version: int = FORMAT_VERSION
    format: str
    records: int
    tokens: int
    splits: dict[str, Size]
    id_type: str
    id_columns: dict[str, str]
    """The text field of each column of ids."""
    columns: dict[str, str]
    tokenizer: TokenizerFacts
    export: dict[str, Any]
    inputs: list[ExportRun]
    review: dict[str, Any] | None = None
    versions: dict[str, str]
    files: dict[str, str]
    """The SHA-256 of every other file of the bundle."""
    probes: list[Probe]
    arrow_schema: str

    @property
    def options(self) -> ExportOptions:
        return ExportOptions.parse(stored_defaults.EXPORT | self.export, MANIFEST_FILE)

    @property
    def records_read(self) -> int:
        return sum(run.records_read for run in self.inputs)

    @property
    def preparations(self) -> dict[str, Preparation]:
        """The preparation of each text field."""
        data = self.inputs[0].options
        return {field: data.prepare.get(field, Preparation()) for field in data.fields}

    @property
    def layout(self) -> Layout:
        with library_errors(f"The arrow_schema in {MANIFEST_FILE} is damaged"):
            schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(self.arrow_schema)))
        return Layout(schema, tuple(self.id_columns), self.id_type)

    def ignored_options(self, tokenizer: Tokenizer) -> list[str]:
        """The options of its tokenizer that its rows were made without."""
        is_affected = self.inputs[0].version == 1 and not self.options.offsets
        return defaults_ignored_in_version_1(tokenizer) if is_affected else []

    def save(self, folder: Path) -> None:
        text = json.dumps(self.model_dump(), indent=2, ensure_ascii=False)
        (folder / MANIFEST_FILE).write_bytes(f"{text}\n".encode())

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        path = allowed(folder / MANIFEST_FILE)
        if not path.is_file():
            raise WorkbenchError(f"{folder} is not a complete bundle: it has no {MANIFEST_FILE}.")
        with library_errors(f"{path} is damaged"):
            stored = dict(json.loads(path.read_bytes()))
        if isinstance(stored.get("version"), int) and stored["version"] > FORMAT_VERSION:
            raise WorkbenchError(f"{folder} was made by a newer workbench. Upgrade to open it.")
        manifest = cls.parse(stored, f"{path} is not a bundle's manifest")
        for name in [*manifest.files, *manifest.splits, *manifest.id_columns]:
            if Path(name).anchor or ".." in Path(name).parts:
                raise WorkbenchError(f"{path} names {name}, which is outside the bundle.")
            allowed(folder / name)
        return manifest


def encode_schema(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def versions_of(libraries: tuple[str, ...]) -> dict[str, str]:
    import sqlite3

    return {
        "python": platform.python_version(),
        "unicode": unicodedata.unidata_version,
        "sqlite": sqlite3.sqlite_version,
        "tokenizer-workbench": __version__,
        **{name: version(name) for name in ("pyarrow", "regex", *libraries)},
    }
