"""Messages on a page. Users' text stays text, and advice names the app's options, not flags."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from workbench.config.option_names import in_app_words
from workbench.errors import WorkbenchError
from workbench.render.escaping import plain
from workbench.ui.session import state


def error(text: str) -> None:
    st.error(_for_the_page(text), icon=":material/error:")


def warning(text: str) -> None:
    st.warning(_for_the_page(text), icon=":material/warning:")


def caption(text: str) -> None:
    st.caption(_for_the_page(text))


def show_refusal(where: str) -> None:
    if refusal := state.refusal(where):
        error(refusal)


@contextmanager
def showing_errors() -> Iterator[None]:
    try:
        yield
    except WorkbenchError as failure:
        error(failure.message)


def _for_the_page(message: str) -> str:
    return plain(in_app_words(message))
