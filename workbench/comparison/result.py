"""A comparison's figures, with the tables and the sentences that show them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from workbench.comparison.figures import Figures, with_context
from workbench.comparison.health import CHECKS
from workbench.errors import UsageError
from workbench.progress import counted
from workbench.render.colours import colour_of
from workbench.render.visible import named

if TYPE_CHECKING:
    import pandas as pd

LOSES_TEXT = "⚠ loses text"
_NOT_SINGLE = (
    "slices",
    "findings",
    "costly_words",
    "histograms",
    "kinds",
    "lengths",
    "interval",
    "fingerprint",
)


class Comparison:
    def __init__(self, data: Figures) -> None:
        self.data = with_context(data, data["context_length"], data["width"])
        self.colours = [colour_of(position) for position in range(len(self.tokenizers))]

    def at(self, context_length: int, width: int | None = None) -> "Comparison":
        """The same comparison for another model."""
        return Comparison(
            self.data | {"context_length": context_length, "width": width or self.data["width"]}
        )

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

    def to_json(self) -> Figures:
        tokenizers = [
            {k: v for k, v in own.items() if k != "histograms"} for own in self.tokenizers
        ]
        return self.data | {"tokenizers": tokenizers}

    @property
    def tokenizers(self) -> list[Figures]:
        return list(self.data["tokenizers"])

    @property
    def summary(self) -> "pd.DataFrame":
        """A row for each tokenizer."""
        return _frame(map(flat, self.tokenizers))

    @property
    def slices(self) -> "pd.DataFrame":
        """A row for each tokenizer and slice."""
        return _frame(
            {
                "name": own["name"],
                "slice": label,
                "records": self.data["slices"][label]["records"],
                **flat(part),
            }
            for own in self.tokenizers
            for label, part in own["slices"].items()
        )

    @property
    def findings(self) -> "pd.DataFrame":
        """A row for each tokenizer and check."""
        return _frame(
            {"name": own["name"], **f} for own in self.tokenizers for f in own["findings"]
        )

    @property
    def pairs(self) -> "pd.DataFrame":
        return _frame(self.data["pairs"])

    @property
    def words(self) -> "pd.DataFrame":
        """The words that cost each tokenizer most against the baseline."""
        return _frame(
            {"name": own["name"], **w} for own in self.tokenizers for w in own["costly_words"]
        )

    @property
    def records(self) -> "pd.DataFrame":
        """The worst records by disagreement, by extra tokens and by loss."""
        return _frame(self.data["worst_records"])

    @property
    def scope(self) -> str:
        """What the figures that need spans were found on."""
        sample = self.data["sample"]
        return "every record" if sample is None else f"a sample of {counted(sample, 'record')}"

    def scope_of(self, check: str) -> str:
        """To put after a check's name, where it was made on the sample alone."""
        is_sampled = check == "round_trip" and self.data["sample"] is not None
        return f", on {self.scope}" if is_sampled else ""

    def sentences(self) -> list[str]:
        """What differs, in plain words. What loses text comes first."""
        losing = [_loss_sentence(own) for own in self.tokenizers if own["loses_text"]]
        baseline, *others = self.tokenizers
        density = f", {baseline['bytes_per_token']:.2f} bytes each" if baseline["tokens"] else ""
        first = (
            f"The baseline {baseline['name']} gives {counted(baseline['tokens'], 'token')} for "
            f"{counted(self.data['records'], 'record')}{density}."
        )
        own_lines = [first, *map(_change_sentence, others)]
        lines = [
            f"{line}{self._worst_slice(own)}"
            for line, own in zip(own_lines, self.tokenizers, strict=True)
        ]
        same = [
            f"{pair['one']} and {pair['other']} give identical tokens on this data."
            for pair in self.data["pairs"]
            if pair["identical"]
        ]
        return [*losing, *lines, *same]

    def _worst_slice(self, own: Figures) -> str:
        if len(self.data["slices"]) < 2 or (label := own["worst_slice"]) is None:
            return ""
        by, value = own["worst_slice_by"], own["slices"][label][own["worst_slice_by"]]
        how = {
            "premium": f"{value:.1f} times the tokens of {self.data['reference']}",
            "change": f"{value:+.1%} against the baseline",
            "fertility": f"{value:.2f} tokens a word",
        }[by]
        return f" Its worst slice is {label or '(empty)'}, at {how}."

    def failures(self, conditions: Iterable[str]) -> list[str]:
        """Why it fails a gate. A condition is fail, warn, a check, or growth=PERCENT."""
        reasons = []
        for condition in conditions:
            growth = allowed_growth(condition)
            for own in self.tokenizers:
                if growth is not None and (own["change"] or 0) * 100 > growth:
                    reasons.append(
                        f"{own['name']}: {own['change']:+.2%} tokens against the baseline."
                    )
                reasons += [
                    f"{own['name']}: {CHECKS[f['check']].lower()} ({f['level']}, {f['count']:,})."
                    for f in own["findings"]
                    if f["level"] != "pass" and condition in ("warn", f["level"], f["check"])
                ]
        return list(dict.fromkeys(reasons))


def allowed_growth(condition: str) -> float | None:
    """In percent; None for a condition of another kind."""
    if condition in ("fail", "warn", *CHECKS):
        return None
    name, _, percent = condition.removesuffix("%").partition("=")
    if name != "growth" or not percent.removeprefix("-").replace(".", "", 1).isdecimal():
        raise UsageError(
            f"--fail-on takes fail, warn, growth=PERCENT or a check ({', '.join(CHECKS)}), "
            f'not "{condition}".'
        )
    return float(percent)


def flat(figures: Figures) -> Figures:
    low, high = figures["interval"] or (None, None)
    return {
        **{name: value for name, value in figures.items() if name not in _NOT_SINGLE},
        "change_low": low,
        "change_high": high,
        **{f"length_{name}": value for name, value in figures["lengths"].items()},
        **{f"{kind}_share": share for kind, share in figures["kinds"].items()},
    }


def marked_name(own: Figures) -> str:
    """How a tokenizer is named wherever it is ranked."""
    return f"{own['name']} {LOSES_TEXT}" if own["loses_text"] else str(own["name"])


def causes_of(finding: Figures, most: int = 8) -> str:
    causes = list(finding["causes"].items())[:most]
    return ", ".join(f"{named(cause)} ({count:,})" for cause, count in causes)


def _loss_sentence(own: Figures) -> str:
    failed = {f["check"]: f for f in own["findings"] if f["level"] == "fail"}
    ways = {
        "lost_text": ("1 character gets no token", "{:,} characters get no token"),
        "unknown_tokens": ("1 token is unknown", "{:,} tokens are unknown"),
    }
    counts = {check: failed[check]["count"] for check in ways if check in failed}
    how = [ways[check][count != 1].format(count) for check, count in counts.items()]
    how = how or [f"{failed['round_trip']['count']:,} records do not decode to their text"]
    return f"{own['name']} loses text: {' and '.join(how)}."


def _change_sentence(own: Figures) -> str:
    change, interval = own["change"], own["interval"]
    if change is None:
        return f"{own['name']} gives {counted(own['tokens'], 'token')}."
    size = (
        f"{abs(change):.1%} {'more' if change > 0 else 'fewer'} tokens"
        if change
        else "as many tokens"
    )
    spread = " (95% interval {:+.1%} to {:+.1%})".format(*interval) if interval and change else ""
    doubt = ", which may be chance" if change and interval and interval[0] < 0 < interval[1] else ""
    return f"{own['name']} needs {size}{spread}{doubt}{', but loses text' * own['loses_text']}."


def _frame(rows: Iterable[Figures]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows))
