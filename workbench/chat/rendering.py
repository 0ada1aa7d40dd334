"""Render a conversation, and find each message and each span that carries loss in the result.

Nothing is guessed. It is rendered a second time with marks around each message, which must give the
same text once the marks are removed. Failing that, each prefix of the conversation is rendered, and
must be a prefix of the whole. The result is reused for later conversations with the same roles, if
the template writes the same text around their messages.
"""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import accumulate, chain, count
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.data.conversations import Conversation, carries_loss, parsed
from workbench.data.fields import Row, as_json
from workbench.errors import TemplateTimeoutError, WorkbenchError
from workbench.tokens.spans import Span

if TYPE_CHECKING:
    from workbench.chat.template import Template
_OPEN, _CLOSE, _BREAK = "\ufdd0", "\ufdd1", "\ufdd2"  # noncharacters, which are for such use
_ROLE, _CONTENT = itemgetter("role"), itemgetter("content")
_MARKED = re.compile(rf"{_OPEN}(\d*){_CLOSE}")


def functions_of(message: Row) -> Iterator[Row]:
    for call in message.get("tool_calls") or ():
        function = call.get("function", call) if isinstance(call, dict) else None
        yield function if isinstance(function, dict) else {}


def quoted_arguments(messages: list[Row]) -> list[str]:
    """Each JSON-text `arguments` as it would look if a template encoded it as JSON a second
    time."""
    given = (f.get("arguments") for message in messages for f in functions_of(message))
    return [
        json.dumps(text, ensure_ascii=False)
        for text in given
        if isinstance(text, str) and isinstance(parsed(text), dict)
    ]


def with_parsed_arguments(message: Row) -> Row:
    message = deepcopy(message)
    for function in functions_of(message):
        if isinstance(arguments := parsed(function.get("arguments")), dict):
            function["arguments"] = arguments
    return message


@dataclass
class Rendered:
    """A rendered conversation. Its spans count characters of the text."""

    text: str
    contents: dict[int, Span]  # by message, for those that are rendered unchanged
    answers: list[Span]  # each turn that carries loss, to the end of its closing token
    literal: tuple[int, ...]  # where a message contains the text of a special token
    left_out: int  # messages, reasoning and tool calls that the template does not render
    quoted_twice: int  # tool calls whose JSON arguments the template encodes as JSON again


class CachedLayout(NamedTuple):
    """What the template wrote around the messages. Where it writes the same around other messages,
    their spans follow from their lengths, and no second rendering is needed."""

    between: list[str]
    closings: list[tuple[int, int]]  # each answer's message, and how far past its end the loss goes

    @classmethod
    def of(cls, rendered: Rendered, said: list[str]) -> "CachedLayout | None":
        """None unless each message is rendered once, in order and unchanged."""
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


class TurnError(WorkbenchError):
    """Its first part is the cause, and its second says which message."""


def cause_of(error: WorkbenchError) -> str:
    """The same for all conversations that fail in one way, so that they can be counted."""
    return str(error.message.parts[0] if isinstance(error, TurnError) else error)


