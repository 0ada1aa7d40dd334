"""The charts of a comparison, in Altair. A tokenizer has the same colour in all of them."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from workbench.comparison.comparison import Comparison
from workbench.comparison.results import TokenizerMetrics
from workbench.comparison.tables import headings, marked_name, shown, title
from workbench.tokens.spans import bounds_of

MOST_SLICES = 60
_KIND_COLOURS = [
    "#64748b",
    "#94a3b8",
    "#f0b429",
    "#c77d0a",
    "#cbd5e1",
    "#38bdf8",
    "#4338ca",
    "#dc2626",
]
_GREY = "#808a99"  # legible on light and on dark
_ROW = 28


def _name(tokenizer: TokenizerMetrics) -> str:
    """Without the space, Vega would look up "constructor" among JavaScript's own names."""
    return f"{marked_name(tokenizer)} "


def _names(comparison: Comparison) -> list[str]:
    return [_name(tokenizer) for tokenizer in comparison.tokenizers]


def _colours(comparison: Comparison, legend: bool = False) -> Any:
    scale = alt.Scale(domain=_names(comparison), range=comparison.colours)
    below = alt.Legend(orient="bottom", title=None, labelLimit=320, columns=3)
    return alt.Color("tokenizer:N", scale=scale, legend=below if legend else None)


def _rows(comparison: Comparison, field: str = "tokenizer") -> Any:
    return alt.Y(
        f"{field}:N",
        sort=_names(comparison),
        title=None,
        axis=alt.Axis(labelLimit=320, labelOverlap=False),
    )


def headline(comparison: Comparison) -> Any:
    baseline = comparison.tokenizers[0].tokens
    rows: list[dict[str, Any]] = []
    for tokenizer in comparison.tokenizers:
        interval = [baseline * (1 + edge) for edge in tokenizer.interval or ()]
        low, high = interval or (tokenizer.tokens, tokenizer.tokens)
        label = shown("change", tokenizer.change) if rows else "baseline"
        rows.append(
            {
                "tokenizer": _name(tokenizer),
                "tokens": tokenizer.tokens,
                "low": low,
                "high": high,
                "label": label,
            }
        )
    base = alt.Chart(
        pd.DataFrame(rows), title="Tokens, with the 95% interval against the baseline"
    ).encode(_rows(comparison))
    reach = alt.Scale(domain=[0, 1.18 * max(1, *(row["high"] for row in rows))], nice=False)
    bars = base.mark_bar().encode(
        alt.X("tokens:Q", title=None, scale=reach).axis(format="~s", tickCount=5),
        _colours(comparison),
        tooltip=["tokenizer:N", alt.Tooltip("tokens:Q", format=",")],
    )
    whiskers = base.mark_rule(color=_GREY, strokeWidth=2).encode(x="low:Q", x2="high:Q")
    labels = base.mark_text(align="left", dx=6, color=_GREY).encode(x="high:Q", text="label:N")
    return (bars + whiskers + labels).properties(height=alt.Step(_ROW))


def lengths(comparison: Comparison) -> Any:
    rows = []
    for tokenizer in comparison.tokenizers:
        _, sizes, counts = map(np.array, tokenizer.histograms["lengths"])
        if not len(sizes):
            continue
        order = np.argsort(sizes)
        edges = np.unique(np.geomspace(max(1, sizes.min() - 1), max(1, sizes.max()), 120).round())
        within = bounds_of(counts[order])[np.searchsorted(sizes[order], edges, "right")]
        rows += [
            {"tokenizer": _name(tokenizer), "length": e, "fit": n / counts.sum()}
            for e, n in zip(edges, within, strict=True)
        ]
    lines = (
        alt.Chart(pd.DataFrame(rows), title="Records that fit a length")
        .mark_line(interpolate="step-after")
        .encode(
            alt.X("length:Q", title="tokens, special ones included")
            .scale(type="log")
            .axis(format="~s"),
            alt.Y("fit:Q", title=None).axis(format="%"),
            _colours(comparison, legend=True),
            tooltip=["tokenizer:N", "length:Q", alt.Tooltip("fit:Q", format=".1%")],
        )
    )
    context = pd.DataFrame({"length": [comparison.data.context_length]})
    return (
        lines + alt.Chart(context).mark_rule(color=_GREY, strokeDash=[4, 3]).encode(x="length:Q")
    ).properties(height=380)


