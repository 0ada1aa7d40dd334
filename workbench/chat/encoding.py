"""The two doors for conversations: one with spans, and many as ids with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.backends import Frame, Ids, SubwordTokenizer, Tokenizer, TokenizerConfig
from workbench.chat.rendering import Rendered, Renderer, Span
from workbench.data.conversations import Conversation
from workbench.errors import RunawayError, WorkbenchError
from workbench.tokens import Encoding, Ints
from workbench.tokens.spans import Mask, bounds_of, covered

IGNORED = -100  # the label that PyTorch's cross entropy passes over


def for_chat(entry: TokenizerConfig) -> TokenizerConfig:
    """A template's markers are control tokens."""
    if "chat_template" not in entry.backend.options_model.model_fields:
        raise WorkbenchError(
            f"{entry.label} has no special tokens, so it can't have a chat template."
        )
    return entry.but(parse_special=True)


@dataclass
class ChatIds:
    kept: Ints  # the positions of the conversations that could be encoded
    refused: list[tuple[int, str]]  # the others', with the cause
    rendered: list[Rendered]
    texts: pa.Array
    ids: Ids
    has_loss: Mask  # for each token
    last_answers: Ints  # the first token and the end of each conversation's last answer

    def counts(self) -> dict[str, int]:
        return {
            "special_strings_in_messages": sum(len(one.literal) for one in self.rendered),
            "messages_left_out_by_template": sum(one.left_out for one in self.rendered),
            "arguments_quoted_twice": sum(one.quoted_twice for one in self.rendered),
        }


class Chat:
    def __init__(self, tokenizer: Tokenizer, train_on: str) -> None:
        assert isinstance(tokenizer, SubwordTokenizer)
        sources = tokenizer.chat_templates()
        if "default" not in sources or not tokenizer.controls:
            lacks = "special tokens to end a turn with" if "default" in sources else "chat template"
            raise WorkbenchError(
                f"{tokenizer.name} has no {lacks}. Choose an instruct model's tokenizer, or give "
                "a template with --chat-template."
            )
        self.asks_the_date = any("strftime_now" in source for source in sources.values())
        self.today = tokenizer.options.chat_date or date.today()
        from workbench.chat.template import Template  # Jinja is imported only for chat

        template = Template(sources, tokenizer.named_tokens(), self.today)
        self._tokenizer = tokenizer
        self._renderer = Renderer(template, tokenizer.control_pattern, train_on == "last")

    def encode(self, conversation: Conversation) -> tuple[Encoding, dict[str, Any]]:
        """The rendered text's tokens; and in bytes its turns, and the spans that carry loss."""
        rendered = self._renderer.render(conversation)
        encoding = self._tokenizer.encode(rendered.text, frame=Frame(literal=rendered.literal))
        answers = _token_ranges(rendered, encoding.starts, encoding.ends)
        loss = [int(n) for a, b in answers for n in (encoding.starts[a], encoding.ends[b - 1])]
        contents = sorted(rendered.contents.items(), key=lambda content: content[1])
        spans = _in_bytes(rendered.text, [span for _, span in contents])
        turns = [
            {"message": n, "role": conversation.messages[n]["role"], "start": start, "end": end}
            for (n, _), (start, end) in zip(contents, spans, strict=True)
        ]
        facts = {"literal": len(rendered.literal), "left_out": rendered.left_out}
        facts["quoted_twice"] = rendered.quoted_twice
        return encoding, {"turns": turns, "loss": loss, "answers": answers, **facts}

    def ids_of(self, conversation: Conversation) -> list[int]:
        """Of a conversation that need not have an answer yet."""
        rendered = self._renderer.render(conversation)
        ids: list[int] = self._tokenizer.encode(
            rendered.text, frame=Frame(literal=rendered.literal)
        ).columns()["id"]
        return ids

    def encode_batch(self, conversations: Sequence[Conversation]) -> ChatIds:
        refused: list[tuple[int, str]] = []
        rendered: dict[int, Rendered] = {}
        for position, conversation in enumerate(conversations):
            try:
                rendered[position] = self._renderer.render(conversation)
            except RunawayError:
                raise
            except WorkbenchError as fault:
                refused.append((position, str(fault)))
        texts = pa.array([one.text for one in rendered.values()], pa.large_string())
        ids = self._tokenizer.encode_batch(texts)
        offsets, is_spelled = self._spelling(texts, ids)
        bounds = pairwise(bounds_of(ids.lengths).tolist())

        rows, answers = {}, []
        for (position, one), (first, end), spelled in zip(
            rendered.items(), bounds, is_spelled, strict=True
        ):
            try:
                # Where the tokens spell the text, their lengths give the spans, and far faster.
                if spelled and not one.literal:
                    row, edges = ids.values[first:end], offsets[first : end + 1] - offsets[first]
                    answers.append(_token_ranges(one, edges[:-1], edges[1:]))
                else:
                    tokens = self._tokenizer.encode(one.text, frame=Frame(literal=one.literal))
                    row = np.asarray(tokens.ids, np.int32)
                    answers.append(_token_ranges(one, tokens.starts, tokens.ends))
                rows[position] = row
            except WorkbenchError as fault:
                refused.append((position, str(fault)))
        return _gathered(rows, answers, sorted(refused), [rendered[position] for position in rows])

    def _spelling(self, texts: pa.Array, ids: Ids) -> tuple[Any, list[bool]]:
        """Where each token starts when all are spelled out, and which texts that gives exactly."""
        surfaces = pa.array(self._tokenizer.table(ids.values).surfaces, pa.binary())
        _, starts, content = surfaces.fill_null(b"").take(ids.values).buffers()
        offsets = np.frombuffer(starts, np.int32, len(ids.values) + 1)
        buffers = [None, pa.py_buffer(offsets[bounds_of(ids.lengths)]), content]
        spelled = pa.Array.from_buffers(pa.binary(), len(texts), buffers)
        return offsets, pc.equal(spelled, texts.cast(pa.binary())).to_pylist()


