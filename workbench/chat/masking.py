"""From the bytes of answers to the tokens that carry loss."""

from typing import Any

import numpy as np

from workbench.tokens import Ints


def token_ranges(
    spans: Any, starts: Any, ends: Any, content: bytes | memoryview
) -> tuple[Ints, dict[int, str]]:
    """The first token and the end of each span, and why some can't be placed exactly.

    An answer's first token may also hold the template's space before it.
    """
    start, end = np.asarray(spans, starts.dtype).reshape(-1, 2).T
    first, last = ends.searchsorted(start, "right"), starts.searchsorted(end)
    is_closed = first < last
    is_closed[is_closed] = ends[last[is_closed] - 1] == end[is_closed]
    unclosed = np.flatnonzero(~is_closed).tolist()
    faults = dict.fromkeys(unclosed, "The token that ends an assistant's turn is not read as one.")
    closed = np.flatnonzero(is_closed)
    for number in closed[starts[first[closed]] < start[closed]].tolist():
        if before := bytes(content[starts[first[number]] : start[number]]).strip():
            faults[number] = (
                "The loss can't be placed exactly: one token holds both the template's "
                f'"{before.decode(errors="backslashreplace")}" and the start of the answer. '
                "Put a space or a line end between them in the template."
            )
    return np.stack([first, last], axis=1), faults
