"""Conditions on a record's fields, such as `lang=de`, `stars>=4`, `text~regex`, `len(text)<99`."""

import operator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workbench.config.data import Condition, as_number
from workbench.data.fields import as_label
from workbench.data.preparation import UserPattern
from workbench.errors import WorkbenchError

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Filter:
    field: str
    relation: str
    wanted: str
    of_length: bool

    @classmethod
    def parse(cls, condition: str) -> "Filter":
        return cls(*Condition.parse(condition))

    def passes(self, value: Any) -> bool:
        """For a list, any item may match. For `!=` and `!~`, no item may match."""
        if self.of_length:
            value = len(value if isinstance(value, list) else as_label(value))
        found = any(map(self._holds, value if isinstance(value, list) else [value]))
        return found != self.relation.startswith("!")

    def _holds(self, value: Any) -> bool:
        label = as_label(value)
        if "~" in self.relation:
            return self._pattern.is_in(label)
        if self.relation not in _ORDERS:
            if type(value) is float or (type(value) is int and "." in self.wanted):
                return bool(value == as_number(self.wanted))
            if label == f"{self.wanted}.0":  # as pandas writes whole numbers in a column with gaps
                return self.wanted.removeprefix("-").isdecimal()
            return label == (self.wanted.lower() if type(value) is bool else self.wanted)
        if (number := value if type(value) is float else as_number(label)) is None and label:
            raise WorkbenchError(
                f'The filter on "{self.field}" compares numbers, but a record has "{label[:40]}".'
            )
        return number is not None and bool(_ORDERS[self.relation](number, float(self.wanted)))

    @cached_property
    def _pattern(self) -> UserPattern:
        return UserPattern(self.wanted)
