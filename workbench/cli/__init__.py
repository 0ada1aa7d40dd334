"""The command line. It is the only part that prints results or exits.

Each command is a module with `add_arguments(parser)` and `run(call, console)`. It imports numpy,
Arrow and the rest inside `run`, so that --help answers at once.
"""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from workbench.cli import (
    app,
    compare,
    download,
    export,
    records,
    review,
    tokenize,
    tokenizers,
    train,
    verify,
)
from workbench.cli.arguments import Parser, add_command
from workbench.cli.console import Console
from workbench.errors import UsageError, WorkbenchError, unexpected
from workbench.startup import tune_process
from workbench.version import __version__

COMMANDS = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        app,
        records,
        tokenize,
        tokenizers,
        compare,
        train,
        export,
        verify,
        download,
        review,
    )
}


def build_parser() -> Parser:
    parser = Parser(
        "workbench", description="Choose a tokenizer on your own data, and hand it to training."
    )
    parser.add_argument(
        "--version", action="version", version=__version__, help="Print the version."
    )
    commands = parser.add_subparsers(
        dest="command", metavar="COMMAND", required=True, help="One of:"
    )
    for name, module in COMMANDS.items():
        module.add_arguments(add_command(commands, name, str(module.__doc__)))
    return parser


def run(arguments: Sequence[str], *, owns_process: bool = False) -> int:
    """The exit status: 0, 1 for a failed check or refused input, 2 for a wrong call."""
    first = arguments[0] if arguments else "--"
    if first.startswith("--") and first not in ("--help", "--help-all", "--version"):
        arguments = ["app", *arguments]
    call = build_parser().parse_args(arguments)
    if owns_process and call.command != "app":
        tune_process()
    console = Console(getattr(call, "progress", None))
    try:
        with console:
            COMMANDS[call.command].run(call, console)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        console.fail(
            "Stopped. The same command resumes it." if call.command == "export" else "Stopped."
        )
        return 130
    except Exception as error:
        if "traceback" in call:
            traceback.print_exception(error)
        console.fail(_message_of(error))
        return 2 if isinstance(error, UsageError) else 1
    return 0


def _message_of(error: Exception) -> str:
    if isinstance(error, WorkbenchError):
        return error.message
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    return f"{unexpected(error)} To see where, run the command again with --traceback."


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:], owns_process=True)
    gc.freeze()  # saves 0.1 s of garbage collection at exit
    sys.exit(status)
