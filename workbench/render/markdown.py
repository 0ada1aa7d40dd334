"""Users' text in Markdown, where it must stay text."""

import re

from workbench.render.visible import printable

_MARKUP = re.compile(r"(?m)[#$&*<>@\[-`|~]|:(?=\S)|^[ \t+=-]|(?<=\d)[.)](?=\s|$)|(?<=-)-")
_FOUND_LATER = re.compile(
    r"(?i)(?<=&#64;)|(?<=&#58;)(?=//|[\w+&#;-]+&#58;)|(?<=\bwww)(?=\.)|(?<=&#35;)(?=\d)"
    r"|(?<=&#58;)(?=streamlit:)"
)
_MADE_A_SYMBOL = re.compile(r"(?<!\S)(?=(?:<->|->|<-|--|[<>~]=)(?!\S))")  # by Streamlit


def code(text: str) -> str:
    """A code span, fenced by more backticks than the text has in a row."""
    text = printable(text).replace(":material/", ":\u2060material/")  # or Streamlit rewrites it
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if len(fence) > 1 or text != text.strip() or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def plain(text: str) -> str:
    """Each mark that could be markup as a character reference, which is never read as any."""
    escaped = _MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", _MADE_A_SYMBOL.sub("\u2060", text))
    # Links, mentions and emoji are found after references are resolved: part them unseen.
    return re.sub(r"\r\n?|\n", "  \n", _FOUND_LATER.sub("\u2060", escaped))
