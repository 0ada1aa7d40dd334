"""A comparison as rows of text: the same for the terminal, the app and reports."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from workbench.comparison.checks import CHECKS
from workbench.comparison.results import CheckResult, ComparisonData, TokenizerMetrics, display_of
from workbench.render.document import TableRows
from workbench.render.escaping import named, printable

LOSES_TEXT = "⚠ loses text"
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


def title(metric: str) -> str:
    return display_of(metric).title or metric.replace("_", " ")


class Number(str):
    """A number as it is shown, with the number itself to sort by."""

    value: float | None


def shown(metric: str, value: Any) -> Number:
    number = Number(_formatted(metric, value))
    number.value = value
    return number


def _formatted(metric: str, value: Any) -> str:
    if value is None:
        return "–"
    return format(value, display_of(metric).format or ("," if isinstance(value, int) else ",.2f"))


def metric_rows(data: ComparisonData, metrics: Sequence[str]) -> TableRows:
    values = [tokenizer.as_row() for tokenizer in data.tokenizers]
    present = [
        metric
        for metric in metrics
        if any(row_values.get(metric) is not None for row_values in values)
    ]
    rows = []
    for tokenizer, row_values in zip(data.tokenizers, values, strict=True):
        rows.append(row := {"tokenizer": marked_name(tokenizer)})
        for metric in present:
            row[title(metric)] = shown(metric, row_values.get(metric))
            if metric == "change":
                row["95% interval"] = _interval(row_values) if len(rows) > 1 else "baseline"
    return rows


def _interval(values: dict[str, Any]) -> str:
    edges = values["change_low"], values["change_high"]
    return "–" if None in edges else " to ".join(shown("change", edge) for edge in edges)


def health_grid(data: ComparisonData) -> TableRows:
    rows: dict[str, dict[str, str]] = {}
    for tokenizer in data.tokenizers:
        for finding in tokenizer.findings:
            count = f" {finding.count:,}" if finding.count else ""
            row = rows.setdefault(finding.check, {"check": CHECKS[finding.check]})
            row[tokenizer.name if tokenizer.name != "check" else "check "] = (
                LEVEL_MARKS[finding.level] + count
            )
    return list(rows.values())


def problems(data: ComparisonData) -> list[tuple[str, CheckResult]]:
    """Each tokenizer's name with a check that it does not pass, failures first."""
    found = [(tokenizer.name, f) for tokenizer in data.tokenizers for f in tokenizer.findings]
    return sorted(
        (pair for pair in found if pair[1].level != "pass"), key=lambda pair: pair[1].level
    )


def problem_rows(data: ComparisonData) -> TableRows:
    return [
        {
            "level": LEVEL_MARKS[finding.level],
            "tokenizer": name,
            "check": CHECKS[finding.check] + data.scope_of(finding.check),
            "count": finding.count,
            "records": finding.records,
            "caused by": causes_of(finding),
        }
        for name, finding in problems(data)
    ]


def slice_rows(data: ComparisonData, metric: str) -> TableRows:
    columns = dict(zip(headings(data, marked_name), data.tokenizers, strict=True))
    return [
        {"slice": label, "records": corpus.records}
        | {
            name: shown(metric, column.slices[label].as_row().get(metric))
            for name, column in columns.items()
        }
        for label, corpus in data.slices.items()
    ]


def word_rows(data: ComparisonData, position: int) -> TableRows:
    names = headings(data, lambda tokenizer: tokenizer.name)
    return [
        {"word": printable(word.word), "count": word.count}
        | {"extra tokens": word.extra_tokens}
        | {
            name: "│".join(map(printable, split))
            for name, split in zip(names, word.splits, strict=True)
        }
        for word in data.tokenizers[position].costly_words
    ]


def headings(data: ComparisonData, name_of: Callable[[TokenizerMetrics], str]) -> list[str]:
    """Column headings: the tokenizers' names, without the Hub owner if they stay distinct.

    Each ends in a space, so that a tokenizer named "slice" does not replace that column.
    """
    names = [f"{name_of(tokenizer)} " for tokenizer in data.tokenizers]
    short = [re.sub(r"^hf:[^/]+/", "", name) for name in names]
    return short if len(set(short)) == len(names) else names


def pair_rows(data: ComparisonData) -> TableRows:
    rows = []
    for pair in data.pairs:
        first = pair.first_difference
        by_kind = {"added": pair.added, "removed": pair.removed, "renumbered": pair.renumbered}
        changes = [
            f"{of_kind.count:,} {kind} ({' '.join(map(printable, of_kind.first[:5]))})"
            for kind, of_kind in by_kind.items()
            if of_kind and of_kind.count
        ]
        differs = (
            f"differ from record {first.record:,}, byte {first.span[0]:,}" if first else "differ"
        )
        rows.append(
            {
                "one": pair.one,
                "other": pair.other,
                "agreement": shown("agreement", pair.agreement),
                "overlap": shown("overlap", pair.overlap),
                "ids": "identical" if pair.identical else differs,
                "as two versions": "; ".join(changes),
            }
        )
    if not any(row["as two versions"] for row in rows):
        for row in rows:
            del row["as two versions"]
    return rows


def marked_name(tokenizer: TokenizerMetrics) -> str:
    """The tokenizer's name, with a warning if it loses text."""
    return f"{tokenizer.name} {LOSES_TEXT}" if tokenizer.loses_text else tokenizer.name


def causes_of(finding: CheckResult, most: int = 8) -> str:
    causes = list(finding.causes.items())[:most]
    return ", ".join(f"{named(cause)} ({count:,})" for cause, count in causes)
