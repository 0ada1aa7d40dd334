"""Browse a bundle, decode its rows and check it."""

import numpy as np
import streamlit as st

from workbench.bundle.manifest import Manifest
from workbench.bundle.writer.readme import summary
from workbench.config import TokenizerConfig
from workbench.config.file import Config
from workbench.data.fields import Row, as_label
from workbench.paths import MANIFEST_FILE, absolute, allowed
from workbench.progress import count_of
from workbench.render.escaping import plain, printable
from workbench.ui.components import messages, widgets
from workbench.ui.components.job_view import show_jobs
from workbench.ui.components.tables import table
from workbench.ui.session import state
from workbench.ui.session.state import EXPORTS, listed
from workbench.ui.workers import calls, jobs, reading, tokenizing
from workbench.ui.workers.stamps import stamp_of

_MOST_TOKENS = 20_000
_MOST_FOUND = 500


def show() -> None:
    view = state.view()
    made = sorted(
        listed(f"{EXPORTS}/[!.]*/{MANIFEST_FILE}"), key=lambda path: -path.stat().st_mtime
    )
    known = list(
        dict.fromkeys(filter(None, [view.bundle, *(path.parent.as_posix() for path in made)]))
    )
    chosen = known[0] if known else None
    widgets.control(
        st.selectbox,
        "Bundle",
        chosen,
        lambda path: setattr(view, "bundle", path),
        key="bundle",
        options=known,
        accept_new_options=True,
        placeholder="Type the path of a bundle",
    )
    if chosen is None:
        st.info("There is no bundle in this workspace yet. Make one on the Export page.")
        return
    manifest = Manifest.load(allowed(chosen))
    facts = manifest.tokenizer
    st.markdown(
        plain(
            f"{count_of(manifest.tokens, 'token')} by {facts.name} (vocabulary of "
            f"{facts.vocab_size:,}), as {manifest.format}."
        )
    )
    for run in manifest.inputs:
        messages.caption(f"{run.data['source']}: {summary(run)}.")
    if manifest.review:
        messages.caption(f"Decided in the review {manifest.review.get('name')}.")
    _checking(chosen)
    with st.container(horizontal=True):
        split = st.selectbox("Split", list(manifest.splits), width=200)
        rows = manifest.splits[split].rows
        position = st.number_input(f"Row, of {rows:,}", 0, rows - 1, width=200)
        column = st.selectbox("Column", list(manifest.id_columns), width=200)
    _row(
        chosen, facts.name, calls.reading_call(reading.bundle_row, chosen, split, position), column
    )
    with st.expander("Find rows by length", key="by length", on_change="rerun") as box:
        if box.open:
            _finding(chosen, split)


def _checking(folder: str) -> None:
    about = repr(
        (absolute(folder), stamp_of(folder))
    )  # a result only holds while the files are unchanged

    def verify(*flags: str) -> None:
        jobs.start(["verify", *flags, absolute(folder)], folder, about=about)

    with st.container(horizontal=True):
        widgets.button("Verify", verify, icon=":material/verified:")
        widgets.button("Verify every record", verify, "--full")
        widgets.button(
            "Open its config", lambda: state.set_config(state.in_workspace(Config.load(folder)))
        )
    show_jobs("verify", about=about)


def _finding(folder: str, split: str) -> None:
    with st.container(horizontal=True):
        least = st.number_input("At least so many ids", 0, width=200)
        most = st.number_input("At most", 0, value=None, placeholder="any", width=200)
    rows = calls.reading_call(reading.bundle_query, folder, split, least, most, _MOST_FOUND)
    st.caption(f"{'The first ' if len(rows) == _MOST_FOUND else ''}{count_of(len(rows), 'row')}")
    table(rows, "rows by length")


def _row(folder: str, tokenizer: str, row: Row, column: str) -> None:
    ids = row[column][:_MOST_TOKENS].tolist()
    entry = TokenizerConfig(spec=absolute(folder), name=tokenizer)
    decoded, pieces = calls.with_tokenizer(tokenizing.decode, entry, None, ids)
    others = [
        f"{name}: {as_label(v)[:80]}"
        for name, v in row.items()
        if not isinstance(v, np.ndarray | list)
    ]
    cut = f", of which the first {_MOST_TOKENS:,} are shown" if len(row[column]) > len(ids) else ""
    messages.caption("  ·  ".join([f"{count_of(len(row[column]), 'id')}{cut}", *others]))
    left, right = st.columns([3, 2])
    with left:
        widgets.verbatim(decoded)
    beside = [
        name
        for name in ("starts", "ends", "labels")
        if column == "input_ids"
        and isinstance(row.get(name), np.ndarray)
        and len(row[name]) == len(row[column])
    ]
    with right:
        table(
            {
                "id": ids,
                "piece": list(map(printable, pieces)),
                **{name: row[name][:_MOST_TOKENS] for name in beside},
            },
            "row",
        )
