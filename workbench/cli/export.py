"""Encode a dataset into a bundle for training."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.cli.arguments import (
    Parser,
    add_data,
    add_options,
    add_tokenizers,
    add_workers,
    config_of,
    options_of,
)
from workbench.cli.console import Console
from workbench.config import ExportOptions, OutputOptions, WorkerOptions
from workbench.progress import count_of

if TYPE_CHECKING:
    from workbench.bundle.writer.job import Export


def add_arguments(parser: Parser) -> None:
    add_output(parser)
    add_tokenizers(parser)
    add_data(parser, exports=True)
    add_options(parser, ExportOptions, "what to export")
    add_options(parser, OutputOptions, "an earlier export in the folder")
    add_workers(parser)


def add_output(parser: Parser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="The bundle's folder.")


def run(call: Namespace, console: Console) -> None:
    from workbench.bundle.writer.job import Export

    run_export(Export(config_of(call, console), Path(call.output)), call, console)


def run_export(job: "Export", call: Namespace, console: Console) -> None:
    from workbench.bundle.writer.readme import summary

    job.output, job.workers = options_of(call, OutputOptions), options_of(call, WorkerOptions)
    job.on_progress, job.on_notice = console.progress, console.notice
    manifest = job.run().manifest
    console.say(f"Exported {summary(manifest.inputs[-1])}.")
    for split, size in manifest.splits.items():
        console.say(
            f"{job.target} ({split}): {count_of(size.rows, 'row')}, "
            f"{count_of(size.tokens, 'token')}"
        )
