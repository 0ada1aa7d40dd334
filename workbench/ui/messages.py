"""Messages on a page. Users' text stays text, and advice names the app's options, not flags."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from workbench.errors import WorkbenchError
from workbench.render.markdown import plain
from workbench.ui import state

# Each flag that a message may advise, with what stands for it in the app.
CONTROLS = {
    "--add none": "Add none",
    "--aligned-by": "Parallel text, aligned by",
    "--bos-token": "BOS token",
    "--by": "Slice by",
    "--chat": "Read as conversations",
    "--chat-template": "Chat template",
    "--compress": "Compress",
    "--encoding": "Encoding",
    "--eos-token": "EOS token",
    "--field": "Text fields",
    "--format": "Format",
    "--header": "Header: yes",
    "--held-out": "Held out",
    "--keep": "Other fields to carry along",
    "--keep-blank-lines": "Keep blank lines",
    "--no-header": "Header: no",
    "--no-quotes": "Quotes: no",
    "--overwrite": "Replace it",
    "--parse-arguments": "Parse arguments",
    "--quotes": "Quotes: yes",
    "--read-as": "Read as",
    "--restart": "Start over",
    "--separator": "Separator",
    "--skip-bad-rows": "Skip bad rows",
    "--skip-rows": "Skip rows",
    "--special-strings text": "They are text",
    "--special-strings tokens": "They are tokens",
    "--split": "Split",
    "--split-by": "Split by",
    "--table": "Table",
    "--unit": "Unit",
    "--vocab-size": "Vocab size",
    "--where": "Filters",
}
_FLAG = re.compile(rf"(?<=[\s(])(?:{'|'.join(CONTROLS)})(?![\w-])")


def error(text: object) -> None:
    st.error(_for_the_page(str(text)), icon=":material/error:")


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
    except WorkbenchError as fault:
        error(fault)


def in_app_words(message: str) -> str:
    return _FLAG.sub(lambda flag: f"“{CONTROLS[flag[0]]}”", message)


def _for_the_page(message: str) -> str:
    return plain(in_app_words(message))
