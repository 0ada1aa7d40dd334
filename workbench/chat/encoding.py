"""Encoding conversations: one at a time with spans, or many as ids with a loss mask."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import accumulate, chain, islice, pairwise
from operator import itemgetter
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.backends import Affixes, Encoding, Ids, SubwordTokenizer, Tokenizer
from workbench.chat.rendering import Rendered, Renderer
from workbench.config import TokenizerConfig
from workbench.data.conversations import Conversation
from workbench.errors import Option, TemplateTimeoutError, WorkbenchError
from workbench.render.token_view import ChatSpans
from workbench.tokens import Ints
from workbench.tokens.spans import Mask, Span, bounds_of, covered

if TYPE_CHECKING:
    from workbench.chat.template import Template


def for_chat(entry: TokenizerConfig) -> TokenizerConfig:
    """The entry to use for chat, where the special tokens that a template writes are tokens."""
    if not entry.has_option("chat_template"):
        raise WorkbenchError(
            f"{entry.label} has no special tokens, so it can't have a chat template."
        )
    return entry.replace(parse_special=True)


@dataclass
class ChatIds:
    kept: Ints  # the positions of the conversations that could be encoded
    refused: list[tuple[int, WorkbenchError]]  # the positions of the others, with the error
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
        tokenizer = cast(SubwordTokenizer, tokenizer)  # `for_chat` has refused any other
        sources = tokenizer.chat_templates()
        if "default" not in sources or not tokenizer.special_tokens:
            lacks = "special tokens to end a turn with" if "default" in sources else "chat template"
            raise WorkbenchError(
                f"{tokenizer.name} has no {lacks}. Choose an instruct model's tokenizer, or give "
                "a template with ",
                Option("chat_template"),
                ".",
            )
        self.asks_the_date = any("strftime_now" in source for source in sources.values())
        self.today = tokenizer.options.chat_date or date.today()
        template = _template(
            tuple(sources.items()), tuple(tokenizer.named_tokens().items()), self.today
        )
        self._tokenizer = tokenizer
        self._renderer = Renderer(
            template,
            tokenizer.special_token_pattern,
            train_on == "last",
            tokenizer.options.parse_arguments,
        )

    def encode(self, conversation: Conversation) -> tuple[Encoding, ChatSpans, Rendered]:
        rendered = self._renderer.render(conversation)
        encoding, answers = self._with_spans(rendered)
        loss = [int(n) for a, b in answers for n in (encoding.starts[a], encoding.ends[b - 1])]
        contents = sorted(rendered.contents.items(), key=lambda content: content[1])
        spans = _in_bytes(rendered.text, [span for _, span in contents])
        turns = [
            {"message": n, "role": conversation.messages[n]["role"], "start": start, "end": end}
            for (n, _), (start, end) in zip(contents, spans, strict=True)
        ]
        return encoding, ChatSpans(turns, loss, answers), rendered

    def ids_of(self, conversation: Conversation) -> list[int]:
        """The ids of one conversation, which need not have an answer yet."""
        ids: list[int] = self._encoded(self._renderer.render(conversation)).columns()["id"]
        return ids

    def _encoded(self, rendered: Rendered) -> Encoding:
        return self._tokenizer.encode(rendered.text, affixes=Affixes(literal=rendered.literal))

    def _with_spans(self, rendered: Rendered) -> tuple[Encoding, list[Span]]:
        """The conversation's tokens, and the token range of each answer."""
        encoding, spans = self._encoded(rendered), _in_bytes(rendered.text, rendered.answers)
        ranges, errors = token_ranges(spans, encoding.starts, encoding.ends, rendered.text.encode())
        if errors:
            raise WorkbenchError(errors[min(errors)])
        return encoding, list(map(tuple, ranges.tolist()))

    def encode_batch(self, conversations: Sequence[Conversation]) -> ChatIds:
        refused: list[tuple[int, WorkbenchError]] = []
        rendered: dict[int, Rendered] = {}
        for position, conversation in enumerate(conversations):
            try:
                rendered[position] = self._renderer.render(conversation)
            except TemplateTimeoutError:
                raise
            except WorkbenchError as error:
                refused.append((position, error))
        texts = pa.array([one.text for one in rendered.values()], pa.large_string())
        ids = self._tokenizer.encode_batch(texts)
        quickly = self._answers_by_length(list(rendered.values()), texts, ids)
        bounds = pairwise(bounds_of(ids.lengths).tolist())

        rows, answers = {}, []
        for (position, one), turn_spans, (first, end) in zip(
            rendered.items(), quickly, bounds, strict=True
        ):
            row = ids.values[first:end]
            if turn_spans is None:
                try:
                    encoding, turn_spans = self._with_spans(one)
                except WorkbenchError as error:
                    refused.append((position, error))
                    continue
                row = np.asarray(encoding.ids, np.int32)
            rows[position] = row
            answers.append(turn_spans)
        texts = texts.filter(pa.array([position in rows for position in rendered], pa.bool_()))
        return _gathered(
            rows, answers, sorted(refused, key=itemgetter(0)), [rendered[n] for n in rows], texts
        )

    def _answers_by_length(
        self, rendered: list[Rendered], texts: pa.Array, ids: Ids
    ) -> list[list[Span] | None]:
        """Find the answers from token lengths alone, which is much faster than computing spans.

        It gives None for a conversation whose tokens do not add up to exactly its text.
        """
        _, starts, content = self._tokenizer.surfaces.take(ids.values).buffers()
        edges, bounds = np.frombuffer(starts, np.int32, len(ids.values) + 1), bounds_of(ids.lengths)
        buffers = [None, pa.py_buffer(edges[bounds]), content]
        spelled = pa.Array.from_buffers(pa.binary(), len(texts), buffers)
        is_exact = pc.equal(spelled, texts.cast(pa.binary())).to_pylist()

        token_spans = [
            _in_bytes(one.text, one.answers) if exact and not one.literal else []
            for one, exact in zip(rendered, is_exact, strict=True)
        ]
        row = np.repeat(np.arange(len(token_spans)), list(map(len, token_spans)))
        spans = (
            np.array(list(chain(*token_spans)), np.int32).reshape(-1, 2) + edges[bounds[row], None]
        )
        ranges, errors = token_ranges(spans, edges[:-1], edges[1:], memoryview(content))
        found, faulty = iter((ranges - bounds[row, None]).tolist()), set(row[list(errors)].tolist())
        answers = [list(islice(found, len(mine))) for mine in token_spans]
        return [mine if mine and n not in faulty else None for n, mine in enumerate(answers)]


