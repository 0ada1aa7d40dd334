"""One tokenizer on one text or conversation, as the token view shows it."""

from collections.abc import Callable
from dataclasses import dataclass

from workbench.backends import Affixes, Tokenizer
from workbench.chat.encoding import Chat, for_chat
from workbench.config import Preparation, TokenizerConfig
from workbench.data import Record
from workbench.data.conversations import Conversation
from workbench.errors import Message, Option, joined
from workbench.render.token_view import Pane


def pane_of(
    entry: TokenizerConfig,
    load: Callable[[TokenizerConfig], Tokenizer],
    content: str | Conversation,
    affixes: Affixes,
    train_on: str,
) -> Pane:
    if isinstance(content, str):
        return Pane(entry.label, load(entry).encode(content, affixes=affixes))
    tokenizer = load(for_chat(entry))
    encoding, spans, rendered = Chat(tokenizer, train_on).encode(content)
    learnt = sum(end - start for start, end in spans.answers)
    notices = [f"{learnt:,} of {len(encoding):,} tokens carry loss."]
    if encoding.columns()["id"][:2] == [tokenizer.roles.bos] * 2:
        notices.append("It starts with two BOS tokens.")
    if rendered.literal:
        notices.append(f"Special tokens in messages, kept as text: {len(rendered.literal):,}.")
    if rendered.left_out:
        notices.append(
            "Messages, reasoning or tool calls that the template leaves out: "
            f"{rendered.left_out:,}."
        )
    if rendered.quoted_twice:
        notices.append(
            Message(
                "The template puts a tool call's arguments in quotes. Set ",
                Option("parse_arguments", True),
                ".",
            )
        )
    return Pane(entry.label, encoding, notices=[joined(notices)], chat=spans)


@dataclass(frozen=True)
class TextLocation:
    """A text to tokenize, with where it is from."""

    text: str
    record: int | None = None  # None for typed text
    field: str | None = None
    affixes: Affixes = Affixes()  # noqa: RUF009 (a tuple)
    conversation: Conversation | None = None

    @classmethod
    def of(cls, record: Record, field: str, preparation: Preparation) -> "TextLocation":
        affixes = Affixes.of(preparation)
        return cls(record.texts[field], record.number, field, affixes, record.conversation)
