"""A rendered conversation, and what one can spare the next that has the same roles."""

from dataclasses import dataclass
from itertools import accumulate, chain
from typing import NamedTuple

from workbench.tokens.spans import Span


@dataclass
class Rendered:
    """Its spans count characters of the text."""

    text: str
    contents: dict[int, Span]  # by message, where it stands as it was written
    answers: list[Span]  # each turn that carries loss, to the end of its closing token
    literal: tuple[int, ...]  # where a message spells a special token
    left_out: int  # messages, reasoning and tool calls that the template does not render
    quoted_twice: int  # tool calls whose arguments, JSON already, it encodes as JSON again


class Skeleton(NamedTuple):
    """What the template wrote around the messages. Where it writes the same around other messages,
    their spans follow from their lengths, and no second rendering is needed."""

    between: list[str]
    closings: list[tuple[int, int]]  # each answer's message, and how far past its end the loss goes

    @classmethod
    def of(cls, rendered: Rendered, said: list[str]) -> "Skeleton | None":
        """None unless each message stands once, in order, and as it was written."""
        text, spans = rendered.text, list(rendered.contents.values())
        is_in_order = list(rendered.contents) == list(range(len(said)))
        if not is_in_order or [text[start:end] for start, end in spans] != said:
            return None
        edges, starts = [0, *chain(*spans), len(text)], [start for start, _ in spans]
        answers = [(starts.index(start), end) for start, end in rendered.answers]
        between = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        return cls(between, [(number, end - spans[number][1]) for number, end in answers])

    def fitted(self, said: list[str], text: str) -> Rendered | None:
        parts = [""] * (2 * len(said) + 1)
        parts[::2], parts[1::2] = self.between, said
        if "".join(parts) != text or not all(said) or any(map(str.isspace, said)):
            return None
        edges = list(accumulate(map(len, parts)))
        spans = list(zip(edges[::2], edges[1::2], strict=False))
        answers = [(spans[number][0], spans[number][1] + more) for number, more in self.closings]
        return Rendered(text, dict(enumerate(spans)), answers, (), 0, 0)
