"""Tokens in a terminal. Bars separate them, so colour is never needed."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import regex
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from workbench.progress import count_of
from workbench.render.escaping import printable
from workbench.render.token_view import Pane, colour_of
from workbench.tokens import Kind, TokenSpans

_MARKS = str.maketrans({" ": "·", "\t": "→", "\n": "↵", "\r": "␍", "\xa0": "°"})
_STYLES = {
    Kind.PUNCTUATION: "bold",
    Kind.WHITESPACE: "dim",
    Kind.BYTES: "italic",
    Kind.SPECIAL: "bold reverse",
    Kind.UNKNOWN: "bold underline red",
}


def token_line(encoding: TokenSpans, colour: str, answers: Sequence[tuple[int, int]] = ()) -> Text:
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


def drawn_panes(
    title: str, panes: list[Pane], with_ids: bool, word: Callable[[str], str]
) -> Iterator[Any]:

    if title:
        yield Rule(Text(printable(title)), align="left", style="dim")
    for position, pane in enumerate(panes):
        assert pane.encoding is not None
        count = f"  {count_of(len(pane.encoding), 'token')}"
        yield Text.assemble(
            (printable(pane.name), "bold"), ("  ".join([count, *map(word, pane.notices)]), "dim")
        )
        yield token_line(pane.encoding, colour_of(position), pane.chat.answers if pane.chat else ())
        if with_ids:
            columns = pane.columns()
            table = Table(*columns, box=None)
            for row in zip(*columns.values(), strict=True):
                table.add_row(*("" if cell is None else printable(str(cell)) for cell in row))
            yield table
