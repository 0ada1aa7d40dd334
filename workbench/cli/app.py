"""Open the app in the browser, with this folder as its workspace. This is the default."""

from argparse import ArgumentTypeError, Namespace
from contextlib import suppress
from pathlib import Path

from workbench.cli.arguments import Parser, whole_number
from workbench.cli.console import Console


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("--port", type=_port, metavar="N", help="The port. Default: 8501, or the next free one.")
    add("--no-browser", action="store_true", help="Do not open a browser.")
    add(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="The address to listen on. Beyond loopback, visitors need an access token.",
    )
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="A host name that visitors use, as with a proxy. They then need an access token.",
    )
    add(
        "--allow-folder",
        action="append",
        default=[],
        metavar="DIR",
        help="A folder that a shared server may use, beside the workspace.",
    )


def run(call: Namespace, console: Console) -> None:
    from workbench.ui.server.app import serve

    folders = [Path(folder) for folder in call.allow_folder]
    with suppress(KeyboardInterrupt):  # the usual way to end it
        serve(call.host, call.port, call.allow_host, folders, open_browser=not call.no_browser)


def _port(text: str) -> int:
    if whole_number(text) > 65535:
        raise ArgumentTypeError("ports end at 65535")
    return int(text)
