"""A comparison as rows of text: the same for the terminal, the app and reports."""

import re
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from workbench.comparison.health import CHECKS
from workbench.comparison.result import Comparison, causes_of, flat, marked_name
from workbench.render.visible import printable

Rows = list[dict[str, Any]]
LEVEL_MARKS = {"pass": "✓ pass", "warn": "△ warn", "fail": "✕ fail"}
HEADLINE = (
    "tokens",
    "change",
    "bytes_per_token",
    "fertility",
    "continued_words",
    "renyi_efficiency",
)
MORE = (
    "characters_per_token",
    "vocabulary_used",
    "shannon_efficiency",
    "megabytes_per_second",
    "gini",
)
AT_CONTEXT = (
    *(f"length_{name}" for name in ("p50", "p90", "p99", "max")),
    *("records_over", "tokens_over", "answers_cut_short", "answers_cut_off"),
)
COST = ("vocab_size", "embedding_parameters", "tokens_saved")
CHAT = ("template_overhead", "loss_share")
_SHARES = (
    "continued_words",
    "template_overhead",
    "loss_share",
    "agreement",
    "overlap",
    "disagreement",
)
_TITLES = {
    "renyi_efficiency": "Rényi efficiency",
    "shannon_efficiency": "Shannon efficiency",
    "megabytes_per_second": "MB/s",
    "gini": "Gini",
}


def title(metric: str) -> str:
    return _TITLES.get(metric) or metric.replace("_", " ")


class Figure(str):
    """A number as it is shown, with the number itself to sort by."""

    value: float | None


def shown(metric: str, value: Any) -> Figure:
    figure = Figure(_formatted(metric, value))
    figure.value = value
    return figure


def _formatted(metric: str, value: Any) -> str:
    if value is None:
        return "–"
    if metric.startswith("change"):
        return f"{value:+.1%}"
    if metric in _SHARES or metric.endswith("_share"):
        return f"{value:.1%}"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.3f}" if metric.endswith(("efficiency", "gini")) else f"{value:,.2f}"


def metric_rows(comparison: Comparison, metrics: Sequence[str]) -> Rows:
    figures = [flat(own) for own in comparison.tokenizers]
    present = [metric for metric in metrics if any(own.get(metric) is not None for own in figures)]
    rows = []
    for own in figures:
        rows.append(row := {"tokenizer": marked_name(own)})
        for metric in present:
            row[title(metric)] = shown(metric, own.get(metric))
            if metric == "change":
                row["95% interval"] = _interval(own) if len(rows) > 1 else "baseline"
    return rows


def _interval(figures: dict[str, Any]) -> str:
    edges = figures["change_low"], figures["change_high"]
    return "–" if None in edges else " to ".join(shown("change", edge) for edge in edges)


def health_grid(comparison: Comparison) -> Rows:
    rows: dict[str, dict[str, str]] = {}
    for own in comparison.tokenizers:
        for finding in own["findings"]:
            count = f" {finding['count']:,}" if finding["count"] else ""
            row = rows.setdefault(finding["check"], {"check": CHECKS[finding["check"]]})
            row[own["name"] if own["name"] != "check" else "check "] = (
                LEVEL_MARKS[finding["level"]] + count
            )
    return list(rows.values())


def problems(comparison: Comparison) -> list[tuple[str, dict[str, Any]]]:
    """Each tokenizer's name with a check that it does not pass, failures first."""
    found = [(own["name"], f) for own in comparison.tokenizers for f in own["findings"]]
    return sorted(
        (pair for pair in found if pair[1]["level"] != "pass"), key=lambda pair: pair[1]["level"]
    )


def problem_rows(comparison: Comparison) -> Rows:
    return [
        {
            "level": LEVEL_MARKS[finding["level"]],
            "tokenizer": name,
            "check": CHECKS[finding["check"]] + comparison.scope_of(finding["check"]),
            "count": finding["count"],
            "records": finding["records"],
            "caused by": causes_of(finding),
        }
        for name, finding in problems(comparison)
    ]


def slice_rows(comparison: Comparison, metric: str) -> Rows:
    columns = dict(zip(headings(comparison, marked_name), comparison.tokenizers, strict=True))
    return [
        {"slice": label, "records": corpus["records"]}
        | {
            name: shown(metric, flat(own["slices"][label]).get(metric))
            for name, own in columns.items()
        }
        for label, corpus in comparison.data["slices"].items()
    ]


def word_rows(comparison: Comparison, position: int) -> Rows:
    names = headings(comparison, itemgetter("name"))
    return [
        {"word": printable(word["word"]), "count": word["count"]}
        | {"extra tokens": word["extra_tokens"]}
        | {
            name: "│".join(map(printable, split))
            for name, split in zip(names, word["splits"], strict=True)
        }
        for word in comparison.tokenizers[position]["costly_words"]
    ]


def headings(comparison: Comparison, name_of: Callable[[Any], str]) -> list[str]:
    """For a column each, without a model's owner where that still tells them apart.

    The space keeps a tokenizer named "slice" or "count" from taking that column's place.
    """
    names = [f"{name_of(own)} " for own in comparison.tokenizers]
    short = [re.sub(r"^hf:[^/]+/", "", name) for name in names]
    return short if len(set(short)) == len(names) else names


def pair_rows(comparison: Comparison) -> Rows:
    rows = []
    for pair in comparison.data["pairs"]:
        first, kinds = pair.get("first_difference"), ("added", "removed", "renumbered")
        changes = [
            f"{pair[kind]['count']:,} {kind} ({' '.join(map(printable, pair[kind]['first'][:5]))})"
            for kind in kinds
            if pair.get(kind, {}).get("count")
        ]
        differs = (
            f"differ from record {first['record']:,}, byte {first['span'][0]:,}"
            if first
            else "differ"
        )
        rows.append(
            {
                "one": pair["one"],
                "other": pair["other"],
                "agreement": shown("agreement", pair["agreement"]),
                "overlap": shown("overlap", pair.get("overlap")),
                "ids": "identical" if pair["identical"] else differs,
                "as two versions": "; ".join(changes),
            }
        )
    if not any(row["as two versions"] for row in rows):
        for row in rows:
            del row["as two versions"]
    return rows
