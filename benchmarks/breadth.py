"""Every backend, input format and export format, and texts of other shapes."""

import csv
import sys
from importlib.util import find_spec
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet

from benchmarks import corpus
from benchmarks.measuring import OUT, WORK, measure, size_of_output, workbench
from benchmarks.targets import MODELS, Rows, export

GPT2 = f"hf:{MODELS['GPT-2']}"


def backends() -> Rows:
    source = corpus.documents(20)
    mistral = Path(find_spec("mistral_common").origin).parent / "data" / "tokenizer.model.v1"
    words = [
        "whitespace",
        "tfds",
        "keras",
        r"regex:\w+",
        "words",
        "graphemes",
        "script",
        "spacy:en",
    ]
    others = {
        "a SentencePiece `.model`": [mistral],
        "GPT-2 `--no-accelerate`": [GPT2, "--no-accelerate"],
        "GPT-2 `--offsets`": [GPT2, "--offsets"],
    }
    jobs = {f"`{spec}`": [spec] for spec in [*words, "bytes", "chars"]}
    for name, arguments in (
        jobs | {name: [f"hf:{model}"] for name, model in MODELS.items()} | others
    ).items():
        yield {"tokenizer": name, "export of 20 MB": export(source, *arguments, times=1)}


def _saved_as(kind: str, texts: list[str]) -> Path:
    path = WORK / f"saved.{kind}"
    table = pa.table({"id": range(len(texts)), "text": texts})
    if path.exists():
        return path
    if kind in ("csv", "tsv"):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="," if kind == "csv" else "\t").writerows(
                [("id", "text"), *enumerate(texts)]
            )
    elif kind == "json":
        path.write_bytes(orjson.dumps(table.to_pylist()))
    elif kind in ("parquet", "arrow"):
        (pa.parquet.write_table if kind == "parquet" else pa.feather.write_feather)(table, path)
    elif kind == "xlsx":
        import openpyxl

        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for cells in [("id", "text"), *enumerate(texts)]:
            sheet.append([cells[0], openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub("", cells[1])])
        book.save(path)
    elif kind == "tfds":
        workbench(
            "export",
            corpus.sentences(80),
            "-t",
            "bytes",
            "--format",
            "tfds",
            "--text",
            "--max-length",
            1,
            "--overflow",
            "truncate",
            "-o",
            path,
        )
    else:
        with pa.output_stream(path) as file:
            file.write(corpus.sentences(80).read_bytes())
    return path


def inputs() -> Rows:
    texts = list(corpus.texts_of(corpus.sentences(80)))
    read = (
        "import sys; from workbench.data import *; from workbench.config import *; sum(map(len, "
        "Dataset(DataOptions(source=sys.argv[1], fields=['text'])).batches()))"
    )
    for kind in (
        "txt",
        "jsonl",
        "jsonl.gz",
        "jsonl.zst",
        "json",
        "csv",
        "tsv",
        "parquet",
        "arrow",
        "xlsx",
        "tfds",
    ):
        path = corpus.lines(80) if kind == "txt" else _saved_as(kind, texts)
        first = workbench("records", path, "--limit", 1, "--field", "text")
        yield {
            "format": kind,
            "first record": f"{first.seconds:.1f} s",
            "all of 80 MB, on one core": measure(sys.executable, "-c", read, path),
        }


def outputs() -> Rows:
    for kind, *more in (
        ["bin"],
        ["parquet"],
        ["sqlite"],
        ["sqlite", "--compress"],
        ["jsonl"],
        ["tfds"],
    ):
        run = export(corpus.documents(100), GPT2, "--format", kind, *more, times=1)
        yield {
            "format": " ".join([kind, *more]),
            "export": run,
            "size": f"{size_of_output() / corpus.MB:.0f} MB",
        }
    run = export(corpus.documents(10), "spacy:en", "--format", "docbin", times=1)
    yield {
        "format": "docbin, of 10 MB by `spacy:en`",
        "export": run,
        "size": f"{size_of_output() / corpus.MB:.0f} MB",
    }


def texts() -> Rows:
    shapes = {
        "CJK, 2 MB": corpus.of_kind("cjk", 2),
        "code, 20 MB": corpus.of_kind("code", 20),
        "a word a record, 10 MB": corpus.of_kind("tiny", 10),
        "5 MB a record, 20 MB": corpus.of_kind("huge", 20),
        "a sentence a file, 50,000 files": corpus.scattered(50_000),
    }
    for name, source in shapes.items():
        yield {
            "text": name,
            "export, GPT-2": export(source, GPT2, "--special-strings", "text", times=1),
            "export, `tfds`": export(source, "tfds", times=1),
            "compare both": workbench("compare", source, "-t", GPT2, "-t", "tfds", "--json"),
        }
    call = "import sys, workbench; workbench.export(sys.argv[1], sys.argv[2], sys.argv[3])"
    run = measure(sys.executable, "-c", call, corpus.documents(100), GPT2, OUT)
    yield {
        "text": "100 MB of documents, from Python",
        "export, GPT-2": run,
        "export, `tfds`": "",
        "compare both": "",
    }
