"""The command line: the only place that prints or exits."""

import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from workbench.cli.arguments import parse
from workbench.errors import UsageError, WorkbenchError
from workbench.lean import run_lean


def run(arguments: Sequence[str], *, owns_process: bool = False) -> int:
    """The exit status: 0, 1 for a failed check or refused input, 2 for a wrong call."""
    call = parse(list(arguments))
    if owns_process and call.command != "app":
        run_lean()
    from workbench.cli.console import Console

    console = Console(getattr(call, "progress", None))
    try:
        with console:
            return int(importlib.import_module(f"workbench.cli.{call.command}").run(call, console))
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except WorkbenchError as fault:
        console.fail(str(fault))
        return 2 if isinstance(fault, UsageError) else 1
    except OSError as fault:
        console.fail(f"{fault.filename}: {fault.strerror}." if fault.filename else str(fault))
        return 1
    except KeyboardInterrupt:
        console.fail("Stopped." + " The same command resumes it." * (call.command == "export"))
        return 130


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:], owns_process=True)
    gc.freeze()  # or the interpreter spends a tenth of a second on tidying what is about to go
    sys.exit(status)
