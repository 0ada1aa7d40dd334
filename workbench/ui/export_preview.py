"""What an export would give, from its first records."""

import streamlit as st

from workbench.bundle.forecast import Forecast
from workbench.config import Config
from workbench.formats.base import Row
from workbench.progress import counted, duration, size
from workbench.render.markdown import code, plain
from workbench.ui import messages
from workbench.ui.reading import Overview
from workbench.ui.tables import table

_SHOWN_TOKENS = 7


def show(expected: Forecast, config: Config, overview: Overview) -> None:
    scale = expected.scale
    about = "" if scale == 1 else "≈ "
    if scale:
        records = f"{about}{expected.records * scale:,.0f}"
        if config.data.limit or config.data.filters:
            records += f" of {overview.records:,}" if overview.records else " (not all)"
        figures = {
            "Records": records,
            "Tokens": f"{about}{expected.tokens * scale:,.0f}",
            "Size": f"≈ {size(expected.stored_bytes * scale)}",
            "Time": f"≈ {duration(1 + expected.seconds * scale)}",
        }
        with st.container(horizontal=True):
            for name, figure in figures.items():
                st.markdown(f":gray[{name}]  \n**{figure}**", width="stretch")
    for sentence in expected.warnings():
        messages.warning(sentence)
    for notice in [*expected.notices, *overview.notices]:
        messages.caption(notice)
    if expected.first_row:
        _first_row(expected, expected.first_row)
    if expected.overflows:
        tried = counted(expected.records, "record")
        st.caption(f"What each overflow does at {config.export.max_length:,} ids, on {tried}")
        table([{"overflow": name, **cost} for name, cost in expected.overflows.items()], "overflow")


def _first_row(expected: Forecast, row: Row) -> None:
    before, after = (" ".join(map(code, markers)) or "nothing" for markers in expected.markers)
    length = counted(len(row["input_ids"]), "id")
    with st.container(border=True):
        st.markdown(f"**The first row**: {length}, with {before} added before and {after} after")
        for column, pieces in expected.first_pieces.items():
            ids = row[column].tolist() if expected.has_true_ids else [None] * len(pieces)
            name = f":small[{plain(column)}]  \n" if len(expected.first_pieces) > 1 else ""
            st.markdown(name + _both_ends(list(zip(pieces, ids, strict=True))))
        later = "" if expected.has_true_ids else ". The words get their ids during the export."
        messages.caption(f"Columns: {', '.join(row)}{later}")


def _both_ends(tokens: list[tuple[str, int | None]]) -> str:
    def shown(piece: str, token_id: int | None) -> str:
        return code(piece) + ("" if token_id is None else f"&nbsp;:gray[:small[{token_id}]]")

    is_long = len(tokens) > 3 * _SHOWN_TOKENS
    parts = [tokens[: 2 * _SHOWN_TOKENS], tokens[-_SHOWN_TOKENS:]] if is_long else [tokens]
    return " … ".join(" ".join(shown(*token) for token in part) for part in parts)
