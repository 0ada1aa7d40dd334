"""What people add to a review. An entry is written once; a later entry amends it."""

import hashlib
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from uuid import uuid4

import numpy as np
from pydantic import AwareDatetime, ConfigDict, Field, StringConstraints

from workbench.config.base import Options
from workbench.render.token_view import ChatSpans, Pane
from workbench.tokens import Kind, TokenSpans

FORMAT_VERSION = 1
MAX_EXAMPLE_CHARACTERS = 20_000
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]
Offset = Annotated[int, Field(ge=0, lt=1 << 31)]
Number = Annotated[int, Field(ge=0, lt=1 << 53)]


class Entry(Options):
    model_config = ConfigDict(extra="ignore")  # a later release may add to it

    version: Literal[1] = 1
    id: str = Field(default_factory=lambda: uuid4().hex[:12], pattern=r"^[0-9a-f]{12}$")
    author: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    time: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def signature(self) -> str:
        return f"{self.author}, {self.time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


class Note(Entry):
    text: Words
    record: Number | None = None
    field: str | None = None
    span: tuple[Offset, Offset] | None = None
    excerpt: str = ""
    """The text at the span, so that the note reads without the data."""
    text_digest: str | None = None
    """A hash of the record's text when the note was written."""
    tokenizer: str | None = None


class Resolution(Entry):
    note: str
    is_resolved: bool = True


class StoredTokens(Options):
    """An Encoding as it is stored. A vocabulary that is fitted at export gives no ids yet."""

    text: str
    ids: list[Offset] | None
    pieces: list[str]
    starts: list[Offset]
    ends: list[Offset]
    kinds: list[Kind]
    lost: list[tuple[Offset, Offset]]
    drops_punctuation: bool = False
    turns: list[dict[str, int | str]] = []  # noqa: RUF012 (pydantic copies it)
    loss: list[Offset] = []  # noqa: RUF012

    @classmethod
    def of(cls, pane: Pane) -> "StoredTokens":
        encoding = pane.encoding
        assert encoding is not None
        arrays = {
            name: getattr(encoding, name) for name in ("ids", "starts", "ends", "kinds", "lost")
        }
        return cls.model_validate(
            {name: None if array is None else array.tolist() for name, array in arrays.items()}
            | {name: getattr(encoding, name) for name in ("text", "pieces", "drops_punctuation")}
            | ({"turns": pane.chat.turns, "loss": pane.chat.loss} if pane.chat else {})
        )

    def model_post_init(self, _: Any) -> None:
        columns = self.ids or self.pieces, self.pieces, self.starts, self.ends, self.kinds
        spans = [*zip(self.starts, self.ends, strict=True), *self.lost]
        size = len(self.text.encode())
        is_inside = all(start <= end <= size for start, end in spans)
        if len(set(map(len, columns))) > 1 or not is_inside or self.starts != sorted(self.starts):
            raise ValueError("its tokens do not fit its text")

    def pane(self, name: str) -> Pane:
        starts, ends, lost = (
            np.array(numbers, np.int64) for numbers in (self.starts, self.ends, self.lost)
        )
        ids = None if self.ids is None else np.array(self.ids, np.int64)
        kinds, index = np.array(self.kinds, np.uint8), np.arange(len(starts))
        encoding = TokenSpans(
            name,
            self.text,
            ids,
            starts,
            ends,
            kinds,
            self.pieces,
            index,
            lost.reshape(-1, 2),
            self.drops_punctuation,
        )
        return Pane(
            name, encoding, chat=ChatSpans(self.turns, self.loss, []) if self.turns else None
        )


class Example(Entry):
    text: str = Field(max_length=MAX_EXAMPLE_CHARACTERS)
    about: str = ""
    record: Number | None = None
    field: str | None = None
    frame: tuple[str, str] = ("", "")
    conversation: tuple[list[dict[str, Any]], Any] | None = None
    tokens: dict[str, StoredTokens] = Field(min_length=1)

    @property
    def title(self) -> str:
        place = "Typed text" if self.record is None else f"Record {self.record:,}"
        return f"{place}: {self.about}" if self.about else place

    @property
    def panes(self) -> list[Pane]:
        return [tokens.pane(name) for name, tokens in self.tokens.items()]


class Verdict(Entry):
    tokenizer: str
    verdict: Literal["accept", "reject", "unsure"]
    reason: Words


class Decision(Entry):
    choice: str
    reasons: Words
    rejected: str = ""
    """Why the others were not chosen."""
    missing: str = ""
    """What evidence is missing."""
    replaces: tuple[str, ...] = ()
    """The earlier decisions that this one replaces. Two that do not replace each other conflict."""


KINDS: dict[str, type[Entry]] = {
    kind.__name__.lower(): kind for kind in (Note, Resolution, Example, Verdict, Decision)
}


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
