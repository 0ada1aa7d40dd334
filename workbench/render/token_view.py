"""The token view's data and HTML, for the app, notebooks and reports.

The data is a JSON header, followed by each pane's tokens as packed numbers.
"""

import base64
import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import orjson

from workbench.render.escaping import printable
from workbench.tokens import Kind, TokenSpans
from workbench.tokens.encoding import IGNORED, disagreements

_VIEW = Path(__file__).with_name("view")
# They share one scope, in this order, so the view needs no build step and no imports.
_SCRIPTS = ("text", "pane", "scroller", "flow", "aligned", "details", "toolbar", "view")
_CONTROLS = {0: "NULL", 9: "TAB", 10: "LINE FEED", 13: "CARRIAGE RETURN", 27: "ESCAPE"}
PALETTE = ("#3b82f6", "#e8890c", "#10a37f", "#a855f7", "#e2508f", "#0ea5b7", "#8a9a1b", "#8b7a6b")
_PLAIN_TOKENS = 2000
_BOX = "border:1px solid #8886;border-radius:3px;margin:1px;padding:0 2px;white-space:pre"


class ChatSpans(NamedTuple):
    """Where the parts of a rendered conversation are."""

    turns: list[dict[str, int | str]]  # each message's number, role, start and end, in bytes
    loss: list[int]  # the start and end of each span that carries loss, in bytes
    answers: list[tuple[int, int]]  # the same spans, in tokens


@dataclass
class Pane:
    """One tokenizer's part of the view."""

    name: str
    encoding: TokenSpans | None = None
    error: str | None = None
    notices: list[str] = field(default_factory=list)
    chat: ChatSpans | None = None

    def columns(self) -> dict[str, list[Any]]:
        """Those of its tokens. A conversation's also have their labels."""
        assert self.encoding is not None
        columns = self.encoding.columns()
        if self.chat:
            columns["label"] = [IGNORED] * len(self.encoding)
            for start, end in self.chat.answers:
                columns["label"][start:end] = columns["id"][start:end]
        return columns


@cache
def script() -> str:
    return "\n".join((_VIEW / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)


@cache
def stylesheet() -> str:
    return (_VIEW / "view.css").read_text(encoding="utf-8")


def character_name(character: str) -> str:
    kind = "control" if unicodedata.category(character) == "Cc" else "no name"
    return _CONTROLS.get(ord(character)) or unicodedata.name(character, f"({kind})")


def pack(text: str, panes: Sequence[Pane], **settings: Any) -> bytes:
    arrays: list[bytes] = []

    def packed(numbers: Any) -> list[int]:
        """Store the numbers as narrowly as they allow, and give their width and count."""
        width = np.min_scalar_type(int(numbers.max(initial=0))).itemsize
        arrays.append(numbers.astype(f"<u{width}").tobytes())
        return [width, len(numbers)]

    described = []
    for position, pane in enumerate(panes):
        about: dict[str, Any] = {
            "name": pane.name,
            "colour": colour_of(position),
            "error": pane.error,
            "notices": pane.notices,
        }
        if pane.chat:
            about |= pane.chat._asdict()
        if (encoding := pane.encoding) is not None:
            about |= _tokens(encoding, packed, text)
        described.append(about)
    encodings = [pane.encoding for pane in panes if pane.encoding is not None]
    aligned = [encoding for encoding in encodings if encoding.text == text]
    disputed = disagreements(aligned) if aligned else np.empty((0, 2), int)
    characters = set(text).union(*(e.text for e in encodings if e.text != text))
    header = orjson.dumps(
        {
            "text": text,
            "panes": described,
            "disagreements": packed(disputed.ravel()),
            "kinds": [str(kind) for kind in Kind],
            "names": {character: character_name(character) for character in sorted(characters)},
            **settings,
        }
    )
    return b"".join([len(header).to_bytes(4, "little"), header, *arrays])


def _tokens(encoding: TokenSpans, packed: Any, text: str) -> dict[str, Any]:
    # An id and a kind belong to the piece, so each is sent once.
    ids, kinds = np.zeros((2, len(encoding.distinct_pieces)), np.int64)
    kinds[encoding.piece_index] = encoding.kinds
    if encoding.ids is not None:
        ids[encoding.piece_index] = encoding.ids
    return {
        "text": None if encoding.text == text else encoding.text,
        "pieces": encoding.distinct_pieces,
        "hasIds": encoding.ids is not None,
        "dropsPunctuation": encoding.drops_punctuation,
        "arrays": {
            "steps": packed(np.diff(encoding.starts, prepend=0)),
            "lengths": packed(encoding.ends - encoding.starts),
            "pieceIndex": packed(encoding.piece_index),
            "ids": packed(ids),
            "kinds": packed(kinds),
            "lost": packed(encoding.lost.ravel()),
        },
    }


def colour_of(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def view_element(text: str, panes: Sequence[Pane], element_id: str = "", **settings: Any) -> str:
    """Plain boxes, for where scripts don't run. `view_script` puts the full view in their place."""
    data = base64.b64encode(pack(text, panes, **settings)).decode()
    plain = "".join(f"<p><b>{escape(pane.name)}</b><br>{_boxes(pane)}</p>" for pane in panes)
    return f'<div id="{element_id}" data-tokens="{data}">{plain}</div>'


def view_script(selector: str = "[data-tokens]") -> str:
    return f"""{{
{script()}
for (const host of document.querySelectorAll({json.dumps(selector)})) {{
  mountAlone(host, {json.dumps(stylesheet())});
}}
}}"""


def notebook_html(encoding: TokenSpans) -> str:
    name = f"tokens-{uuid4().hex}"
    element = view_element(encoding.text, [Pane(encoding.tokenizer, encoding)], name)
    return f"{element}<script>{view_script(f'#{name}')}</script>"


def _boxes(pane: Pane) -> str:
    if pane.encoding is None:
        return escape(pane.error or "")
    tokens = zip(
        *(column[:_PLAIN_TOKENS] for column in pane.encoding.columns().values()), strict=True
    )
    boxes = (
        f'<code style="{_BOX}" title="id {token_id}, {kind}, bytes {start} to {end}">'
        f"{escape(printable(piece))}</code>"
        for token_id, piece, start, end, kind in tokens
    )
    return " ".join(boxes) + (" …" if len(pane.encoding) > _PLAIN_TOKENS else "")
