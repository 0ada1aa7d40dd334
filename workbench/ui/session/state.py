"""One tab's config and view."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import streamlit as st

from workbench.config import TokenizerConfig, TrainOptions
from workbench.config.file import Config
from workbench.errors import WorkbenchError
from workbench.paths import as_text, relative_if_inside
from workbench.review.store import Review

_REFUSAL_SECONDS = 3
EXPORTS, TRAINED, UPLOADS = Path("exports"), Path("tokenizers"), Path("uploads")


@dataclass
class View:
    record: int = 0
    field: str | None = None
    typed: str | None = None
    mode: str = "panes"
    pin: tuple[int, int] | None = None
    review: str | None = None
    bundle: str | None = None
    output: str | None = None  # the folder to export to
    lens: str | None = None
    tab: str | None = None  # of Compare or Review
    training: TrainOptions = TrainOptions()  # noqa: RUF009 (it is frozen)
    listed: tuple[int, ...] = ()  # if set, Previous and Next step through only these records
    listed_as: str = ""
    seek: tuple[str, str, tuple[str, ...]] | None = None  # a tokenizer, a check and its causes
    sought: int = -1  # the last visit on which that finding was pinned
    turn: int = 0  # rises when Python, not the pointer, moves the pin or the mode
    visit: int = 0  # rises when the text is replaced by other means than typing

    def go_to(self, record: int, pin: tuple[int, int] | None = None) -> None:
        self.record, self.typed, self.pin = record, None, pin
        self.turn, self.visit = self.turn + 1, self.visit + 1


def config() -> Config:
    chosen: Config = st.session_state.config
    return chosen


def config_to_export() -> Config:
    """Until one is chosen, the tokenizer to export is the one added last."""
    chosen = config()
    if chosen.export.tokenizer or not chosen.tokenizers:
        return chosen
    return chosen.replace(export=chosen.export.replace(tokenizer=chosen.tokenizers[-1].label))


def view() -> View:
    current: View = st.session_state.view
    return current


def with_some_data(chosen: Config, source: str = "sample:news") -> Config:
    """The app always has data open, and shows which. A config need not name any."""
    return chosen if chosen.data.source else chosen.replace(data=chosen.data.replace(source=source))


def set_config(new: Config) -> None:
    new = with_some_data(new, config().data.source)
    if new.data.source != config().data.source:
        view().go_to(0)
        view().field, view().listed, view().seek = None, (), None
    labels = [tokenizer.label for tokenizer in new.tokenizers]
    if new.export.tokenizer not in labels:
        new = new.replace(export=new.export.replace(tokenizer=None))
    st.session_state.config = new


def change(part: str, **values: Any) -> None:
    """Change options of the config's data, export or compare table."""
    set_config(config().replace(**{part: getattr(config(), part).replace(**values)}))


def open_source(source: str) -> None:
    """Fields, filters and ways of reading belong to one source, and come back with it."""
    opened = st.session_state.setdefault("opened", {})
    opened[config().data.source] = config().data
    export = config().export.replace(split_by=None)
    set_config(
        Config(tokenizers=config().tokenizers, export=export).replace(
            data=opened.get(source, {"source": source})
        )
    )


def add_tokenizer(entry: TokenizerConfig) -> None:
    taken = [tokenizer.label for tokenizer in config().tokenizers]
    names = (f"{entry.label} {number}" for number in range(2, len(taken) + 3))
    if entry.label in taken:
        entry = entry.replace(name=next(name for name in names if name not in taken))
    set_config(config().replace(tokenizers=[*config().tokenizers, entry]))


def open_review(name: str | None) -> None:
    if name:
        set_config(in_workspace(Review(name).config))
    view().review = name


def is_as_reviewed(review: Review) -> bool:
    return in_workspace(review.config) == in_workspace(config())


def go_to_page(name: str) -> None:
    """At the start of the next run, so a callback can ask for it."""
    st.session_state["next page"] = name


def inspect(
    records: Sequence[int],
    listed_as: str,
    pin: tuple[int, int] | None = None,
    at: int = 0,
    seek: tuple[str, str, tuple[str, ...]] | None = None,
) -> None:
    """Open Inspect on one of some records, to step through them."""
    if records:
        view().listed, view().listed_as = tuple(records), listed_as
        view().seek = seek
        view().go_to(records[at], pin)
        go_to_page("inspect")


def attempt(action: Callable[..., Any], *arguments: Any, where: str = "page") -> None:
    """Run a callback. If it fails, nothing changes, and the error is kept to be shown at
    `where`."""
    st.session_state.pop("refusal", None)
    try:
        action(*arguments)
    except WorkbenchError as error:
        st.session_state["refusal"] = where, error.message, None
    except OSError as error:
        st.session_state["refusal"] = where, f"That failed: {error}.", None


def refusal(where: str) -> str | None:
    """The last error for that place. It stays for a few seconds, so that reruns do not hide it."""
    place, text, shown_at = st.session_state.get("refusal", (None, None, None))
    if place != where or (shown_at and time.monotonic() - shown_at > _REFUSAL_SECONDS):
        return None
    st.session_state["refusal"] = place, text, shown_at or time.monotonic()
    return cast(str, text)


def in_workspace(chosen: Config) -> Config:
    return chosen.with_paths(lambda path: relative_if_inside(path, Path.cwd()))


def listed(pattern: str) -> list[Path]:
    """Without names that are not UTF-8, which can't be sent to a browser."""
    return sorted(path for path in Path().glob(pattern) if as_text(str(path)) == str(path))
