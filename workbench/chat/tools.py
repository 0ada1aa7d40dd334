"""Tool calls, whose arguments OpenAI writes as JSON text and most templates want as an object."""

import json
from collections.abc import Iterator
from copy import deepcopy

from workbench.data.conversations import parsed
from workbench.data.fields import Row


def functions_of(message: Row) -> Iterator[Row]:
    for call in message.get("tool_calls") or ():
        function = call.get("function", call) if isinstance(call, dict) else None
        yield function if isinstance(function, dict) else {}


def quoted_arguments(messages: list[Row]) -> list[str]:
    """How the arguments that are JSON text read if a template encodes them once more."""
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
