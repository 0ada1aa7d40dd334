"""One file a format. Each has `read(file)`, which gives the file's rows in blocks."""

from typing import NamedTuple


class Format(NamedTuple):
    reader: str
    extensions: tuple[str, ...]
    is_streamed: bool = True  # if not, its reader needs a file on disk to seek in


FORMATS = {
    "text": Format("text", (".txt", ".text", ".md", ".rst", ".log")),
    "csv": Format("csv", (".csv", ".tsv", ".tab")),
    "jsonl": Format("json", (".jsonl", ".ndjson")),
    "json": Format("json", (".json",)),
    "parquet": Format("parquet", (".parquet", ".pq"), is_streamed=False),
    "arrow": Format("arrow", (".arrow", ".feather", ".ipc"), is_streamed=False),
    "xlsx": Format("xlsx", (".xlsx", ".xlsm", ".xls", ".ods"), is_streamed=False),
}
