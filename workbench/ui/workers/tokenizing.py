"""What the tokenizing worker does. It keeps the tokenizers that were last used loaded."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from workbench.backends import Affixes, Step, Tokenizer, load_entry
from workbench.backends.word.batch import WordCounts
from workbench.bundle.writer.plan import Plan, tokenizer_to_export
from workbench.bundle.writer.preview import ExportPreview, preview_export
from workbench.chat.panes import pane_of
from workbench.comparison.comparison import Comparison
from workbench.comparison.job import Compare
from workbench.config import DataOptions, TokenizerConfig
from workbench.config.file import Config
from workbench.data import Dataset
from workbench.data.conversations import Conversation
from workbench.data.fields import SPLIT
from workbench.data.splits import Splitter, Splitting
from workbench.errors import Message, QuestionError, WorkbenchError
from workbench.pipeline.fitting import fit_vocabularies
from workbench.progress import count_of
from workbench.render.token_view import Pane
from workbench.review.changes import Changes, changes_of
from workbench.review.store import Review
from workbench.ui.workers.stamps import data_stamp, tokenizer_stamp

_FIT_BYTES = 1 << 19
_PREVIEW_BYTES = 1 << 16
_RETRY_SECONDS = 30
_MOST_FOUND = 500
_failures: dict[str, tuple[float, WorkbenchError]] = {}


@dataclass
class Loaded:
    tokenizer: Tokenizer
    notices: list[str]
    counts: WordCounts = field(default_factory=WordCounts)


@dataclass
class Facts:
    vocab_size: int | None
    coverage: list[tuple[int, float]]


def loaded(entry: TokenizerConfig, data: DataOptions | None) -> Loaded:
    """With `data`, a word tokenizer gets a vocabulary from the first records."""
    key = entry.model_dump_json()
    failed_at, failure = _failures.get(key, (0, None))
    if failure and time.monotonic() - failed_at < _RETRY_SECONDS:
        raise failure  # or each keystroke would wait for a network that is not there
    if not entry.backend.fits_on_data:
        data = None
    stamps = tokenizer_stamp(entry), data and data_stamp(data)
    try:
        return _load(key, data.model_dump_json() if data else None, stamps)
    except WorkbenchError as error:
        if entry.spec.startswith(("hf:", "tiktoken:")):
            _failures[key] = time.monotonic(), error
        raise


@lru_cache(maxsize=32)
def _load(entry: str, data: str | None, stamps: Any) -> Loaded:
    tokenizer = load_entry(TokenizerConfig.model_validate_json(entry))
    result = Loaded(tokenizer, list(tokenizer.notices))
    if data and tokenizer.needs_vocabulary:
        try:
            dataset = Dataset(DataOptions.model_validate_json(data))
            first, scale = dataset.head(_FIT_BYTES, Splitting().fields)
        except WorkbenchError:  # the page says what is wrong with the data
            return result
        try:
            try:
                [result.counts] = fit_vocabularies(
                    [tokenizer], [first], Splitter(Splitting(), dataset)
                )
            except QuestionError:  # about the splits, which the Export page asks
                [result.counts] = fit_vocabularies(
                    [tokenizer], [first], Splitter(Splitting(SPLIT), dataset)
                )
        except WorkbenchError as error:
            result.notices.append(
                Message("No ids, since fitting a vocabulary failed. ", error.message)
            )
        if tokenizer.vocabulary and scale != 1:
            result.notices.append(
                f"Ids from the first {count_of(len(first), 'record')}. An export fits on train."
            )
    return result


def load(entry: TokenizerConfig, data: DataOptions | None) -> None:
    loaded(entry, data)


def encode(
    entry: TokenizerConfig,
    data: DataOptions | None,
    content: str | Conversation,
    affixes: Affixes,
    train_on: str,
) -> Pane:
    pane = pane_of(entry, lambda wanted: loaded(wanted, data).tokenizer, content, affixes, train_on)
    pane.notices += loaded(entry, data).notices
    return pane


def explain(entry: TokenizerConfig, data: DataOptions | None, text: str) -> list[Step]:
    return loaded(entry, data).tokenizer.explain(text)


def decode(
    entry: TokenizerConfig, data: DataOptions | None, ids: list[int]
) -> tuple[str, list[str]]:
    tokenizer = loaded(entry, data).tokenizer
    return tokenizer.decode(ids), list(map(tokenizer.piece, ids))


def facts(entry: TokenizerConfig, data: DataOptions | None) -> Facts:
    found, size = loaded(entry, data), None
    with suppress(WorkbenchError):
        size = found.tokenizer.vocab_size
    return Facts(size, found.counts.coverage_curve())


def search(
    entry: TokenizerConfig, data: DataOptions | None, query: str
) -> list[tuple[int, str, str]]:
    """The ids whose piece or text has the query, or whose number it is; the nearest first."""
    entries = _entries(loaded(entry, data).tokenizer)
    wanted = query.casefold()
    found = [e for e in entries if wanted in e[1].casefold() or wanted in e[2].casefold()]
    if query:
        found.sort(key=lambda entry: len(entry[2]))
    by_number = [entry for entry in entries if str(entry[0]) == query] if query.isdecimal() else []
    return list(dict.fromkeys(by_number + found))[:_MOST_FOUND]


@lru_cache(maxsize=2)
def _entries(tokenizer: Tokenizer) -> list[tuple[int, str, str]]:
    return [
        (number, piece, text.decode(errors="backslashreplace"))
        for number, piece, text in tokenizer.vocab_items()
    ]


def _tokenizer(entry: TokenizerConfig) -> Tokenizer:
    return loaded(entry, None).tokenizer


def export_preview(config: Config) -> ExportPreview:
    return preview_export(Plan(config, _tokenizer(tokenizer_to_export(config))))


def preview(config: Config) -> Comparison:
    return Compare(config, load=_tokenizer).preview(_PREVIEW_BYTES)


def review_changes(name: str) -> Changes:
    return changes_of(Review(name), _tokenizer)
