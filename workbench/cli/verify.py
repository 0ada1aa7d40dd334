"""workbench verify"""

from argparse import Namespace
from pathlib import Path

from workbench.bundle.verifying import verify
from workbench.cli.console import Console
from workbench.errors import WorkbenchError
from workbench.execution import Workers


def run(call: Namespace, console: Console) -> int:
    result = verify(
        Path(call.bundle),
        full=bool(call.full),
        data=tuple(call.data),
        workers=Workers(call.workers, call.scheduler),
        on_progress=console.progress,
    )
    for sentence in result.passed:
        console.say(sentence)
    for rule in result.changed_rules:
        console.say(f"A rule has changed since it was made. {rule}")
    if result.problems:
        raise WorkbenchError("\n".join([f"{call.bundle} fails its check:", *result.problems]))
    return 0
