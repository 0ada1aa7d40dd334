"""A comparison on a page. A click on a finding, a slice, a record or a word opens Inspect."""

from collections.abc import Callable, Sequence
from functools import partial
from heapq import nlargest
from typing import Any

import streamlit as st

from workbench.comparison import tables
from workbench.comparison.checks import CHECKS
from workbench.comparison.comparison import Comparison
from workbench.comparison.report import usual_metric
from workbench.comparison.results import DEFINITIONS, RecordResult
from workbench.comparison.tables import causes_of
from workbench.progress import count_of
from workbench.render.escaping import plain, printable
from workbench.ui.components import widgets
from workbench.ui.components.tables import table
from workbench.ui.components.widgets import form
from workbench.ui.session import state

_BADGES = {"fail": ":red-badge[✕ fail]", "warn": ":orange-badge[△ warn]"}
_CONTEXTS = [1 << power for power in range(4, 21)]


def summary(comparison: Comparison) -> None:
    """With the name that each sentence is about in bold."""
    parts = comparison.sentence_parts()
    lines = (f"- {lead}**{plain(name.strip())}**{plain(rest)}" for lead, name, rest in parts)
    st.markdown("\n".join(lines))


def details(comparison: Comparison) -> None:
    views: dict[str, Callable[[Comparison], None]] = {
        "Health": health,
        "Metrics": _metrics,
        "Lengths and cost": _lengths,
    }
    if comparison.data.slices:
        views["Slices"] = _slices
    views["Records"] = records
    if comparison.data.pairs:
        views |= {"Words": _words, "Agreement": _pairs}
    widgets.tabs({name: partial(view, comparison) for name, view in views.items()})


def health(comparison: Comparison, *, only_failures: bool = False) -> None:
    found = [
        pair
        for pair in tables.problems(comparison.data)
        if pair[1].level == "fail" or not only_failures
    ]
    if not found:
        st.success(
            "No check fails." if only_failures else "Every check passes.", icon=":material/check:"
        )
    for name, finding in found:
        check = finding.check
        count, records = finding.count, finding.records
        amount = count_of(records, "record")
        if count != records:
            amount = f"{count:,} in {amount}"
        amount = f"{amount}{comparison.data.scope_of(check)}. " if records else ""
        if check == "round_trip":
            amount += "All differences: "
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"{_BADGES[finding.level]} **{plain(name)}**: {CHECKS[check].lower()}  \n"
                f":small[{plain(amount + causes_of(finding))}]",
                width="stretch",
            )
            if finding.examples:
                arguments = finding.examples, f"the worst for {CHECKS[check].lower()}"
                st.button(
                    "Inspect",
                    on_click=state.inspect,
                    args=arguments,
                    kwargs={"seek": (name, check, tuple(finding.causes))},
                    key=f"inspect {check} {name}",
                )
    if not only_failures:
        table(tables.health_grid(comparison.data), "health checks")


def _defined(metrics: Sequence[str]) -> dict[str, Any]:
    return {
        tables.title(m): st.column_config.Column(help=DEFINITIONS[m])
        for m in metrics
        if m in DEFINITIONS
    }


def _metric_table(comparison: Comparison, metrics: Sequence[str], name: str) -> None:
    table(
        tables.metric_rows(comparison.data, metrics),
        name,
        download=comparison.summary,
        column_config=_defined(metrics),
    )


def _metrics(comparison: Comparison) -> None:
    from workbench.comparison import charts

    st.altair_chart(charts.headline(comparison))
    _metric_table(comparison, (*tables.HEADLINE, *tables.CHAT), "metrics")
    _metric_table(comparison, tables.MORE, "more metrics")
    st.altair_chart(charts.kinds(comparison))
    _scope(comparison, "Continued words")
    with st.expander("What each metric means"):
        st.markdown(
            "\n".join(
                f"- **{tables.title(name)}**: {plain(text)}" for name, text in DEFINITIONS.items()
            )
        )


def _scope(comparison: Comparison, what: str) -> None:
    if comparison.data.sample == 0:
        st.caption(f"{what} are measured once all records are counted.")
    elif comparison.data.sample is not None:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"{what} are from {comparison.data.scope}.", width="content")
            st.button(
                "Use every record",
                on_click=lambda: state.change("compare", full=True),
                type="tertiary",
            )


