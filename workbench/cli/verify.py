"""Check a bundle's files and its tokenizer."""

from argparse import BooleanOptionalAction, Namespace
from pathlib import Path

from workbench.cli.arguments import Parser, add_workers, options_of
from workbench.cli.console import Console
from workbench.config import WorkerOptions
from workbench.errors import Message, WorkbenchError, joined


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("bundle", metavar="DIR", help="The bundle's folder.")
    add("--full", action=BooleanOptionalAction, help="Also encode every record again, and compare.")
    add(
        "--data",
        action="append",
        default=[],
        metavar="DATA",
        help=(
            "Where an input is now, if it has moved. Give one for each input, in order. It "
            "implies --full."
        ),
    )
    add_workers(parser)


def run(call: Namespace, console: Console) -> None:
    from workbench.bundle.verify import verify

    result = verify(
        Path(call.bundle),
        full=call.full,
        data=tuple(call.data),
        workers=options_of(call, WorkerOptions),
        on_progress=console.progress,
    )
    for sentence in result.passed:
        console.say(sentence)
    for rule in result.changed_rules:
        console.say(Message("A rule has changed since it was made. ", rule))
    if result.problems:
        raise WorkbenchError(joined([f"{call.bundle} fails its check:", *result.problems], "\n"))