def slice_map(comparison: Comparison, metric: str) -> Any:
    corpus = comparison.data.slices
    largest = sorted(corpus, key=lambda label: -corpus[label].records)[:MOST_SLICES]
    cells = [
        {
            "tokenizer": _name(tokenizer),
            "slice": label or "(empty)",
            "value": value,
            "label": shown(metric, value),
        }
        for tokenizer in comparison.tokenizers
        for label in largest
        if (value := tokenizer.slices[label].as_row().get(metric)) is not None
    ]
    by_value = alt.EncodingSortField("value", "mean", "descending")
    heading = f"{title(metric)} by {comparison.data.by}"
    return _heat_map(
        cells,
        comparison,
        alt.Y("slice:N", sort=by_value, title=None).axis(labelOverlap=False),
        heading[0].upper() + heading[1:],
        20,
    )


def agreement(comparison: Comparison) -> Any:
    marked = {tokenizer.name: _name(tokenizer) for tokenizer in comparison.tokenizers}
    cells = [
        {
            "tokenizer": marked[one],
            "other": marked[other],
            "value": pair.agreement,
            "label": shown("agreement", pair.agreement),
        }
        for pair in comparison.data.pairs
        for one, other in [(pair.one, pair.other), (pair.other, pair.one)]
        if pair.agreement is not None
    ]
    return _heat_map(cells, comparison, _rows(comparison, "other"), "Boundary agreement", _ROW)


def _heat_map(
    cells: list[dict[str, Any]], comparison: Comparison, rows: Any, heading: str, step: int
) -> Any:
    frame = pd.DataFrame(cells, columns=["tokenizer", "slice", "other", "value", "label"])
    short = dict(zip(_names(comparison), headings(comparison.data, marked_name), strict=True))
    frame["heading"] = frame["tokenizer"].map(short)
    two_lines = "split(replace(datum.label, ' ⚠', '\\n⚠'), '\\n')"
    columns = alt.X("heading:N", sort=list(short.values()), title=None).axis(
        orient="top",
        labelAngle=0,
        labelLimit=150,
        labelExpr=two_lines,
        labelOverlap=False,
        labelPadding=16,
    )
    base = alt.Chart(frame, title=heading).encode(columns, rows)
    tiles = base.mark_rect().encode(
        alt.Color("value:Q", legend=None).scale(range=["#eef3fb", "#7aa5e6"]),
        tooltip=["tokenizer:N", "label:N"],
    )
    return (tiles + base.mark_text(color="#111827").encode(text="label:N")).properties(
        height=alt.Step(step)
    )


def kinds(comparison: Comparison) -> Any:
    shares = [
        {"tokenizer": _name(tokenizer), "kind": kind, "share": share or 0, "order": order}
        for tokenizer in comparison.tokenizers
        for order, (kind, share) in enumerate(tokenizer.kinds.items())
    ]
    scale = alt.Scale(domain=list(comparison.tokenizers[0].kinds), range=_KIND_COLOURS)
    return (
        alt.Chart(pd.DataFrame(shares), title="Kinds of token", height=alt.Step(_ROW))
        .mark_bar()
        .encode(
            alt.X("share:Q", title=None).axis(format="%").scale(domain=[0, 1]),
            _rows(comparison),
            alt.Color("kind:N", scale=scale).legend(orient="bottom", title=None, columns=4),
            alt.Order("order:Q"),
            tooltip=["kind:N", alt.Tooltip("share:Q", format=".2%")],
        )
    )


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
