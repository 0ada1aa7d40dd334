"""A chat template, run in Jinja's sandbox with what `transformers` gives it."""

import json
import threading
import time
from datetime import date, datetime
from typing import Any, NoReturn

from jinja2 import TemplateError, ext, nodes
from jinja2.exceptions import SecurityError
from jinja2.runtime import LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment

from workbench.errors import TemplateTimeoutError, WorkbenchError, library_errors

_SECONDS = 4
_LARGEST_PRODUCT = 1 << 20


class _Generation(ext.Extension):
    """Accepts and ignores `{% generation %}`. The mask does not depend on it."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Any) -> nodes.Node:
        next(parser.stream)
        return nodes.Scope(parser.parse_statements(["name:endgeneration"], drop_needle=True))


class _Sandbox(ImmutableSandboxedEnvironment):
    """Jinja's sandbox guards what a template can reach. This also bounds how long it runs."""

    intercepted_binops = frozenset({"*", "**"})
    clock = threading.local()

    def getattr(self, value: Any, name: str) -> Any:
        """A fast path for the usual, safe cases. The sandbox's checks would take most of the
        time."""
        if type(value) is dict and name in value and not hasattr(dict, name):
            return value[name]
        if type(value) is LoopContext and name in ("first", "last", "index", "index0"):
            return getattr(value, name)
        return super().getattr(value, name)

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        if time.monotonic() > self.clock.deadline:
            raise TimeoutError(
                f"The chat template was stopped after {_SECONDS} s on one conversation"
            )
        return super().call(*args, **kwargs)

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        one, other = (
            len(side) if hasattr(side, "__len__") else abs(side) for side in (left, right)
        )
        if one * other > _LARGEST_PRODUCT or (operator == "**" and other > 64):
            raise SecurityError(f"the result of {operator} is too large")
        return super().call_binop(context, operator, left, right)


class Template:
    def __init__(self, sources: dict[str, str], tokens: dict[str, str], today: date) -> None:
        """`sources` has "default", and may have "tool_use" for conversations with tools."""
        self._sandbox = sandbox = _Sandbox(
            trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, ext.loopcontrols]
        )
        sandbox.filters["tojson"] = _as_json
        midnight = datetime(today.year, today.month, today.day)
        sandbox.globals |= {"raise_exception": _refuse, "strftime_now": midnight.strftime, **tokens}
        with library_errors("The chat template is not valid Jinja"):
            self._compiled = {name: sandbox.from_string(text) for name, text in sources.items()}
        # Jinja would copy its globals for each rendering, which takes longer than the rendering.
        self._globals = dict(sandbox.globals) | {"documents": None}

    def render(self, messages: list[Any], tools: Any = None, *, prompting: bool = False) -> str:
        """With `prompting`, the generation prompt is added at the end."""
        values = {"messages": messages, "tools": tools, "add_generation_prompt": prompting}
        has_own = tools is not None and "tool_use" in self._compiled
        compiled = self._compiled["tool_use" if has_own else "default"]
        self._sandbox.clock.deadline = time.monotonic() + _SECONDS
        try:
            context = compiled.new_context(self._globals | values, shared=True)
            return "".join(compiled.root_render_func(context))
        except TimeoutError as error:
            raise TemplateTimeoutError(f"{error}. Look for a loop inside a loop.") from None
        except Exception as error:
            raise WorkbenchError(
                f"The chat template fails on it: {str(error)[:300].rstrip('.')}."
            ) from error


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _as_json(value: Any, ensure_ascii: bool = False, **layout: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **layout)  # Jinja's own escapes HTML
