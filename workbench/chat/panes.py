"""One tokenizer on one text or conversation, as the token view shows it."""

from collections.abc import Callable

from workbench.backends import Frame, Tokenizer, TokenizerConfig
from workbench.chat.encoding import Chat, for_chat
from workbench.data.conversations import Conversation
from workbench.render.payload import Pane


def pane_of(
    entry: TokenizerConfig,
    load: Callable[[TokenizerConfig], Tokenizer],
    content: str | Conversation,
    frame: Frame,
    train_on: str,
) -> Pane:
    if isinstance(content, str):
        return Pane(entry.label, load(entry).encode(content, frame=frame))
    tokenizer = load(for_chat(entry))
    encoding, about = Chat(tokenizer, train_on).encode(content)
    learnt = sum(end - start for start, end in about["answers"])
    notices = [f"{learnt:,} of {len(encoding):,} tokens carry loss."]
    if encoding.columns()["id"][:2] == [tokenizer.specials.bos] * 2:
        notices.append("It starts with two BOS tokens.")
    if about["literal"]:
        notices.append(f"Special strings in messages, kept as text: {about['literal']:,}.")
    if about["left_out"]:
        notices.append(
            "Messages, reasoning or tool calls that the template leaves out: "
            f"{about['left_out']:,}."
        )
    if about["quoted_twice"]:
        notices.append("The template puts a tool call's arguments in quotes. Set parse_arguments.")
    return Pane(entry.label, encoding, notices=[" ".join(notices)], extras=about)
