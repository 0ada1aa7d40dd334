"""An HTML diff of two texts."""

import os
import re
from difflib import SequenceMatcher
from html import escape

from workbench.render.escaping import printable

_MOST_CHARACTERS = 6000  # matching is quadratic
_STYLES = {"del": "background:#f02b3a33", "ins": "background:#10a37f33"}


def difference_html(source: str, decoded: str) -> str:
    """From a little before the first difference."""
    start = max(0, len(os.path.commonprefix([source, decoded])) - 500)  # noqa: RUF071
    is_cut = len(source) > start + _MOST_CHARACTERS
    old, new = (
        re.findall(r"(?s)\w+|.", text[start : start + _MOST_CHARACTERS])
        for text in (source, decoded)
    )
    changes = SequenceMatcher(None, old, new, autojunk=len(old) > 1500).get_opcodes()
    parts = ["… "] if start else []
    if is_cut and len(changes) > 1:
        changes.pop()  # the last change may only come from cutting the texts short
    for change, old_start, old_end, new_start, new_end in changes:
        removed, added = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        if change == "equal":
            parts.append(escape(removed))
        else:
            parts += [_marked("del", removed), _marked("ins", added)]
    text = "".join(parts) + (" …" if is_cut else "")
    return (
        '<p dir="auto" '
        f'style="white-space:pre-wrap;overflow-wrap:anywhere;line-height:1.8">{text}</p>'
    )


def _marked(tag: str, text: str) -> str:
    shown = escape(printable(text).replace(" ", "·"))
    return f'<{tag} style="{_STYLES[tag]}">{shown}</{tag}>' if text else ""
