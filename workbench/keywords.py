"""The keywords of the Python API: which options each function takes, and its generated help."""

import inspect
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from workbench.config import (
    CompareOptions,
    DataOptions,
    ExportOptions,
    Options,
    OutputOptions,
    Preparation,
    TrainOptions,
    WorkerOptions,
)
from workbench.config.base import OptionInfo
from workbench.config.tokenizers import AcceleratedOptions, WordOptions
from workbench.errors import UsageError, did_you_mean

Function = TypeVar("Function", bound=Callable[..., Any])

_SHARED_ARGUMENTS = {
    "data": (
        "A path or glob; sample:NAME, tfds:NAME or hf:DATASET; a list or other iterable of texts "
        "or dicts; a Series, DataFrame or Arrow table; a Dataset or DatasetDict; or a Config."
    ),
    "config": "A Config or its file, to take the options from. The arguments override it.",
    "progress": (
        "True or False to show progress or not, or a function that gets each Progress. By "
        "default, long calls show it in a terminal or a notebook."
    ),
}


def _options(model: type[Options], *names: str, without: str = "") -> dict[str, OptionInfo]:
    described = model.describe()
    return {name: described[name] for name in names or described if name not in without.split()}


_READING = _options(DataOptions, without="source keep") | _options(Preparation)
_SPLITTING = _options(ExportOptions, "split_by", "splits")
_EXPORTING = _options(DataOptions, "keep") | _options(ExportOptions, without="tokenizer")
_WORKERS = _options(WorkerOptions)
TOKENIZING = _options(WordOptions, without="lower vocabulary") | _options(
    AcceleratedOptions, without="chat_date"
)
OF_FILES = {"read_as", "encoding", "unit", "separator", "header", "quotes", "skip_rows", "table"}
# The options that each function takes as keywords: those that can change its result.
KEYWORDS = {
    "records": _READING,
    "compare": _READING
    | TOKENIZING
    | _options(CompareOptions)
    | _SPLITTING
    | _options(ExportOptions, "seed", "add", "eos_token", "bos_token", "train_on")
    | _options(ExportOptions, "format", "max_length", "overflow")
    | _WORKERS,
    "export": _READING | TOKENIZING | _EXPORTING | _options(OutputOptions) | _WORKERS,
    "train": _READING | _options(TrainOptions) | _SPLITTING,
    "start_review": _READING | TOKENIZING | _options(CompareOptions) | _EXPORTING | _WORKERS,
    "export_review": _options(OutputOptions, without="append") | _WORKERS,
    "verify": _WORKERS,
}


def takes_options(function: Function) -> Function:
    """Turn `**options` into the function's KEYWORDS: in its signature, its docstring and checks."""
    keywords, signature = KEYWORDS[function.__name__], inspect.signature(function)
    *declared, _ = signature.parameters.values()

    @wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        known = [*keywords, *(parameter.name for parameter in declared)]
        for name in options:
            if name not in known:
                raise UsageError(_no_such_keyword(function.__name__, name, known))
        return function(*arguments, **options)

    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
        for name, option in keywords.items()
    ]
    checked.__signature__ = signature.replace(parameters=[*declared, *added])  # type: ignore[attr-defined]
    doc = inspect.getdoc(function) or ""
    helps = {n: text for n, text in _SHARED_ARGUMENTS.items() if n in signature.parameters}
    helps = {name: text for name, text in helps.items() if f"    {name}: " not in doc}
    helps |= {name: option.help for name, option in keywords.items()}
    lines = [
        textwrap.fill(f"{name}: {text}", 92, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, text in helps.items()
    ]
    checked.__doc__ = doc.replace("\n\nExample:", "\n" + "\n".join(lines) + "\n\nExample:")
    return cast(Function, checked)


def _no_such_keyword(function: str, name: str, known: list[str]) -> str:
    if others := [other for other, keywords in KEYWORDS.items() if name in keywords]:
        return (
            f"{name} would have no effect on {function}(). It is an option of "
            f"{' and '.join(others)}."
        )
    flag = "--" + name.replace("_", "-")
    same = [keyword for keyword, option in KEYWORDS[function].items() if option.flag == flag]
    hint = did_you_mean(same[0], same) if same else did_you_mean(name, known)
    return f'{function}() has no option "{name}".' + (
        hint
        or ' Other options of a tokenizer go with its SPEC, as in {"spec": "tfds", "lower": True}.'
    )
