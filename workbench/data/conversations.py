"""Chat and instruction records, in any of their usual shapes, as lists of messages."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from workbench.data.fields import MISSING, Row, from_json, value_at
from workbench.errors import Message, Option

SHAPES = Message(
    '"messages", "conversations", "instruction" with "output", or "prompt" with '
    '"completion"; name another list of messages with ',
    Option("fields"),
)
_LISTS = ("messages", "conversations", "conversation")
_ANSWERS = {"instruction": ("output", "response"), "prompt": ("completion", "response")}
_REASONING = ("reasoning_content", "thinking", "reasoning")  # templates read the first two
_OWN_ROLES = ("system", "developer", "user", "assistant", "tool")
_ROLES = {
    **{role: role for role in _OWN_ROLES},
    **{"human": "user", "gpt": "assistant", "function_call": "assistant"},
    **dict.fromkeys(["observation", "function", "function_response"], "tool"),
}


class Conversation(NamedTuple):
    messages: list[Row]  # as OpenAI writes them: a role, text as content, and whatever else
    tools: Any = None

    @property
    def text(self) -> str:
        return "\n".join([message["content"] for message in self.messages])


def conversation_field(row: Row) -> str | None:
    """The field that holds the row's conversation, or None if it has none."""
    lists = (name for name in _LISTS if isinstance(parsed(row.get(name)), list))
    pairs = (name for name, answers in _ANSWERS.items() if name in row and row.keys() & answers)
    return next(lists, None) or next(pairs, None)


def conversations_of(rows: list[Row], field: str, errors: dict[int, str]) -> list[Conversation]:
    """Where a row is none, `errors` learns why."""
    conversations = []
    for position, row in enumerate(rows):
        try:
            conversations.append(_conversation(row, field))
        except ValueError as error:
            errors[position] = str(error)
            conversations.append(Conversation([]))
    return conversations


def _conversation(row: Row, field: str) -> Conversation:
    turns = _pair(row, field) if field in _ANSWERS else parsed(value_at(row, field))
    if not isinstance(turns, list):
        raise ValueError(
            f'has no {"field" if turns is MISSING else "list of messages in"} "{field}"'
        )
    messages = list(map(_message, turns))
    if (
        (prompt := _given(row, "prompt"))
        and field not in _ANSWERS
        and all(m["role"] != "user" for m in messages)
    ):
        at = int(bool(messages) and messages[0]["role"] == "system")
        messages[at:at] = map(_message, _turns("user", prompt))  # as beside "chosen" and "rejected"
    if not any(map(carries_loss, messages)):
        has_weights = any("weight" in message for message in messages)
        weighted = " with a weight above 0" if has_weights else ""
        raise ValueError(f"has no assistant turn{weighted}, so there is nothing to train on")
    if system := _text_in(row, "system") or _text_in(row, "system_prompt"):
        if messages[0]["role"] != "system":
            messages.insert(0, {"role": "system", "content": system})
        elif messages[0]["content"] != system:
            raise ValueError('has a "system" field and a system message that differ')
    return Conversation(messages, parsed(_given(row, "tools") or None))


def unused_inputs(rows: list[Row], field: str) -> list[str]:
    """Fields that look like part of the prompt, but that this shape of conversation ignores."""
    names = () if field == "instruction" else ("input", "context")
    return [name for name in names if any(_given(row, name) for row in rows)]


def parsed(value: Any) -> Any:
    """A CSV file keeps messages as JSON text, and a ShareGPT file its tools."""
    if isinstance(value, str):
        with suppress(orjson.JSONDecodeError):
            return from_json(value)
    return value


def carries_loss(message: Row) -> bool:
    return bool(message["role"] == "assistant" and message.get("weight") != 0)


def _given(row: Row, name: str) -> Any:
    """NaN is how pandas writes an empty cell."""
    value = row.get(name)
    return None if isinstance(value, float) and math.isnan(value) else value


def _text_in(row: Row, name: str) -> str:
    value = _given(row, name)
    if (text := "" if value in (None, {}) else _as_text(value)) is None:
        raise ValueError(f'has something other than text in "{name}"')
    return text


def _as_text(value: Any) -> str | None:
    """Text, a number, or a list of parts that each have a text."""
    if isinstance(value, list):
        parts: list[Any] = [part.get("text") if isinstance(part, dict) else None for part in value]
        return "".join(parts) if set(map(type, parts)) <= {str} else None
    is_number = type(value) is int or (type(value) is float and math.isfinite(value))
    return str(value) if is_number or type(value) is str else None


def _pair(row: Row, field: str) -> list[Any]:
    question = _given(row, field)
    answer = next((row[name] for name in _ANSWERS[field] if _given(row, name) is not None), None)
    if question is None or answer is None:
        raise ValueError(f'lacks its "{field}" or its "{_ANSWERS[field][0]}"')
    if field == "instruction" and isinstance(question, str):
        contexts = {_text_in(row, "input"), _text_in(row, "context")} - {""}
        if len(contexts) > 1:
            raise ValueError('has both an "input" and a "context". Join them in one field')
        question = "\n".join([question, *contexts])
    history = parsed(_given(row, "history") or [])
    exchanges = [*(history if isinstance(history, list) else [history]), [question, answer]]
    if not all(isinstance(exchange, list) and len(exchange) == 2 for exchange in exchanges):
        raise ValueError('has a "history" that is not a list of pairs')
    return [
        turn
        for exchange in exchanges
        for role, said in zip(("user", "assistant"), exchange, strict=True)
        for turn in _turns(role, said)
    ]


def _turns(role: str, said: Any) -> list[Any]:
    return said if isinstance(said, list) else [{"role": role, "content": said}]


def _message(turn: Any) -> Row:
    if not isinstance(turn, dict):
        raise ValueError("has a message that is not an object with a role and content")
    if len(turn) == 2 and type(turn.get("content")) is str and turn.get("role") in _OWN_ROLES:
        return turn
    message = {name: value for name, value in turn.items() if value is not None}
    role, content = message.get("role") or message.pop("from", None), message.pop("value", None)
    if not isinstance(role, str) or role.lower() not in _ROLES:
        raise ValueError(f'has the unknown role "{role}". The roles are: {", ".join(_ROLES)}')
    if message.get("function_call") and not message.get("tool_calls"):  # OpenAI's older form
        message["tool_calls"] = [{"type": "function", "function": message["function_call"]}]
    content = message.get("content", content)
    if content is None and not message.get("tool_calls"):
        raise ValueError(f"has a message from the {role} with no content")
    if (content := "" if content is None else _as_text(content)) is None:
        raise ValueError(f"has a message from the {role} whose content is not all text")
    if thoughts := [message[name] for name in _REASONING if name in message]:
        message = {"thinking": thoughts[0], **message, "reasoning_content": thoughts[0]}
    return message | {"role": _ROLES[role.lower()], "content": content}
