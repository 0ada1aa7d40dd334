"""Start the app: on loopback, or shared behind a token and held to its folders."""

import logging
import os
import secrets
import socket
import sys
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from workbench.errors import UsageError, WorkbenchError
from workbench.paths import confine_to
from workbench.ui.pages import PAGES
from workbench.ui.workers.process import start_early

_SETTINGS = Path(__file__).with_name("streamlit.toml")
_SCRIPT = Path(__file__).with_name("page.js")
TOKEN_VARIABLE = "WORKBENCH_TOKEN"
_SHORTEST_TOKEN = 16


def serve(
    host: str, port: int | None, names: Sequence[str], folders: Sequence[Path], open_browser: bool
) -> None:
    for folder in folders:
        if not folder.is_dir():
            raise UsageError(f"--allow-folder: there is no folder {folder}.")
    _check_free(host, port)
    arguments = app_arguments(host, names, folders, open_browser)

    import streamlit as st

    settings = dict(_flat(tomllib.loads(_SETTINGS.read_text(encoding="utf-8"))))
    settings |= {"server.address": host, "server.headless": True, "logger.hideWelcomeMessage": True}
    if port:
        settings["server.port"] = port
    if names or host != "127.0.0.1":
        settings["server.allowedHosts"] = ["*"]  # Gate checks the host
    st.App(**arguments).run(config=settings)


def app_arguments(
    host: str | None = None,
    names: Sequence[str] = (),
    folders: Sequence[Path] = (),
    open_browser: bool = False,
) -> dict[str, Any]:
    """For `st.App`. Without a host, it is the one that `streamlit run` was given."""
    from workbench.ui.server.access import LOCAL_NAMES, Access, Gate, is_loopback

    if host is None:
        from streamlit import get_option

        host = str(get_option("server.address") or "0.0.0.0")
    access = Access(LOCAL_NAMES | {host})
    if names or not is_loopback(host) or TOKEN_VARIABLE in os.environ:
        token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(24)
        if len(token) < _SHORTEST_TOKEN:
            raise UsageError(f"{TOKEN_VARIABLE} needs {_SHORTEST_TOKEN} characters or more.")
        known = {*access.names, socket.gethostname(), *names}
        access = Access(frozenset(name.lower() for name in known), token)
    if access.token or folders:
        confine_to([Path.cwd(), *folders])
    start_early()

    @asynccontextmanager
    async def lifespan(_: Any) -> AsyncIterator[None]:
        from streamlit import get_option

        from workbench.ui.workers import jobs

        address = f"http://{_as_in_an_address(host)}:{get_option('server.port')}/"
        address += f"?token={access.token}" if access.token else ""
        _announce(f"The workbench is at {address}\nIts workspace is {Path.cwd()}")
        if open_browser:
            webbrowser.open(address)
        try:
            yield
        finally:
            jobs.stop_all()

    from starlette.middleware import Middleware
    from starlette.routing import Route

    routes = [Route(f"/{page}", _front_page) for page in ("", *PAGES)]
    return {
        "script_path": _draw,
        "middleware": [Middleware(Gate, access)],
        "routes": routes,
        "lifespan": lifespan,
    }


def _as_in_an_address(host: str) -> str:
    if host in ("0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host


def _front_page(_: Any) -> Any:
    """Streamlit's page, with page.js added before its own script. See page.js for why."""
    from starlette.responses import HTMLResponse

    page = (files("streamlit") / "static" / "index.html").read_text(encoding="utf-8")
    head = f"<head><script>{_SCRIPT.read_text(encoding='utf-8')}</script>"
    return HTMLResponse(page.replace("<head>", head, 1), headers={"Cache-Control": "no-cache"})


def _draw() -> None:
    from workbench.ui.main import main

    main()


def _check_free(host: str, port: int | None) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port or 0), family=family).close()
    except OSError as error:
        is_unknown = isinstance(error, socket.gaierror)
        why = "no such address" if is_unknown else os.strerror(error.errno or 0)
        where = f"{host} port {port}" if port else host
        raise WorkbenchError(
            f"The app can't listen on {where}: {why}. Choose another --port or --host."
        ) from error


def _announce(text: str) -> None:
    log = logging.getLogger("workbench.server")
    log.addHandler(logging.StreamHandler(sys.stdout))
    log.propagate = False
    log.warning(text)


def _flat(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
