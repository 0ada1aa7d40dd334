"""The first token at which two tokenizers part."""

from itertools import zip_longest
from typing import Any

from workbench.backends import Frame, Tokenizer
from workbench.data import Batch

_FIRST_LOOK = 1 << 14  # characters


def first_difference(
    one: Tokenizer, other: Tokenizer, batch: Batch, frames: list[Frame]
) -> dict[str, Any] | None:
    for row, number in enumerate(batch.numbers.tolist()):
        for texts, frame in zip(batch.texts.values(), frames, strict=True):
            if found := _in_a_long_text(one, other, texts[row].as_py(), frame):
                return {"record": number, **found}
    return None


def _in_a_long_text(one: Tokenizer, other: Tokenizer, text: str, frame: Frame) -> Any:
    """Spans take a hundred bytes a token, so it looks at ever longer starts of the text."""
    size = _FIRST_LOOK
    while size < len(text):
        found = _in_text(one, other, text[:size], frame)
        if found and found["span"][1] < size // 2:  # too far from the cut to come from it
            return found
        size *= 8
    return _in_text(one, other, text, frame)


def _in_text(one: Tokenizer, other: Tokenizer, text: str, frame: Frame) -> Any:
    both = [tokenizer.encode(text, frame=frame) for tokenizer in (one, other)]
    mine, theirs = (own.pieces if own.ids is None else own.ids.tolist() for own in both)
    if mine == theirs:
        return None
    token = next(n for n, (a, b) in enumerate(zip_longest(mine, theirs)) if a != b)
    longer = max(both, key=len)
    return {"token": token, "span": [int(longer.starts[token]), int(longer.ends[token])]}
