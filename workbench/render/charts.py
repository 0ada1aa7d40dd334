"""The pictures, in Altair."""

from typing import Any

import altair as alt
import pandas as pd


def coverage_chart(curve: list[tuple[int, float]]) -> Any:
    frame = pd.DataFrame(curve, columns=["words", "covered"])
    return (
        alt.Chart(frame, title="What the most frequent words cover")
        .mark_line(point=True)
        .encode(
            alt.X("words", title="words in the vocabulary").scale(type="log"),
            alt.Y("covered", title="share of tokens").axis(format="%"),
            tooltip=["words", alt.Tooltip("covered", format=".1%")],
        )
    )
