"""workbench download"""

import contextlib
import sys
from argparse import Namespace

from workbench.cli.console import Console
from workbench.data.sources import tfds_catalogue


def run(call: Namespace, console: Console) -> int:
    download(call.source, console)
    console.say(f"{call.source} is ready.")
    return 0


def download(source: str, console: Console) -> None:
    name = source.removeprefix("tfds:")
    size = tfds_catalogue.download_size(name)
    console.notice(f"Downloading tfds:{name} ({size}) to {tfds_catalogue.data_folder()}.")
    with contextlib.redirect_stdout(sys.stderr):  # TFDS prints, and standard output is for results
        tfds_catalogue.prepare(name, console.progress)
