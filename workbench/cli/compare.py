"""Compare tokenizers over a whole corpus. The first is the baseline."""

import pickle
from argparse import BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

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
from workbench.config import CompareOptions, ExportOptions, WorkerOptions
from workbench.errors import UsageError, WorkbenchError
from workbench.paths import write_atomically


def add_arguments(parser: Parser) -> None:
    add_comparing(parser)
    add = parser.add_argument
    add(
        "--fail-on",
        action="append",
        default=[],
        metavar="CONDITION",
        help="Exit with 1 on fail, warn, a check's name, or growth=PERCENT.",
    )
    add("--json", action=BooleanOptionalAction, help="Print all results as JSON.")
    add("--html", metavar="FILE", help="Also write a self-contained page.")


def add_comparing(parser: Parser) -> None:
    add_tokenizers(parser)
    add_data(parser)
    add_options(parser, CompareOptions, "comparing")
    add_options(parser, ExportOptions, "comparing", ["train_on", "split_by"])
    add_workers(parser)


def run(call: Namespace, console: Console) -> None:
    from workbench.comparison.comparison import Comparison, allowed_growth
    from workbench.comparison.job import Compare
    from workbench.comparison.report import add_comparison
    from workbench.render.document import Html, Terminal

    def worded_json(comparison: Comparison) -> dict[str, Any]:
        plain = comparison.data.as_json() if call.progress else comparison.to_json()
        return plain | {"notices": list(map(console.word, comparison.data.notices))}

    # The arguments are checked now, and not after the count.
    conditions = [condition for listed in call.fail_on for condition in listed.split(",")]
    for condition in conditions:
        allowed_growth(condition)
    if call.html and not (folder := Path(call.html).parent).is_dir():
        raise UsageError(f"--html: there is no folder {folder}.")
    job = Compare(config_of(call, console), options_of(call, WorkerOptions), console.progress)
    if call.progress:
        job.cache = _FolderCache(Path(call.progress).parents[1] / "counts")
        job.on_result = lambda so_far: console.result(worded_json(so_far))
    comparison = job.run()
    console.notices(comparison.data.notices)
    if call.html:
        page = Html(f"Tokenizers on {Path(job.config.data.source).name}")
        add_comparison(page, comparison)
        Path(call.html).write_bytes(str(page).encode())
    if call.progress:
        console.result(worded_json(comparison))
    elif call.json:
        console.json(worded_json(comparison))
    else:
        add_comparison(text := Terminal(""), comparison, briefly=True)
        console.draw(text.parts)
    if reasons := comparison.failures(conditions):
        raise WorkbenchError("\n".join(["The comparison fails --fail-on:", *reasons]))


class _FolderCache:
    """Counts that one of the app's jobs leaves for the next, in the server's private folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def get(self, key: str) -> Any:
        path = self._folder / key
        return pickle.loads(path.read_bytes()) if path.is_file() else None

    def __setitem__(self, key: str, counts: Any) -> None:
        write_atomically(self._folder / key, pickle.dumps(counts))
