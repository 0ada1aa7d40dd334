"""Gigabytes: memory must stay flat, and the first record and a random row must stay quick."""

import random
import time

import pyarrow as pa
import pyarrow.parquet as pq

import workbench as api
from benchmarks import corpus
from benchmarks.breadth import GPT2
from benchmarks.measuring import OUT, WORK, size_of_output, workbench
from benchmarks.targets import Rows, export


def _parquet() -> object:
    path = WORK / "repeated-4000.parquet"
    if not path.exists():
        table = pa.table({"text": list(corpus.texts_of(corpus.documents(100))) * 4})
        with pq.ParquetWriter(path, table.schema, compression="none") as writer:
            for _ in range(10):
                writer.write_table(table, row_group_size=len(table))
    return path


def memory() -> Rows:
    jobs = [
        *(
            (
                f"{size:,} MB of lines, GPT-2, `bin`",
                size,
                corpus.lines(size),
                [GPT2, "--format", "bin"],
            )
            for size in (100, 4000)
        ),
        ("4,000 MB of JSONL, GPT-2, `parquet`", 4000, corpus.repeated(4000), [GPT2]),
        ("4,000 MB of Parquet in groups of 400 MB", 4000, _parquet(), [GPT2]),
    ]
    for name, size, source, arguments in jobs:
        run, first = export(source, *arguments, times=1), workbench("records", source, "--limit", 1)
        yield {
            "job": name,
            "export": run,
            "MB/s": f"{size / run.seconds:.0f}",
            "first record": f"{first.seconds:.1f} s",
        }


def store() -> Rows:
    for name, source in (
        ("100 MB of documents", corpus.documents(100)),
        ("4,000 MB of sentences", corpus.lines(4000)),
    ):
        for more in ([], ["--compress"]):
            run = export(source, GPT2, "--format", "sqlite", *more, times=1)
            bundle = api.open_bundle(OUT)
            positions = random.Random(0).choices(range(len(bundle)), k=20_000)
            started = time.perf_counter()
            for position in positions:
                bundle[position]
            each = (time.perf_counter() - started) / len(positions)
            yield {
                "store": " ".join([name, *more]),
                "rows": f"{len(bundle):,}",
                "export": run,
                "size over raw ids": f"{size_of_output() / (2 * bundle.manifest.tokens):.2f}",
                "a random row": f"{each * 1e6:.0f} µs",
            }
