"""The token view in a page of its own: a notebook's output or a report."""

import base64
import json
from collections.abc import Sequence
from html import escape
from typing import Any
from uuid import uuid4

from workbench.render.payload import Pane, pack, script, stylesheet
from workbench.render.visible import printable
from workbench.tokens import Encoding

_PLAIN_TOKENS = 2000
_BOX = "border:1px solid #8886;border-radius:3px;margin:1px;padding:0 2px;white-space:pre"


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


def notebook_html(encoding: Encoding) -> str:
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
