"""Download and prepare a dataset from the TensorFlow Datasets catalogue."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout

from workbench.cli.arguments import Parser, add_progress_file
from workbench.cli.console import Console


def add_arguments(parser: Parser) -> None:
    parser.add_argument("source", metavar="tfds:NAME", help="The dataset.")
    add_progress_file(parser)


def run(call: Namespace, console: Console) -> None:
    from workbench.data.sources.tfds_catalogue import prepare_if_needed

    with redirect_stdout(sys.stderr):  # TFDS prints, and standard output is for results
        prepare_if_needed(call.source.removeprefix("tfds:"), console.notice, console.progress)
    console.say(f"{call.source} is ready.")
