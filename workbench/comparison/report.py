"""A comparison as part of a document."""

from typing import Any

from workbench.comparison import tables
from workbench.comparison.comparison import Comparison
from workbench.comparison.results import DEFINITIONS
from workbench.render.document import Document

NO_BEST = "These metrics are diagnostics. None of them says which tokenizer trains the best model."


def _charts() -> Any:
    from workbench.comparison import charts

    return charts


def usual_metric(comparison: Comparison) -> str:
    """The metric that slices are shown by at first."""
    return "premium" if comparison.data.reference is not None else "bytes_per_token"


def add_comparison(document: Document, comparison: Comparison, *, briefly: bool = False) -> None:
    data = comparison.data
    document.points(comparison.sentences())
    document.paragraph(NO_BEST)
    document.heading("Health checks")
    document.table(tables.health_grid(comparison.data))
    document.table(tables.problem_rows(comparison.data))
    document.heading("Metrics")
    document.chart(lambda: _charts().headline(comparison))
    document.table(tables.metric_rows(comparison.data, (*tables.HEADLINE, *tables.CHAT)))
    document.paragraph(f"Round trips, boundaries and words are from {comparison.data.scope}.")
    if not briefly:
        document.table(tables.metric_rows(comparison.data, (*tables.MORE, *tables.COST)))
        document.chart(lambda: _charts().kinds(comparison))
    document.heading(f"At a context of {data.context_length:,} tokens")
    document.table(tables.metric_rows(comparison.data, tables.AT_CONTEXT))
    document.chart(lambda: _charts().lengths(comparison))
    if data.slices:
        metric = usual_metric(comparison)
        document.heading(f"By {data.by}: {tables.title(metric)}")
        document.chart(
            lambda: _charts().slice_map(comparison, metric),
            tables.slice_rows(comparison.data, metric)[:60],
        )
    if briefly:
        return
    if data.pairs:
        document.heading("Agreement")
        document.chart(lambda: _charts().agreement(comparison))
        document.table(tables.pair_rows(comparison.data))
    for position, tokenizer in enumerate(comparison.tokenizers):
        if tokenizer.costly_words:
            document.heading(f"The words that cost {tokenizer.name} most")
            document.table(tables.word_rows(comparison.data, position)[:12])
    document.heading("Definitions")
    document.points([f"{tables.title(name)}: {meaning}" for name, meaning in DEFINITIONS.items()])
