"""Showing users' text safely: in a terminal, in Markdown and in a spreadsheet."""

import csv
import re
from typing import TYPE_CHECKING, Any

import regex

_UNSEEN = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}\p{Cs}\p{Bidi_Control}\u200b\u2060\ufeff\xad]")
_SHORT = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}
_MARKUP = re.compile(r"(?m)[#$&*<>@\[-`|~]|:(?=\S)|^[ \t+=-]|(?<=\d)[.)](?=\s|$)|(?<=-)-")
_FOUND_LATER = re.compile(
    r"(?i)(?<=&#64;)|(?<=&#58;)(?=//|[\w+&#;-]+&#58;)|(?<=\bwww)(?=\.)|(?<=&#35;)(?=\d)"
    r"|(?<=&#58;)(?=streamlit:)"
)
_MADE_A_SYMBOL = re.compile(r"(?<!\S)(?=(?:<->|->|<-|--|[<>~]=)(?!\S))")  # by Streamlit
if TYPE_CHECKING:
    import pandas as pd
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n", "'", "＝", "＋", "－", "＠")


def printable(text: str) -> str:
    return _UNSEEN.sub(lambda found: _SHORT.get(found[0]) or ascii(found[0])[1:-1], text)


def named(text: str) -> str:
    """A character or word in a form that a sentence can show, such as U+200B."""
    if len(text) == 1 and not regex.match(r"[\p{L}\p{N}\p{P}\p{S}]", text):
        return f"U+{ord(text):04X}"
    if len(text) == 1 and regex.match(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]", text):
        # A right-to-left letter would reverse the numbers after it.
        return f"{text} U+{ord(text):04X}"
    return printable(text)


def code(text: str) -> str:
    """A code span, fenced by more backticks than the text has in a row."""
    text = printable(text).replace(":material/", ":\u2060material/")  # or Streamlit rewrites it
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 or text != text.strip() or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def plain(text: str) -> str:
    """Escape Markdown. Anything that could be markup becomes a character reference."""
    escaped = _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", _MADE_A_SYMBOL.sub("\u2060", text))
    # Renderers find links, mentions and emoji after resolving references, so break those with an
    # invisible character.
    return re.sub(r"\r\n?|\n", "  \n", _FOUND_LATER.sub("\u2060", escaped))


def as_csv(frame: "pd.DataFrame") -> bytes:
    """CSV in which text that starts like a formula gets an apostrophe. The BOM is for Excel."""
    guarded = frame.astype(object).map(_as_text).rename(columns=_as_text)
    return guarded.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def _as_text(cell: Any) -> Any:
    is_risky = isinstance(cell, str) and cell.lstrip(" ").startswith(_STARTS_A_FORMULA)
    return f"'{cell}" if is_risky else cell
