"""One document in three forms: a self-contained HTML page, Markdown, and a terminal's text.

Everything that is put in is text, and stays text in each form.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from workbench.render.escaping import code, plain, printable
from workbench.render.token_view import Pane

TableRows = Sequence[dict[str, Any]]
_STYLE = """
body { max-width: 1000px; margin: 2em auto; padding: 0 1em; color: #1f2733; background: #fff;
  font: 15px/1.5 system-ui, sans-serif; }
h2 { margin: 1.8em 0 .5em; font-size: 1.2em; break-after: avoid; }
p, li, td { white-space: pre-wrap; overflow-wrap: anywhere; }
table { width: 100%; margin: 1em 0; border-collapse: collapse;
  font-size: 13.5px; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 10px 4px 0; border-bottom: 1px solid #dde2e8;
  text-align: left; vertical-align: top; }
td:not(:last-child, .long) { overflow-wrap: break-word; }
tr, svg { break-inside: avoid; }
svg { display: block; max-width: 100%; height: auto; margin: 1em 0; }
.fail { color: #b91c1c; font-weight: 600; } .warn { color: #92600a; }
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


class Document(ABC):
    def __init__(self, title: str) -> None:
        self.title = title
        self.parts: list[Any] = []

    @abstractmethod
    def heading(self, text: str) -> None: ...

    @abstractmethod
    def paragraph(self, text: str) -> None: ...

    @abstractmethod
    def points(self, texts: Sequence[str]) -> None: ...

    @abstractmethod
    def table(self, rows: TableRows) -> None: ...

    def chart(self, draw: Callable[[], Any], instead: TableRows = ()) -> None:
        """`instead` is a table for the forms that can't show a chart."""
        self.table(instead)

    def tokens(self, text: str, panes: Sequence[Pane], **settings: Any) -> None:
        self.table([{"tokenizer": pane.name, "tokens": _pieces(pane)} for pane in panes])


class Html(Document):
    _has_tokens = False

    def heading(self, text: str) -> None:
        self.parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self.parts.append(f'<p dir="auto">{escape(text)}</p>')

    def points(self, texts: Sequence[str]) -> None:
        self.parts.append(f"<ul>{''.join(f'<li>{escape(text)}</li>' for text in texts)}</ul>")

    def table(self, rows: TableRows) -> None:
        def cell(text: str) -> str:
            level = {"✕": ' class="fail"', "△": ' class="warn"'}.get(text[:1], "")
            if not level and len(text) > 40:
                level = ' class="long"'
            return f"<td{level}>{escape(text)}</td>"

        if rows:
            head = "".join(f"<th>{escape(name)}</th>" for name in rows[0])
            body = "".join(f"<tr>{''.join(map(cell, _cells(row)))}</tr>" for row in rows)
            self.parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")

    def chart(self, draw: Callable[[], Any], instead: TableRows = ()) -> None:
        import vl_convert

        specification = draw().properties(width=620).configure_view(stroke=None).to_dict()
        self.parts.append(vl_convert.vegalite_to_svg(specification, allowed_base_urls=[]))

    def tokens(self, text: str, panes: Sequence[Pane], **settings: Any) -> None:
        from workbench.render.token_view import view_element

        self.parts.append(view_element(text, panes, isPrinted=True, **settings))
        self._has_tokens = True

    def __str__(self) -> str:
        from workbench.render.token_view import view_script

        script = f"<script>{view_script()}</script>" if self._has_tokens else ""
        return (
            f'<!doctype html><html lang="en"><meta charset="utf-8">'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
            '<meta name="viewport" '
            f'content="width=device-width"><title>{escape(self.title)}</title>'
            f"<style>{_STYLE}</style><body><h1>{escape(self.title)}</h1>\n"
            + "\n".join(self.parts)
            + f"{script}</body></html>\n"
        )


class Markdown(Document):
    def heading(self, text: str) -> None:
        self.parts.append(f"## {plain(printable(text))}")

    def paragraph(self, text: str) -> None:
        self.parts.append(plain(text))

    def points(self, texts: Sequence[str]) -> None:
        self.parts.append("\n".join(f"- {plain(printable(text))}" for text in texts))

    def table(self, rows: TableRows) -> None:
        if rows:
            head, *body = (
                " | ".join(plain(printable(cell)) for cell in row)
                for row in [rows[0], *map(_cells, rows)]
            )
            self.parts.append(
                "\n".join(
                    f"| {line} |" for line in [head, " | ".join(["---"] * len(rows[0])), *body]
                )
            )

    def tokens(self, text: str, panes: Sequence[Pane], **settings: Any) -> None:
        self.parts.append(
            "\n".join(f"- {plain(printable(p.name))}: {code(_pieces(p))}" for p in panes)
        )

    def __str__(self) -> str:
        return "\n\n".join([f"# {plain(printable(self.title))}", *self.parts]) + "\n"


class Terminal(Document):
    """Its parts are for rich to print."""

    def heading(self, text: str) -> None:
        self._add(f"\n{printable(text)}", "bold")

    def paragraph(self, text: str) -> None:
        self._add(printable(text), "dim")

    def points(self, texts: Sequence[str]) -> None:
        self._add("\n".join(map(printable, texts)), "")

    def _add(self, text: str, style: str) -> None:
        from rich.text import Text

        self.parts.append(Text(text, style))

    def table(self, rows: TableRows) -> None:
        from rich.box import SIMPLE_HEAD
        from rich.table import Column, Table
        from rich.text import Text

        if rows:
            columns = (Column(Text(printable(name)), overflow="fold") for name in rows[0])
            self.parts.append(table := Table(*columns, box=SIMPLE_HEAD, pad_edge=False))
            for row in rows:
                table.add_row(
                    *(
                        Text(printable(c), {"✕": "red", "△": "yellow"}.get(c[:1], ""))
                        for c in _cells(row)
                    )
                )


def _cells(row: dict[str, Any]) -> list[str]:
    return [f"{value:,}" if type(value) is int else str(value) for value in row.values()]


def _pieces(pane: Pane) -> str:
    if pane.encoding is None:
        return pane.error or ""
    shown = "│".join(pane.encoding.pieces[:200])
    return f"{shown} …" if len(pane.encoding) > 200 else shown