@dataclass(frozen=True)
class Renderer:
    template: "Template"
    control: re.Pattern[str]
    only_last: bool
    parses_arguments: bool
    _layouts: dict[tuple[str, ...], CachedLayout | None] = field(
        default_factory=dict
    )  # by the roles

    def render(self, conversation: Conversation) -> Rendered:
        messages, tools = conversation
        is_plain = not tools and sum(map(len, messages)) == 2 * len(messages)
        messages = messages if is_plain else self._with_fitting_arguments(messages, tools)
        raw = conversation.text + ("" if is_plain else as_json([messages, tools]).decode())
        if _OPEN in raw or _CLOSE in raw or _BREAK in raw:
            raise WorkbenchError("It has one of the noncharacters U+FDD0 to U+FDD2. Remove it.")
        has_literal = self.control.search(raw)
        if has_literal:
            messages, tools = self._broken(messages), self._broken(tools)
        text = self.template.render(messages, tools)
        if has_literal or not is_plain:
            rendered = self._examined(messages, tools, text)
            return _without_breaks(rendered) if has_literal else rendered
        roles, said = tuple(map(_ROLE, messages)), list(map(_CONTENT, messages))
        if (known := self._layouts.get(roles)) and (fitted := known.fitted(said, text)):
            return fitted
        rendered = self._examined(messages, tools, text)
        self._layouts[roles] = CachedLayout.of(rendered, said) or known
        return rendered

    def _examined(self, messages: list[Row], tools: Any, text: str) -> Rendered:
        contents = self._contents(messages, tools, text)
        learnt = [number for number, message in enumerate(messages) if carries_loss(message)]
        answers = [
            self._answer(messages, tools, number, text, contents)
            for number in (learnt[-1:] if self.only_last else learnt)
        ]
        left_out = _left_out(
            messages, contents, text, self._shows_tool_calls(messages, tools, text)
        )
        twice = sum(quoted in text for quoted in quoted_arguments(messages))
        return Rendered(text, contents, answers, (), sum(left_out), twice)

    def _with_fitting_arguments(self, messages: list[Row], tools: Any) -> list[Row]:
        """Parse tool call arguments into objects, if that is asked for or the template fails
        on text."""
        if quoted_arguments(messages) and (
            self.parses_arguments or self._fails_on(messages, tools)
        ):
            return list(map(with_parsed_arguments, messages))
        return messages

    def _fails_on(self, messages: list[Row], tools: Any) -> bool:
        try:
            self.template.render(messages, tools)
        except TemplateTimeoutError:
            raise
        except WorkbenchError:
            return True
        return False

    def _shows_tool_calls(self, messages: list[Row], tools: Any, text: str) -> bool:
        bare = [{k: v for k, v in message.items() if k != "tool_calls"} for message in messages]
        try:
            return bare == messages or self.template.render(bare, tools) != text
        except WorkbenchError:
            return True

    def _broken(self, value: Any) -> Any:
        """Put a mark inside each special token in the data, so that only the template's own
        are found."""
        if isinstance(value, str):
            return self.control.sub(lambda found: found[0][0] + _BREAK + found[0][1:], value)
        if isinstance(value, dict):
            return {self._broken(name): self._broken(inner) for name, inner in value.items()}
        return list(map(self._broken, value)) if isinstance(value, list) else value

    def _contents(self, messages: list[Row], tools: Any, text: str) -> dict[int, Span]:
        for is_trimmed in (False, True):
            marked = [_with_marks(message, n, is_trimmed) for n, message in enumerate(messages)]
            try:
                parts = _MARKED.split(self.template.render(marked, tools))
            except WorkbenchError:
                continue
            if "".join(parts[::2]) == text:
                return dict(_spans(parts))
        return {}

    def _answer(
        self, messages: list[Row], tools: Any, number: int, text: str, contents: dict[int, Span]
    ) -> Span:
        message = messages[number]
        reasoning = str(message.get("reasoning_content", ""))
        has_more = message.get("tool_calls") or (reasoning and _is_in(reasoning, text))
        if number in contents and not has_more:
            span = self._after_its_content(contents[number], contents, text)
        else:
            span = self._after_its_prompt(messages, tools, number, text)
        if span is None:
            raise TurnError(
                "The template does not end an assistant turn with a special token, so the model "
                "would never learn to stop. End that turn with {{ eos_token }}.",
                f" The turn is message {number + 1}.",
            )
        return span

    def _after_its_content(
        self, turn_span: Span, contents: dict[int, Span], text: str
    ) -> Span | None:
        start, end = turn_span
        following = min((s for s, _ in contents.values() if s >= end), default=len(text))
        closing = self.control.search(text, end, following)
        return (
            (start, closing.end()) if closing and not text[end : closing.start()].strip() else None
        )

    def _after_its_prompt(
        self, messages: list[Row], tools: Any, number: int, text: str
    ) -> Span | None:
        before = self.template.render(messages[:number], tools, prompting=True)
        through = self.template.render(messages[: number + 1], tools)
        turn, said = through[len(before) :].rstrip(), messages[number]["content"]
        if through.startswith(before) and text.startswith(before) and _is_in(said, turn):
            closing = next(
                (c[0] for c in self.control.finditer(turn) if c.end() == len(turn)), None
            )
            if closing is None:
                return None
            # While a turn is the last, some templates close it with another token, and some open
            # it with more, such as a block for reasoning.
            opened = before + turn.removesuffix(closing)
            if text.startswith(opened) and (special := self.control.match(text, len(opened))):
                return len(before), special.end()
            shorter, found, _ = text[len(before) :].partition(closing)
            if found and turn.endswith(shorter + closing) and _is_in(said, shorter):
                return len(before), len(before) + len(shorter + closing)
        raise TurnError(
            "The loss can't be placed exactly on an assistant turn: the template renders it "
            "differently, or not at all, as the conversation goes on.",
            f" The turn is message {number + 1}.",
        )


def _is_in(said: str, text: str) -> bool:
    """Whether `text` has the end of `said`, either as it is or escaped as JSON."""
    end = said.strip()[-20:]
    return end in text or as_json(end).decode()[1:-1] in text


def _with_marks(message: Row, number: int, is_trimmed: bool) -> Row:
    content = message["content"]
    core = content.strip() if is_trimmed else content
    if not core.strip():
        return message
    lead, _, trail = content.partition(core)
    return message | {"content": f"{lead}{_OPEN}{number}{_CLOSE}{core}{_OPEN}{_CLOSE}{trail}"}


def _spans(parts: list[str]) -> Iterator[tuple[int, Span]]:
    """`parts` alternates text and marks. A message that the template cuts or repeats gets no
    span."""
    position, opened, found = 0, None, dict[int, Span | None]()
    for piece, mark in zip(parts[::2], parts[1::2], strict=False):
        position += len(piece)
        if not mark and opened:
            found[opened[0]] = None if opened[0] in found else (opened[1], position)
        opened = (int(mark), position) if mark else None
    return ((number, span) for number, span in found.items() if span)


def _left_out(
    messages: list[Row], contents: dict[int, Span], text: str, shows_calls: bool
) -> Iterator[bool]:
    for number, message in enumerate(messages):
        if number not in contents:
            yield not _is_in(message["content"], text)
        if "reasoning_content" in message:
            yield not _is_in(str(message["reasoning_content"]), text)
        for function in functions_of(message):
            yield not shows_calls or str(function.get("name", "")) not in text


def _without_breaks(rendered: Rendered) -> Rendered:
    """Remove the marks that `_broken` put into special tokens."""
    breaks = [found.start() for found in re.finditer(_BREAK, rendered.text)]

    def moved(span: Span) -> Span:
        start, end = (position - sum(at < position for at in breaks) for position in span)
        return start, end

    return Rendered(
        rendered.text.replace(_BREAK, ""),
        {number: moved(span) for number, span in rendered.contents.items()},
        list(map(moved, rendered.answers)),
        tuple(at - 1 - earlier for earlier, at in zip(count(), breaks, strict=False)),
        rendered.left_out,
        rendered.quoted_twice,
    )
