"""Users' text in Markdown, where it must stay text."""

import re

from workbench.render.visible import printable


def code(text: str) -> str:
    """A code span, fenced by more backticks than the text has in a row."""
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 or text != text.strip() or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def plain(text: str) -> str:
    """Each ASCII mark as a character reference, which no dialect reads as markup or as a link."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]|^ ", lambda mark: f"&#{ord(mark[0])};", text, flags=re.M)
    return re.sub(r"\r\n?|\n", "  \n", escaped)