@lru_cache(maxsize=32)
def _template(sources: Any, tokens: Any, today: date) -> "Template":
    from workbench.chat.template import Template  # Jinja is imported only for chat

    return Template(dict(sources), dict(tokens), today)


def _gathered(
    rows: dict[int, Any],
    answers: list[list[Span]],
    refused: list[Any],
    rendered: list[Rendered],
    texts: pa.Array,
) -> ChatIds:
    lengths = np.array(list(map(len, rows.values())), np.int64)
    values = np.concatenate([np.empty(0, np.int32), *rows.values()])
    firsts = np.repeat(bounds_of(lengths)[:-1], list(map(len, answers)))
    ranges = np.array(
        [span for of_conversation in answers for span in of_conversation], np.int64
    ).reshape(-1, 2)
    return ChatIds(
        np.array(list(rows), np.int64),
        refused,
        rendered,
        texts,
        Ids(values, lengths),
        covered(ranges[:, 0] + firsts, ranges[:, 1] + firsts, len(values)),
        np.array([of_conversation[-1] for of_conversation in answers], np.int64).reshape(-1, 2),
    )


def _in_bytes(text: str, spans: list[Span]) -> list[Span]:
    if text.isascii():
        return spans
    edges = sorted({0, *chain(*spans)})
    sizes = (len(text[start:end].encode()) for start, end in pairwise(edges))
    byte_of = dict(zip(edges, accumulate(sizes, initial=0), strict=True))
    return [(byte_of[start], byte_of[end]) for start, end in spans]


def token_ranges(
    spans: Any, starts: Any, ends: Any, content: bytes | memoryview
) -> tuple[Ints, dict[int, str]]:
    """The token range of each byte span, and an error for each span that has no exact one.

    An answer's first token may include the space that the template puts before it.
    """
    start, end = np.asarray(spans, starts.dtype).reshape(-1, 2).T
    first, last = ends.searchsorted(start, "right"), starts.searchsorted(end)
    is_closed = first < last
    is_closed[is_closed] = ends[last[is_closed] - 1] == end[is_closed]
    unclosed = np.flatnonzero(~is_closed).tolist()
    errors = dict.fromkeys(unclosed, "The token that ends an assistant's turn is not read as one.")
    closed = np.flatnonzero(is_closed)
    for number in closed[starts[first[closed]] < start[closed]].tolist():
        if before := bytes(content[starts[first[number]] : start[number]]).strip():
            errors[number] = (
                "The loss can't be placed exactly: one token holds both the template's "
                f'"{before.decode(errors="backslashreplace")}" and the start of the answer. '
                "Put a space or a line break between them in the template."
            )
    return np.stack([first, last], axis=1), errors
