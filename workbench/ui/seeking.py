"""Which bytes of a record a finding is about, so that Inspect opens on them."""

from collections.abc import Sequence

import numpy as np

from workbench.render.payload import Pane
from workbench.tokens import Kind
from workbench.tokens.alignment import disagreements


def span_of(
    panes: Sequence[Pane], name: str, check: str, causes: Sequence[str] = ()
) -> tuple[int, int] | None:
    encoding = next((pane.encoding for pane in panes if pane.name == name), None)
    if encoding is None:
        return None
    tokens, content = np.stack([encoding.starts, encoding.ends], axis=1), encoding.text.encode()
    unknown = tokens[encoding.kinds == Kind.UNKNOWN]
    spelled = [
        (at, at + len(cause.encode()))
        for cause in causes
        if (at := content.find(cause.encode())) >= 0
    ]
    if check == "disagreement":
        spans = disagreements(
            [
                p.encoding
                for p in panes
                if p.encoding is not None and p.encoding.text == encoding.text
            ]
        ).tolist()
        spans.sort(key=lambda span: span[0] - span[1])
    elif check in ("special_strings", "control_ids"):
        spans = sorted(spelled)
    else:
        lost = encoding.lost.tolist()
        # Where punctuation is dropped by choice, the loss that matters is the other.
        lost.sort(key=lambda span: not any(span[0] <= start < span[1] for start, _ in spelled))
        spans = unknown.tolist() if check == "unknown_tokens" else [*lost, *unknown.tolist()]
    return (int(spans[0][0]), int(spans[0][1])) if spans else None
