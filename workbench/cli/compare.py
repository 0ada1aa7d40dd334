"""workbench compare"""

import pickle
from argparse import Namespace
from pathlib import Path
from typing import Any
from uuid import uuid4

from workbench.cli.configuring import config_of, given
from workbench.cli.console import Console
from workbench.comparison.report import add_comparison
from workbench.comparison.result import Comparison, allowed_growth
from workbench.comparison.running import Compare
from workbench.config import CompareOptions
from workbench.errors import UsageError, WorkbenchError
from workbench.execution import Workers
from workbench.render.document import Html, Terminal


def run(call: Namespace, console: Console) -> int:
    conditions = [condition for listed in call.fail_on for condition in listed.split(",")]
    for condition in conditions:
        allowed_growth(condition)
    if call.html and not (folder := Path(call.html).parent).is_dir():  # now, not after the count
        raise UsageError(f"--html: there is no folder {folder}.")
    job = Compare(config_of(call, console, **given(call, CompareOptions)))
    job.workers, job.on_progress = Workers(call.workers, call.scheduler), console.progress
    if call.progress:
        job.known = _Folder(Path(call.progress).parents[1] / "tallies")
        job.on_result = console.result
    comparison = job.run()
    console.notices(comparison.data["notices"])
    if call.html:
        page = Html(f"Tokenizers on {Path(job.config.data.source).name}")
        add_comparison(page, comparison)
        Path(call.html).write_bytes(str(page).encode())
    if call.progress:
        console.result(comparison)
    elif call.json:
        console.json(comparison.to_json())
    else:
        show(comparison, console)
    if reasons := comparison.failures(conditions):
        raise WorkbenchError("\n".join(["The comparison fails --fail-on:", *reasons]))
    return 0


def show(comparison: Comparison, console: Console) -> None:
    text = Terminal("")
    add_comparison(text, comparison, briefly=True)
    console.draw(text.parts)


class _Folder:
    """Tallies that one of the app's jobs leaves for the next, in the server's private folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def get(self, key: str) -> Any:
        path = self._folder / key
        return pickle.loads(path.read_bytes()) if path.is_file() else None

    def __setitem__(self, key: str, tally: Any) -> None:
        draft = self._folder / uuid4().hex
        draft.write_bytes(pickle.dumps(tally))
        draft.replace(self._folder / key)
