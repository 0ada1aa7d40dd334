"""A word vocabulary fitted from data."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.errors import WorkbenchError, library_faults
from workbench.tokens.spans import Ints, Mask

FORMAT_VERSION = 1
PADDING_ID = 0
DROPPED = -1


class Cut(NamedTuple):
    """Many texts cut into words that have no ids yet: token `i` is `pieces[indices[i]]`."""

    pieces: list[str]
    indices: NDArray[np.int32]
    lengths: Ints

    def counts(self, rows: Mask | None = None) -> Counter[str]:
        """How often each piece occurs in those rows, in the order first seen."""
        index = self.indices if rows is None else self.indices[np.repeat(rows, self.lengths)]
        seen = pa.array(index).value_counts()
        counts: Counter[str] = Counter()
        for position, count in zip(
            *(column.to_numpy().tolist() for column in seen.flatten()), strict=True
        ):
            piece = self.pieces[position]
            counts[piece] = counts.get(piece, 0) + count
        return counts


def distinct(words: pa.Array) -> tuple[list[str], NDArray[np.int32]]:
    encoded = words.dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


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

    def look_up(self, pieces: list[str]) -> NDArray[np.int32]:
        ids, unknown = self.ids, self.unknown_id or DROPPED
        return np.array(
            [ids.get(piece, unknown) if piece else DROPPED for piece in pieces], np.int32
        )

    def extended(self, words: list[str]) -> "Vocabulary":
        """With the new ones among `words` numbered after all that there are."""
        new = [word for word in words if word not in self.ids]
        return Vocabulary(self.ids | numbered(new, self.size), self.unknown_id)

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
