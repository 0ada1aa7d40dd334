"""Follow each character of a text through normalization, back to where it came from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from workbench.errors import WorkbenchError
from workbench.tokens.spans import Ints, code_points

Change = Callable[[str], str]

# What a normalizer may treat as one: a character with its marks, Hangul jamo, a line end.
_CLUSTER = regex.compile(
    r"(?s)\r\n|\p{GCB=Prepend}+.?"
    r"|.[\p{M}\p{GCB=Extend}\p{GCB=SpacingMark}\p{GCB=V}\p{GCB=T}\u200d\u3131-\u318e\uffa0-\uffdc]+"
)


@dataclass(frozen=True)
class Trace:
    """Character `i` of `text` was made from `source[starts[i]:ends[i]]`."""

    source: str
    text: str
    starts: Ints
    ends: Ints

    @classmethod
    def of(cls, source: str) -> "Trace":
        positions = np.arange(len(source) + 1)
        return cls(source, source, positions[:-1], positions[1:])

    def through(self, change: Change) -> "Trace":
        """Apply a change that looks no further than a character and its marks."""
        target = change(self.text)
        if target == self.text:
            return self
        change = cache(change)
        outputs, reach = self._each_character(change)
        if "".join(outputs) != target:
            for cluster in _CLUSTER.finditer(self.text):
                _join_cluster(outputs, reach, *cluster.span(), change(cluster[0]))
        traced = self._rebuilt(outputs, reach)
        # Context may still pick another letter in the same place, as for a final sigma.
        if len(traced.text) != len(target):
            raise WorkbenchError("The normalizer changes this text in a way that can't be traced.")
        return Trace(self.source, target, traced.starts, traced.ends)

    def replacing(self, pattern: str, replacement: str) -> "Trace":
        matches = [match.span() for match in regex.finditer(pattern, self.text)]
        if not matches:
            return self
        outputs, reach = self._each_character(str)
        for start, end in matches:
            if start < end:
                _replace(outputs, reach, start, end, replacement)
            elif start < len(outputs):
                outputs[start] = replacement + outputs[start]
        return self._rebuilt(outputs, reach)

    def _each_character(self, change: Change) -> tuple[NDArray[Any], Ints]:
        """What each character becomes, and the last character that this output stands for."""
        distinct, index = np.unique(code_points(self.text), return_inverse=True)
        outputs = np.array([change(chr(point)) for point in distinct.tolist()], object)
        return outputs[index], np.arange(len(index))

    def _rebuilt(self, outputs: NDArray[Any], reach: Ints) -> "Trace":
        lengths = np.fromiter(map(len, outputs), np.int64, len(outputs))
        starts, ends = np.repeat(self.starts, lengths), np.repeat(self.ends[reach], lengths)
        return Trace(self.source, "".join(outputs), starts, ends)


def _join_cluster(outputs: NDArray[Any], reach: Ints, start: int, end: int, joint: str) -> None:
    """Where characters are normalized together, attribute the result to as few as possible."""
    if "".join(outputs[start:end]) == joint:
        return
    while end - start > 1 and outputs[end - 1] and joint[1:].endswith(outputs[end - 1]):
        end -= 1
        joint = joint.removesuffix(outputs[end])
    while end - start > 1 and outputs[start] and joint.startswith(outputs[start]):
        joint = joint.removeprefix(outputs[start])
        start += 1
    _replace(outputs, reach, start, end, joint)


def _replace(outputs: NDArray[Any], reach: Ints, start: int, end: int, output: str) -> None:
    outputs[start:end] = ""
    outputs[start], reach[start] = output, end - 1