def _lengths(comparison: Comparison) -> None:
    from workbench.comparison import charts

    options, (left, right) = state.config().compare, st.columns([3, 1])
    with left:
        widgets.control(
            st.select_slider,
            "Context length",
            options.context_length,
            lambda length: state.change("compare", context_length=length),
            key="context length",
            options=sorted({*_CONTEXTS, options.context_length}),
            format_func="{:,}".format,
        )
    with right:
        form(options, ["width"], lambda **values: state.change("compare", **values), "embedding")
    _metric_table(comparison, tables.AT_CONTEXT, "lengths")
    st.altair_chart(charts.lengths(comparison))
    _metric_table(comparison, tables.COST, "cost")


def _slices(comparison: Comparison) -> None:
    from workbench.comparison import charts

    present = next(iter(comparison.tokenizers[0].slices.values())).as_row()
    metrics = list(dict.fromkeys([usual_metric(comparison), *present]))
    metric = st.selectbox("Metric", metrics, format_func=tables.title, width=280)
    st.caption(plain(f"{DEFINITIONS.get(metric, '')} Click a slice to open its records."))
    rows = tables.slice_rows(comparison.data, metric)
    row = table(rows, "slices", selectable=True, download=comparison.slices, height=250)
    if row is not None:
        label, corpus = list(comparison.data.slices.items())[row]
        _open(corpus.examples, f"{comparison.data.by} = {label}")
    st.altair_chart(charts.slice_map(comparison, metric))
    if len(comparison.data.slices) > charts.MOST_SLICES:
        st.caption(f"The chart has the {charts.MOST_SLICES} largest slices.")


def records(comparison: Comparison, most: int | None = None) -> None:
    names = [tokenizer.name for tokenizer in comparison.tokenizers]
    orders: dict[str, Callable[[RecordResult], float]] = {
        "disagreement": lambda facts: facts.disagreement,
        "extra tokens": lambda facts: max(facts.tokens) - facts.tokens[0],
        "bytes lost": lambda facts: max(facts.lost_bytes),
    }
    order = "disagreement"
    if not most:
        order = st.segmented_control("Sort by", list(orders), default=order, required=True)
    ranked = nlargest(most or 300, comparison.data.worst_records, key=orders[order])
    rows = [
        {"record": facts.number, **{name: measure(facts) for name, measure in orders.items()}}
        | ({"slice": facts.label} if comparison.data.by else {})
        | {"text": printable(facts.excerpt)}
        for facts in ranked
    ]
    st.caption("Click a record to open it.")
    percent = {
        "disagreement": st.column_config.NumberColumn(
            format="percent", help="The share of boundaries that not all have."
        )
    }
    row = table(rows, f"records by {order}", selectable=True, column_config=percent)
    if row is not None:
        loser = names[ranked[row].lost_bytes.index(max(ranked[row].lost_bytes))]
        seek = (
            (loser, "round_trip", ()) if order == "bytes lost" else (names[0], "disagreement", ())
        )
        _open([facts.number for facts in ranked], f"the worst by {order}", at=row, seek=seek)
    if not most:
        _scope(comparison, "These records")


def _words(comparison: Comparison) -> None:
    names = [tokenizer.name for tokenizer in comparison.tokenizers]
    position = names.index(
        st.selectbox("The words that cost most against the baseline, for", names[1:], width=380)
    )
    row = table(tables.word_rows(comparison.data, position), "costly words", selectable=True)
    if row is not None:
        record, start, end = comparison.tokenizers[position].costly_words[row].place
        _open([record], "the word's first place", pin=(start, end))
    _scope(comparison, "Words")


def _pairs(comparison: Comparison) -> None:
    from workbench.comparison import charts

    st.altair_chart(charts.agreement(comparison))
    row = table(
        tables.pair_rows(comparison.data),
        "pairs",
        selectable=True,
        column_config=_defined(["agreement", "overlap"]),
    )
    if row is not None and (first := comparison.data.pairs[row].first_difference):
        _open([first.record], "the first difference", pin=first.span)
    _scope(comparison, "Boundaries")


def _open(*arguments: Any, **settings: Any) -> None:
    state.inspect(*arguments, **settings)
    st.rerun()
