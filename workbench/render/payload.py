"""What the token view is given: a JSON header, then each pane's tokens as packed numbers."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from workbench.render.colours import colour_of
from workbench.tokens import Encoding, Kind
from workbench.tokens.alignment import disagreements

_VIEW = Path(__file__).with_name("view")
# They share one scope, in this order, so the view needs no build step and no imports.
_SCRIPTS = ("text", "pane", "scroller", "flow", "score", "details", "toolbar", "view")
_CONTROLS = {0: "NULL", 9: "TAB", 10: "LINE FEED", 13: "CARRIAGE RETURN", 27: "ESCAPE"}


@dataclass
class Pane:
    name: str
    encoding: Encoding | None = None
    error: str | None = None
    notices: list[str] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)  # of a conversation: its turns and loss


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
        }
        about |= {"notices": pane.notices, **pane.extras}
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


def _tokens(encoding: Encoding, packed: Any, text: str) -> dict[str, Any]:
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
