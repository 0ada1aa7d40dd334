"""Uploads are kept in the workspace, since a config can only name a file."""

import hashlib
import re
from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from workbench.confinement import allowed
from workbench.ui import state
from workbench.ui.workspace import UPLOADS


def uploader(label: str, use: Callable[[str], None], key: str) -> None:
    """`use` gets the path of the one file, or of the folder of several."""
    turn = st.session_state.get(f"{key} turn", 0)

    def received() -> None:
        if files := st.session_state[f"{key} {turn}"]:
            st.session_state[f"{key} turn"] = turn + 1  # a new widget lets go of the bytes
            state.attempt(lambda: use(_keep(files)))

    st.file_uploader(label, accept_multiple_files=True, key=f"{key} {turn}", on_change=received)


def _keep(files: Sequence[Any]) -> str:
    """In a folder named by their content, so that no upload replaces another."""
    named = {
        re.sub(r"[^\w.-]+", "_", file.name).lstrip(".")[-120:] or "file": file for file in files
    }
    if len(named) < len(files):
        named = {
            f"{n}-{re.sub(r'[^A-Za-z0-9.-]+', '_', f.name)[-120:]}": f for n, f in enumerate(files)
        }
    digest = hashlib.sha256()
    for name, file in sorted(named.items()):
        digest.update(name.encode())
        digest.update(file.getbuffer())
    folder = allowed(UPLOADS / digest.hexdigest()[:8])
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in named.items():
        draft = allowed(folder / f".{name}")
        draft.write_bytes(file.getbuffer())
        draft.replace(folder / name)
    return (folder if len(named) > 1 else folder / next(iter(named))).as_posix()
