"""The functions of the reading worker. Long ones run in short steps, so pages stay responsive."""

import time
from collections.abc import Generator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from workbench.config import DataOptions, Preparation
from workbench.data import Dataset
from workbench.data.browsing import Browser
from workbench.data.conversations import conversation_field
from workbench.data.fields import Row, text_by_path
from workbench.errors import WorkbenchError
from workbench.progress import Progress
from workbench.ui.workers.stamps import data_stamp

_SLICE_SECONDS = 0.3
_PREVIEW_ROWS = 50
_moves: dict[tuple[Any, ...], Generator[Progress, None, Any]] = {}


@dataclass
class Overview:
    paths: list[str]
    text_paths: list[str]
    fields: list[str]
    preparations: dict[str, Preparation]
    kept: list[str]
    rows: list[Row]
    notices: list[str]
    error: str | None
    records: int | None  # known once the end has been seen
    passing: int | None
    last: int | None
    looks_like_chat: bool


@lru_cache(maxsize=6)
def _browser(data: str, stamp: Any) -> Browser:
    return Browser(Dataset(DataOptions.model_validate_json(data)))


def _browser_of(data: DataOptions) -> Browser:
    return _browser(data.model_dump_json(), data_stamp(data))


def overview(data: DataOptions, with_rows: bool = False) -> Overview:
    browser = _browser_of(data)
    dataset, stats = browser.dataset, browser.stats
    if not stats.records and not browser.error:
        next(browser.at(0), None)
    is_counted = browser.is_complete and not (data.limit and stats.kept >= data.limit)
    return Overview(
        paths=[*dataset.paths, *dataset.other_paths],
        text_paths=_text_paths(dataset),
        fields=dataset.fields,
        preparations=dataset.selection.preparations,
        kept=dataset.kept_fields,
        rows=dataset.preview[:_PREVIEW_ROWS] if with_rows else [],
        notices=[*dataset.source.notices, *stats.notices()],
        error=browser.error,
        records=stats.records if is_counted else None,
        passing=stats.kept if browser.is_complete else None,
        looks_like_chat=conversation_field(dataset.preview[0]) is not None,
        last=browser.last if browser.is_complete else None,
    )


@lru_cache(maxsize=6)
def _text_paths(dataset: Dataset) -> list[str]:
    return list(dict.fromkeys([*(+text_by_path(dataset.preview)), *dataset.fields]))


def move(data: DataOptions, name: str, *arguments: Any) -> Any:
    """Continue a call to a method of the Browser. Returns its result, or its Progress so far."""
    browser = _browser_of(data)
    key = id(browser), name, arguments
    steps = _moves.pop(key, None) or getattr(browser, name)(*arguments)
    deadline = time.monotonic() + _SLICE_SECONDS
    try:
        while (progress := next(steps)) and time.monotonic() < deadline:
            pass
    except StopIteration as finished:
        return finished.value
    _moves[key] = steps
    for abandoned in list(_moves)[:-16]:
        del _moves[abandoned]
    return progress


def bundle_row(path: str, split: str, position: int) -> Row:
    from workbench.bundle.reader import Bundle

    for row in Bundle(path, split)[position : position + 1]:
        return dict(row)
    raise WorkbenchError(f"{path} has no row {position}.")


def bundle_query(path: str, split: str, least: int, most: int | None, limit: int) -> list[Row]:
    """The first rows in a range of lengths, each with its length and its scalar columns."""
    from workbench.bundle.reader import Bundle

    rows = islice(Bundle(path, split).query(min_length=least, max_length=most), limit)
    return [
        {"length": len(row["input_ids"])}
        | {name: value for name, value in row.items() if isinstance(value, int | float | str)}
        for row in rows
    ]
