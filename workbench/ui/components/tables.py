"""Tables on a page, each with a download in which text stays text."""

from typing import Any

import streamlit as st

from workbench.comparison.tables import Number
from workbench.render.escaping import as_csv


def table(
    rows: Any, name: str, *, selectable: bool = False, download: Any = None, **settings: Any
) -> int | None:
    """Returns the row that was clicked, if any. `download` is a fuller table for the CSV."""
    import pandas as pd

    frame = pd.DataFrame(rows)
    if frame.empty:
        st.caption("Nothing to list.")
        return None
    choosing: dict[str, Any] = {
        "on_select": "rerun",
        "selection_mode": "single-cell",
        "key": f"table {name}",
    }
    with st.container(gap=None):
        shown = st.dataframe(
            _sortable(frame, rows),
            hide_index=True,
            placeholder="",
            **(choosing if selectable else {}),
            **settings,
        )
        st.download_button(
            "CSV",
            lambda: as_csv(frame if download is None else download),
            f"{name}.csv",
            "text/csv",
            key=f"download {name}",
            on_click="ignore",
            type="tertiary",
            icon=":material/download:",
        )
    cells = shown.selection.cells if selectable else []
    return int(cells[0][0]) if cells and cells[0][0] < len(frame) else None


def _sortable(frame: Any, rows: Any) -> Any:
    """Make formatted columns sort by their numbers, and still show their text."""
    columns = (
        {name: [row.get(name) for row in rows] for name in frame} if isinstance(rows, list) else {}
    )
    figures = {name: cells for name, cells in columns.items() if set(map(type, cells)) == {Number}}
    if not figures:
        return frame
    frame = frame.copy()  # the download keeps the text
    for name, cells in figures.items():
        frame[name] = [cell.value for cell in cells]
    texts = {name: {cell.value: str(cell) for cell in cells}.get for name, cells in figures.items()}
    return frame.style.format(texts, na_rep="–")
