"""workbench export"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from workbench.bundle.exporting import Export
from workbench.bundle.readme import summary
from workbench.cli.configuring import config_of, given
from workbench.cli.console import Console
from workbench.execution import Workers
from workbench.formats import ExportOptions
from workbench.progress import counted


def run(call: Namespace, console: Console) -> int:
    options: dict[str, Any] = given(call, ExportOptions) | (
        {"splits": dict(call.set_aside)} if call.set_aside else {}
    )
    job = Export(config_of(call, console, **options), Path(call.output))
    job.overwrite, job.append, job.restart = map(bool, (call.overwrite, call.append, call.restart))
    return carry_out(job, call, console)


def carry_out(job: Export, call: Namespace, console: Console) -> int:
    job.workers = Workers(call.workers, call.scheduler)
    job.on_progress, job.on_notice = console.progress, console.notice
    manifest = job.run().manifest
    console.say(f"Exported {summary(manifest.inputs[-1])}.")
    for split, size in manifest.splits.items():
        console.say(
            f"{job.target} ({split}): {counted(size.rows, 'row')}, {counted(size.tokens, 'token')}"
        )
    return 0
