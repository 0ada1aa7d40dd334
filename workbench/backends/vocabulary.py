"""A word vocabulary fitted from data."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from workbench.errors import WorkbenchError, library_faults

FORMAT_VERSION = 1
PADDING_ID = 0


@dataclass(frozen=True)
class Vocabulary:
    """Padding and unknown are ids, not words: "<unk>" in the data is a word like any other."""

    ids: dict[str, int]
    unknown_id: int | None  # None where unknown words are dropped, as Keras does

    @cached_property
    def size(self) -> int:
        return max(max(self.ids.values(), default=PADDING_ID), self.unknown_id or 0) + 1

    @cached_property
    def words(self) -> dict[int | None, str]:
        roles = {PADDING_ID: "<pad>", self.unknown_id: "<unk>"}
        return roles | {token_id: word for word, token_id in self.ids.items()}

    def save(self, path: Path) -> None:
        stored = {"version": FORMAT_VERSION, "unknown_id": self.unknown_id, "ids": self.ids}
        path.write_bytes(json.dumps(stored, ensure_ascii=False, indent=0).encode())

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        with library_faults(f"{path} can't be read as a vocabulary"):
            stored = json.loads(path.read_bytes())
            if stored["version"] != FORMAT_VERSION:
                raise WorkbenchError(f"{path} is from a newer workbench. Upgrade to read it.")
            return cls(stored["ids"], stored["unknown_id"])


def numbered(words: list[str], first_id: int) -> dict[str, int]:
    return {word: token_id for token_id, word in enumerate(words, first_id)}


def coverage_curve(counts: Counter[str], points: int = 60) -> list[tuple[int, float]]:
    """For some numbers of words, the share of all tokens that the most frequent ones cover."""
    if not counts:
        return []
    running = np.cumsum(sorted(counts.values(), reverse=True))
    sizes = np.unique(np.geomspace(1, len(running), points).round().astype(int))
    return [(int(size), float(running[size - 1] / running[-1])) for size in sizes]
