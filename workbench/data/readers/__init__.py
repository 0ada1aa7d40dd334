"""One file a format. Each has `read(file)`, which gives the file's rows in blocks."""

from typing import NamedTuple


class Format(NamedTuple):
    reader: str
    extensions: tuple[str, ...]


FORMATS = {
    "text": Format("text", (".txt", ".text", ".md", ".rst", ".log")),
    "csv": Format("csv", (".csv", ".tsv", ".tab")),
    "jsonl": Format("json", (".jsonl", ".ndjson")),
    "json": Format("json", (".json",)),
    "parquet": Format("parquet", (".parquet", ".pq")),
    "arrow": Format("arrow", (".arrow", ".feather", ".ipc")),
    "xlsx": Format("xlsx", (".xlsx", ".xlsm", ".xls", ".ods")),
}
COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2"}
