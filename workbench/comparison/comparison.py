"""A finished comparison, as DataFrames and as sentences."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.comparison.checks import CHECKS
from workbench.comparison.metrics import for_model
from workbench.comparison.results import ComparisonData, TokenizerMetrics
from workbench.comparison.tables import CHAT, HEADLINE, metric_rows, problem_rows
from workbench.errors import Option, UsageError
from workbench.progress import count_of
from workbench.render.document import Html
from workbench.render.token_view import colour_of

if TYPE_CHECKING:
    import pandas as pd


class Sentence(NamedTuple):
    """A sentence about one tokenizer, in parts, so that a page can put its name in bold."""

    lead: str
    name: str
    rest: str


class Comparison:
    """The result of `workbench.compare`. It displays itself in a terminal and in a notebook.

    The properties `summary`, `slices`, `findings`, `pairs`, `words` and `records` are DataFrames.
    `data` has the same values as typed objects, and `to_json()` as plain data.
    """

    def __init__(self, data: ComparisonData) -> None:
        self.data = for_model(data, data.context_length, data.width)
        self.colours = [colour_of(position) for position in range(len(self.tokenizers))]

    def at(self, context_length: int, width: int | None = None) -> "Comparison":
        """The same comparison for a model with another context length or embedding size."""
        model = {"context_length": context_length, "width": width or self.data.width}
        return type(self)(self.data.model_copy(update=model))

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

    def _repr_html_(self) -> str:
        document = Html("")
        document.points(self.sentences())
        document.table(metric_rows(self.data, (*HEADLINE, *CHAT)))
        document.table(problem_rows(self.data))
        return "".join(document.parts)

    def to_json(self) -> dict[str, Any]:
        """What `workbench compare --json` prints."""
        plain = self.data.as_json()
        for tokenizer in plain["tokenizers"]:
            del tokenizer["histograms"]
        return plain

    @property
    def tokenizers(self) -> list[TokenizerMetrics]:
        return self.data.tokenizers

    @property
    def summary(self) -> "pd.DataFrame":
        """A row for each tokenizer."""
        return _frame(
            {"name": tokenizer.name, **tokenizer.as_row()} for tokenizer in self.tokenizers
        )

    @property
    def slices(self) -> "pd.DataFrame":
        """A row for each tokenizer and slice."""
        return _frame(
            {
                "name": tokenizer.name,
                "slice": label,
                "records": self.data.slices[label].records,
                **part.as_row(),
            }
            for tokenizer in self.tokenizers
            for label, part in tokenizer.slices.items()
        )

    @property
    def findings(self) -> "pd.DataFrame":
        """A row for each tokenizer and check."""
        return _frame(
            {"name": tokenizer.name, **dict(f)}
            for tokenizer in self.tokenizers
            for f in tokenizer.findings
        )

    @property
    def pairs(self) -> "pd.DataFrame":
        return _frame(pair.model_dump(exclude_unset=True) for pair in self.data.pairs)

    @property
    def words(self) -> "pd.DataFrame":
        """The words that cost each tokenizer most against the baseline."""
        return _frame(
            {"name": tokenizer.name, **dict(w)}
            for tokenizer in self.tokenizers
            for w in tokenizer.costly_words
        )

    @property
    def records(self) -> "pd.DataFrame":
        """The worst records by disagreement, by extra tokens and by loss."""
        return _frame(map(dict, self.data.worst_records))

    def sentences(self) -> list[str]:
        """What differs, in plain words. Tokenizers that lose text come first."""
        return ["".join(sentence) for sentence in self.sentence_parts()]

    def sentence_parts(self) -> list[Sentence]:
        sentences = [Sentence("", t.name, _loss_of(t)) for t in self.tokenizers if t.loses_text]
        baseline, *others = self.tokenizers
        size = (
            f" gives {count_of(baseline.tokens, 'token')} for "
            f"{count_of(self.data.records, 'record')}"
        )
        if baseline.tokens:
            size += f", at {baseline.bytes_per_token:.2f} bytes per token"
        worst = self._worst_slice
        sentences.append(Sentence("The baseline ", baseline.name, f"{size}.{worst(baseline)}"))
        sentences += [
            Sentence("", tokenizer.name, _change_of(tokenizer) + worst(tokenizer))
            for tokenizer in others
        ]
        return sentences + [
            Sentence("", pair.one, f" and {pair.other} give identical tokens on this data.")
            for pair in self.data.pairs
            if pair.identical
        ]

    def _worst_slice(self, tokenizer: TokenizerMetrics) -> str:
        if len(self.data.slices) < 2 or (label := tokenizer.worst_slice) is None:
            return ""
        by, value = (
            tokenizer.worst_slice_by,
            getattr(tokenizer.slices[label], tokenizer.worst_slice_by),
        )
        how = {
            "premium": f"{value:.1f} times the tokens of {self.data.reference}",
            "change": f"{value:+.1%} against the baseline",
            "fertility": f"{value:.2f} tokens per word",
        }[by]
        return f" Its worst slice is {label or '(empty)'}, at {how}."

    def failures(self, conditions: Iterable[str]) -> list[str]:
        """The reasons why it fails these conditions: fail, warn, a check's name or
        growth=PERCENT."""
        reasons = []
        for condition in conditions:
            growth = allowed_growth(condition)
            for tokenizer in self.tokenizers:
                if growth is not None and (tokenizer.change or 0) * 100 > growth:
                    reasons.append(
                        f"{tokenizer.name}: {tokenizer.change:+.2%} tokens against the baseline."
                    )
                reasons += [
                    f"{tokenizer.name}: {CHECKS[f.check].lower()} ({f.level}, {f.count:,})."
                    for f in tokenizer.findings
                    if f.level != "pass" and condition in ("warn", f.level, f.check)
                ]
        return list(dict.fromkeys(reasons))


def allowed_growth(condition: str) -> float | None:
    """In percent; None for a condition of another kind."""
    if condition in ("fail", "warn", *CHECKS):
        return None
    name, _, percent = condition.removesuffix("%").partition("=")
    if name != "growth" or not percent.removeprefix("-").replace(".", "", 1).isdecimal():
        raise UsageError(
            Option("fail_on"),
            f" takes fail, warn, growth=PERCENT or a check ({', '.join(CHECKS)}), not "
            f'"{condition}".',
        )
    return float(percent)


def _loss_of(tokenizer: TokenizerMetrics) -> str:
    failed = {f.check: f.count for f in tokenizer.findings if f.level == "fail"}
    how = []
    if count := failed.get("lost_text"):
        how.append(f"{count_of(count, 'character')} {'gets' if count == 1 else 'get'} no token")
    if count := failed.get("unknown_tokens"):
        how.append(f"{count_of(count, 'token')} {'is' if count == 1 else 'are'} unknown")
    if not how:
        how.append(f"{failed['round_trip']:,} records do not decode to their text")
    return f" loses text: {' and '.join(how)}."


def _change_of(tokenizer: TokenizerMetrics) -> str:
    if tokenizer.change is None:
        return f" gives {count_of(tokenizer.tokens, 'token')}."
    text = " needs as many tokens"
    if tokenizer.change:
        text = (
            f" needs {abs(tokenizer.change):.1%} {'more' if tokenizer.change > 0 else 'fewer'} "
            "tokens"
        )
    if tokenizer.change and tokenizer.interval:
        low, high = tokenizer.interval
        text += f" (95% interval {low:+.1%} to {high:+.1%})"
        if low < 0 < high:
            text += ", which may be chance"
    return f"{text}, but loses text." if tokenizer.loses_text else f"{text}."


def _frame(rows: Iterable[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(rows))