def _gathered(
    rows: dict[int, Any], answers: list[list[Span]], refused: list[Any], rendered: list[Rendered]
) -> ChatIds:
    lengths = np.array(list(map(len, rows.values())), np.int64)
    values = np.concatenate([np.empty(0, np.int32), *rows.values()])
    firsts = np.repeat(bounds_of(lengths)[:-1], list(map(len, answers)))
    ranges = np.array([span for own in answers for span in own], np.int64).reshape(-1, 2)
    return ChatIds(
        np.array(list(rows), np.int64),
        refused,
        rendered,
        pa.array([one.text for one in rendered], pa.large_string()),
        Ids(values, lengths),
        covered(ranges[:, 0] + firsts, ranges[:, 1] + firsts, len(values)),
        np.array([own[-1] for own in answers], np.int64).reshape(-1, 2),
    )


def _token_ranges(rendered: Rendered, starts: Ints, ends: Ints) -> list[Span]:
    """The tokens of each answer. The first may also hold the template's space before it."""
    ranges = []
    for start, end in _in_bytes(rendered.text, rendered.answers):
        first, last = int(ends.searchsorted(start, "right")), int(starts.searchsorted(end))
        if first >= last or ends[last - 1] != end:
            raise WorkbenchError("The token that ends an assistant's turn is not read as one.")
        if starts[first] < start and (
            before := rendered.text.encode()[starts[first] : start].strip()
        ):
            raise WorkbenchError(
                f"The loss can't be placed exactly: one token holds both the template's \""
                f'{before.decode(errors="backslashreplace")}" and the start of the answer. '
                "Put a space or a line end between them in the template."
            )
        ranges.append((first, last))
    return ranges


def _in_bytes(text: str, spans: list[Span]) -> list[Span]:
    if text.isascii():
        return spans
    return [(len(text[:start].encode()), len(text[:end].encode())) for start, end in spans]
