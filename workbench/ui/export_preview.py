"""What an export would give, from its first records."""

import streamlit as st

from workbench.bundle.forecast import Forecast
from workbench.config import Config
from workbench.formats.base import Row
from workbench.progress import duration, size
from workbench.render.markdown import code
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
        st.caption(
            f"What each way to {config.export.max_length:,} ids does to the first "
            f"{expected.records:,} records"
        )
        table([{"overflow": name, **cost} for name, cost in expected.overflows.items()], "overflow")


def _first_row(expected: Forecast, row: Row) -> None:
    pairs = list(zip(expected.first_pieces, row["input_ids"].tolist(), strict=True))
    is_long = len(pairs) > 3 * _SHOWN_TOKENS
    parts = [pairs[: 2 * _SHOWN_TOKENS], pairs[-_SHOWN_TOKENS:]] if is_long else [pairs]
    tokens = (" ".join(f"{code(piece)}&nbsp;:gray[:small[{n}]]" for piece, n in p) for p in parts)
    before, after = (" ".join(map(code, markers)) or "nothing" for markers in expected.markers)
    with st.container(border=True):
        st.markdown(
            f"**The first row**: {len(pairs):,} ids, with {before} added before and {after} after"
        )
        st.markdown(" … ".join(tokens))
        messages.caption(f"Columns: {', '.join(row)}")
