"""Tokens in a terminal: coloured, and parted by bars so that colour is never needed."""

import regex
from rich.text import Text

from workbench.render.visible import printable
from workbench.tokens import Encoding, Kind

_MARKS = str.maketrans({" ": "·", "\t": "→", "\n": "↵", "\r": "␍", "\xa0": "°"})
_STYLES = {
    Kind.PUNCTUATION: "bold",
    Kind.WHITESPACE: "dim",
    Kind.BYTES: "italic",
    Kind.SPECIAL: "bold reverse",
    Kind.UNKNOWN: "bold underline red",
}


def token_line(encoding: Encoding, colour: str) -> Text:
    """Each token's own bytes, with lost text in ⟦ ⟧ where it stood."""
    source, line = encoding.text.encode(), Text()
    lost = encoding.lost.tolist()[::-1]

    def add_lost(before: int) -> None:
        while lost and lost[-1][0] < before:
            line.append(f"⟦{_visible(source[slice(*lost.pop())])}⟧", "strike red")

    spans = zip(encoding.starts.tolist(), encoding.ends.tolist(), strict=True)
    for (start, end), kind, piece in zip(spans, encoding.kinds, encoding.pieces, strict=True):
        add_lost(start)
        shown = _visible(source[start:end]) or printable(piece)
        line.append("│", "dim")
        line.append(
            f"?{shown}" if kind == Kind.UNKNOWN else shown, f"{colour} {_STYLES.get(kind, '')}"
        )
    line.append("│" if len(encoding) else "", "dim")
    add_lost(len(source))
    return line


def _visible(content: bytes) -> str:
    text = content.decode(errors="surrogateescape").translate(_MARKS)
    partial = regex.compile(r"[\udc80-\udcff]+")
    return printable(
        partial.sub(lambda m: f"‹{m[0].encode(errors='surrogateescape').hex(' ')}›", text)
    )
