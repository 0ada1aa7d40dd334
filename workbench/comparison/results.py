"""The results of a comparison. A metric is one field here, and its docstring is its definition.

These are also what `--json` prints and what a review stores. A field that does not apply is unset,
and is left out of the JSON.
"""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from workbench.progress import count_of


class DisplayFormat(NamedTuple):
    """How a metric is displayed. Without one, it is a plain number under its own name."""

    format: str = ""
    title: str = ""


Share = Annotated[float | None, DisplayFormat(".1%")]


class _Result(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class SliceMetrics(_Result):
    """One tokenizer on one slice, or on the whole corpus."""

    tokens: int
    """Content tokens. Special tokens that an export would add are not counted."""
    change: Annotated[float | None, DisplayFormat("+.1%")]
    """tokens / baseline tokens - 1, with a paired 95% confidence interval."""
    interval: list[float] | None
    bytes_per_token: float | None
    """UTF-8 bytes of text / tokens."""
    characters_per_token: float | None
    """Code points of text / tokens."""
    fertility: float | None
    """Tokens / words. A word is a run of characters between whitespace."""
    continued_words: Share
    """The share of words that are split into two or more tokens."""
    vocabulary_used: int
    """The number of distinct tokens that occur."""
    shannon_efficiency: Annotated[float | None, DisplayFormat(".3f", "Shannon efficiency")]
    """The entropy of the token frequencies / log(vocabulary used)."""
    renyi_efficiency: Annotated[float | None, DisplayFormat(".3f", "Rényi efficiency")]
    """The same with Rényi entropy of order 2.5, which weighs frequent tokens more."""
    kinds: dict[str, float | None]
    premium: float | None = None
    """A slice's tokens / the reference slice's tokens, on the texts that both have."""
    template_overhead: Share = None
    """The share of a rendered conversation's tokens that the chat template adds."""
    loss_share: Share = None
    """The share of a rendered conversation's tokens that carry loss."""
    lengths: dict[str, int | None] = Field(default_factory=dict)
    records_over: int = 0
    """Records that are longer than the context, counting special tokens."""
    tokens_over: int = 0
    """Tokens that truncating to the context length would remove."""
    answers_cut_off: int | None = None
    """Conversations whose last answer starts beyond the context."""
    answers_cut_short: int | None = None
    """Conversations whose last answer starts inside the context and ends beyond it."""

    def as_row(self) -> dict[str, Any]:
        """Its single values, for a table."""
        row = {
            name: value
            for name, value in self
            if name in self.model_fields_set and name not in _NOT_COLUMNS
        }
        row["change_low"], row["change_high"] = self.interval or (None, None)
        row |= {f"length_{name}": value for name, value in self.lengths.items()}
        return row | {f"{kind}_share": share for kind, share in self.kinds.items()}


class CheckResult(_Result):
    check: str
    level: Literal["pass", "warn", "fail"]
    count: int
    records: int
    causes: dict[str, int]
    examples: list[int]  # record numbers, the worst first


class CostlyWord(_Result):
    word: str
    count: int
    extra_tokens: int
    splits: list[list[str]]  # by each tokenizer
    place: tuple[int, int, int]  # the record, start and end of its first occurrence


class TokenizerMetrics(SliceMetrics):
    name: str
    fingerprint: str
    engine: str
    loses_text: bool
    vocab_size: int
    embedding_parameters: int = 0
    """Vocabulary size × embedding size."""
    tokens_saved: int
    """Baseline tokens - tokens."""
    megabytes_per_second: Annotated[float | None, DisplayFormat(title="MB/s")]
    """MB of text per second spent in encode_batch, while other work shared the cores."""
    gini: Annotated[float | None, DisplayFormat(".3f", "Gini")]
    """How unequal the premiums of the slices are. It is 0 when all are the same."""
    worst_slice: str | None
    worst_slice_by: str
    slices: dict[str, SliceMetrics]
    findings: list[CheckResult]
    costly_words: list[CostlyWord]
    histograms: dict[str, list[list[int]]]  # the slices, lengths and counts of each


class PieceChanges(_Result):
    count: int
    first: list[str]


class Difference(_Result):
    record: int
    token: int
    span: tuple[int, int]


class PairMetrics(_Result):
    one: str
    other: str
    agreement: Share
    """Token boundaries that both tokenizers have / boundaries that either has."""
    agreement_by_slice: dict[str, float | None]
    identical: bool
    overlap: Share = None
    """Tokens in both vocabularies / tokens in either."""
    added: PieceChanges | None = None
    removed: PieceChanges | None = None
    renumbered: PieceChanges | None = None
    first_difference: Difference | None = None


class RecordResult(_Result):
    number: int
    label: str  # of its slice
    excerpt: str
    disagreement: float
    tokens: list[int]  # by each tokenizer
    lost_bytes: list[int]


class CorpusSize(_Result):
    records: int
    bytes: int
    characters: int
    words: int


class Slice(CorpusSize):
    examples: list[int]  # its first records


class ComparisonData(CorpusSize):
    source: str
    share: float | None  # of the corpus that has been counted so far
    sample: int | None  # the records on which spans were measured; None for all
    by: str | None
    reference: str | None
    context_length: int
    width: int
    slices: dict[str, Slice]
    tokenizers: list[TokenizerMetrics]
    pairs: list[PairMetrics]
    worst_records: list[RecordResult]
    notices: SkipValidation[list[str]]  # validation would make each Message a plain string

    @property
    def scope(self) -> str:
        """What the metrics that need spans were measured on."""
        sample = self.sample
        return "every record" if sample is None else f"a sample of {count_of(sample, 'record')}"

    def scope_of(self, check: str) -> str:
        """The words to put after a check's name if it ran on the sample alone."""
        is_sampled = check == "round_trip" and self.sample is not None
        return f", on {self.scope}" if is_sampled else ""

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


_NOT_COLUMNS = {
    "slices",
    "findings",
    "costly_words",
    "histograms",
    "kinds",
    "lengths",
    "interval",
    "fingerprint",
}
_METRICS = TokenizerMetrics.model_fields | PairMetrics.model_fields
DEFINITIONS = {name: field.description for name, field in _METRICS.items() if field.description}


def display_of(metric: str) -> DisplayFormat:
    declared = _METRICS.get(metric.removesuffix("_low").removesuffix("_high"))
    # The share of each kind of token is a column with no field of its own.
    default = DisplayFormat(".1%" if metric.endswith("_share") else "")
    annotations = declared.metadata if declared else []
    return next((item for item in annotations if isinstance(item, DisplayFormat)), default)
