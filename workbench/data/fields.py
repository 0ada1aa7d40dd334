"""Paths into a row, such as `text`, `meta.title` or `messages[].content`."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
import orjson

from workbench.errors import WorkbenchError

Row = dict[str, Any]
FILE, SPLIT = "_file", "_split"  # fields that say where a row is from
MISSING: Any = object()
_SAID = re.compile(r"(messages|conversations?)\[\]\.(content|value)")
MAX_DEPTH = 8  # of the paths that are offered; a deeper one can still be typed


def is_label(name: str) -> bool:
    return name.lower() in ("label", "labels")


def spellings(*names: str) -> tuple[str, ...]:
    """Each name in lower, title and upper case, since columnar formats select by exact name."""
    return tuple(spell(name) for name in names for spell in (str.lower, str.title, str.upper))


def value_at(row: Row, path: str) -> Any:
    """The value at `path`, a list of them where it has `[]`, or MISSING."""
    return row[path] if path in row else _follow(row, steps_of(path))


@cache
def steps_of(path: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\[\]|(?:(?!\[\])[^.])+", path))


def _follow(value: Any, steps: tuple[str, ...]) -> Any:
    for position, step in enumerate(steps):
        if value is None:
            break
        if step == "[]" and isinstance(value, list):
            found = [_follow(item, steps[position + 1 :]) for item in value]
            present = [item for item in found if item is not MISSING]
            if "[]" in steps[position + 1 :]:
                present = [inner for item in present for inner in item or []]
            return present if present or not found else MISSING
        if not isinstance(value, dict) or step not in value:
            return MISSING
        value = value[step]
    return value


def text_by_path(rows: Iterable[Row]) -> Counter[str]:
    """Every path to a plain value, in order, with the characters of text found there."""
    amounts: Counter[str] = Counter()
    for row in rows:
        for path, value in _leaves(row, "", MAX_DEPTH):
            amounts[path] += len(value) if isinstance(value, str | bytes) else 0
    return amounts


def _leaves(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    if depth and isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, f"{path}.{key}" if path else key, depth - 1)
    elif depth and isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, f"{path}[]", depth - 1)
    elif path:
        yield path, value


def likeliest_text(amounts: Counter[str], source: str) -> str:
    """The field called "text", or else the content of messages, or else the one with the most
    text."""
    in_records = [path for path in amounts if path not in (FILE, SPLIT)]
    if named := [path for path in in_records if _loosely(path) == "text"]:
        return named[0]
    if said := [path for path in in_records if _SAID.fullmatch(path)]:
        return said[0]
    if not any(amounts[path] for path in in_records):
        raise WorkbenchError(
            f"{source} has no field that holds text. Its fields are: "
            f"{', '.join(in_records) or 'none'}."
        )
    return max(in_records, key=amounts.__getitem__)


def spelled_as_in(paths: Iterable[str], name: str) -> str:
    """`name`, or the one path that differs from it only in case and spaces."""
    alike = [path for path in paths if _loosely(path) == _loosely(name)]
    return alike[0] if len(alike) == 1 else name


def _loosely(name: str) -> str:
    return "".join(name.split()).casefold()


def from_json(text: str | bytes) -> Any:
    """Parse JSON. orjson rounds integers over 64 bits to floats, so `json` parses those."""
    value = orjson.loads(text)
    return json.loads(text) if _has_float(value, lambda number: abs(number) >= 2**63) else value


def as_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=_for_json, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError:  # an integer of more than 64 bits
        loose = json.dumps(value, default=_for_json)
        return json.dumps(json.loads(loose, parse_constant=lambda _: None)).encode()


def as_stored_json(value: Any) -> bytes:
    """With NaN and Infinity as Python writes them, where strict JSON would have null."""
    strict = as_json(value)
    if b"null" in strict and _has_float(value, lambda number: not math.isfinite(number)):
        return json.dumps(
            value, default=_for_json, ensure_ascii=False, separators=(",", ":")
        ).encode()
    return strict


def from_stored_json(text: str | bytes) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:  # NaN or Infinity
        return json.loads(text)


def _has_float(value: Any, such_that: Callable[[float], bool]) -> bool:
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return any(_has_float(part, such_that) for part in parts)
    return isinstance(value, float) and such_that(value)


def as_label(value: Any) -> str:
    """A value as filters and slices compare it: text as it is, anything else as in JSON."""
    if value is None or value is MISSING:
        return ""
    return value if isinstance(value, str) else as_json(value).decode().strip('"')


def _for_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
