"""Tokens in a terminal: coloured, and parted by bars so that colour is never needed."""

from collections.abc import Sequence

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


def token_line(encoding: Encoding, colour: str, answers: Sequence[tuple[int, int]] = ()) -> Text:
    """Each token's own bytes. Lost text is in ⟦ ⟧, and what carries loss in « »."""
    source, line = encoding.text.encode(), Text()
    lost = encoding.lost.tolist()[::-1]

    def add_lost(before: int) -> None:
        while lost and lost[-1][0] < before:
            line.append(f"⟦{_visible(source[slice(*lost.pop())])}⟧", "strike red")

    spans = zip(encoding.starts.tolist(), encoding.ends.tolist(), strict=True)
    edges = {first: "«" for first, _ in answers} | {end: "»" for _, end in answers}
    tokens = zip(spans, encoding.kinds, encoding.pieces, strict=True)
    for position, ((start, end), kind, piece) in enumerate(tokens):
        add_lost(start)
        shown = _visible(source[start:end]) or printable(piece)
        line.append(edges.get(position, "│"), "bold" if position in edges else "dim")
        line.append(
            f"?{shown}" if kind == Kind.UNKNOWN else shown, f"{colour} {_STYLES.get(kind, '')}"
        )
    line.append(edges.get(len(encoding), "│") if len(encoding) else "", "dim")
    add_lost(len(source))
    return line


def _visible(content: bytes) -> str:
    text = content.decode(errors="surrogateescape").translate(_MARKS)
    partial = regex.compile(r"[\udc80-\udcff]+")
    return printable(
        partial.sub(lambda m: f"‹{m[0].encode(errors='surrogateescape').hex(' ')}›", text)
    )
