"""A word vocabulary fitted from data."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count, repeat
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

from workbench.errors import WorkbenchError, library_faults

FORMAT_VERSION = 1
PADDING_ID = 0
DROPPED = -1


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
        found = map(self.ids.get, pieces, repeat(self.unknown_id or DROPPED))
        return np.fromiter(found, np.int32, len(pieces))

    def extended(self, words: list[str]) -> "Vocabulary":
        """With the new ones among `words` numbered after all that there are."""
        new = [word for word in words if word not in self.ids]
        return Vocabulary(self.ids | numbered(new, self.size), self.unknown_id)

    def save(self, path: Path) -> None:
        stored = {"version": FORMAT_VERSION, "unknown_id": self.unknown_id, "ids": self.ids}
        path.write_bytes(orjson.dumps(stored, option=orjson.OPT_INDENT_2))

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        with library_faults(f"{path} can't be read as a vocabulary"):
            stored = orjson.loads(path.read_bytes())
            if stored["version"] != FORMAT_VERSION:
                raise WorkbenchError(f"{path} is from a newer workbench. Upgrade to read it.")
            return cls(stored["ids"], stored["unknown_id"])


def numbered(words: list[str], first_id: int) -> dict[str, int]:
    return dict(zip(words, count(first_id)))
