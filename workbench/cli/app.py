"""workbench app"""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from workbench.cli.console import Console


def run(call: Namespace, console: Console) -> int:
    from workbench.ui.server import serve

    folders = [Path(folder) for folder in call.allow_folder]
    with suppress(KeyboardInterrupt):  # the usual way to end it
        serve(call.host, call.port, call.allow_host, folders, open_browser=not call.no_browser)
    return 0
