"""What is drawn on every run: the navigation, the sidebar and one page."""

import importlib
from collections.abc import Callable
from typing import Any

import streamlit as st

from workbench.ui.components import messages, sidebar
from workbench.ui.pages import PAGES
from workbench.ui.session import url_state

_STYLE = """<style>
.stMainBlockContainer { padding: 4rem 2rem 2rem; }
[data-testid="stSidebarHeader"] { height: 2.5rem; margin-bottom: 0; }
[data-testid="stSidebarUserContent"] summary p { overflow-wrap: anywhere; }
[data-testid="stCaptionContainer"] { opacity: 0.78; }  /* its own is below 4.5 to 1 */
</style>"""


def main() -> None:
    st.set_page_config("Tokenizer Workbench", "🧩", layout="wide", initial_sidebar_state=290)
    url_state.restore()
    current = st.navigation([page(name) for name in PAGES], position="top")
    if wanted := st.session_state.pop("next page", None):
        st.switch_page(page(wanted))
    st.html(_STYLE)
    sidebar.show()
    messages.show_refusal("page")
    url_state.write()
    with messages.showing_errors():
        current.run()
    url_state.write()


def page(name: str) -> Any:
    icon = f":material/{PAGES[name]}:"
    return st.Page(
        _drawer(name), title=name.title(), icon=icon, url_path=name, default=name == "inspect"
    )


def _drawer(name: str) -> Callable[[], None]:
    return lambda: importlib.import_module(f"workbench.ui.pages.{name}").show()
