"""A word vocabulary fitted from data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.errors import WorkbenchError, library_errors
from workbench.tokens.spans import bounds_of

FORMAT_VERSION = 1
FILE_NAME = "vocabulary.json"
PADDING_ID = 0
DROPPED = -1
_SCANS = 16  # look-ups by scanning that take as long as building a dict of all words


@dataclass
class Vocabulary:
    """Padding and unknown are ids, not words: "<unk>" in the data is a word like any other."""

    words: pa.Array  # by id; null for padding and unknown
    unknown_id: int | None  # None where unknown words are dropped, as Keras does
    _look_ups: int = field(default=0, compare=False)

    @classmethod
    def of(cls, words: pa.Array, first_id: int, unknown_id: int | None) -> "Vocabulary":
        after = max(0, (unknown_id or 0) + 1 - first_id - len(words))
        parts = [pa.nulls(first_id, words.type), words, pa.nulls(after, words.type)]
        return cls(pa.concat_arrays(parts), unknown_id)

    @property
    def size(self) -> int:
        return len(self.words)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: n for n, word in enumerate(self.words.to_pylist()) if word is not None}

    def word(self, token_id: int) -> str:
        roles = {PADDING_ID: "<pad>", self.unknown_id: "<unk>"}
        word = self.words[token_id].as_py() if 0 <= token_id < self.size else None
        return word or roles.get(token_id, "")

    @property
    def lacking(self) -> int:
        """The result of looking up a word that has no id."""
        return self.unknown_id or DROPPED

    def look_up(self, pieces: list[str]) -> NDArray[np.int32]:
        found = map(self._ids_among(pieces).get, pieces, repeat(self.lacking))
        return np.fromiter(found, np.int32, len(pieces))

    def id_of(self, piece: str) -> int | None:
        return self._ids_among([piece]).get(piece)

    def _ids_among(self, pieces: list[str]) -> dict[str, int]:
        self._look_ups += 1
        if self._look_ups > _SCANS:
            return self.ids
        found = pc.indices_nonzero(pc.is_in(self.words, pa.array(pieces, self.words.type)))
        return dict(zip(self.words.take(found).to_pylist(), found.to_pylist(), strict=True))

    def look_up_all(self, columns: Sequence[pa.Array]) -> list[NDArray[np.int32]]:
        """Much faster per word than `look_up`, but each call hashes the whole vocabulary."""
        ids = pc.index_in(pa.chunked_array(columns), self.words).fill_null(self.lacking)
        return np.split(ids.to_numpy(), bounds_of(np.array(list(map(len, columns))))[1:-1])

    def extended(self, words: pa.Array) -> "Vocabulary":
        """A copy in which the new ones among `words` get the next free ids."""
        return Vocabulary(
            pa.concat_arrays([self.words, without(words, self.words)]), self.unknown_id
        )

    def as_json(self) -> bytes:
        stored = {"version": FORMAT_VERSION, "unknown_id": self.unknown_id}
        return orjson.dumps(stored | {"words": self.words.to_pylist()}, option=orjson.OPT_INDENT_2)

    def save(self, folder: Path) -> Path:
        (folder / FILE_NAME).write_bytes(self.as_json())
        return folder / FILE_NAME

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        with library_errors(f"{path} can't be read as a vocabulary"):
            stored = orjson.loads(path.read_bytes())
            if stored["version"] != FORMAT_VERSION:
                raise WorkbenchError(f"{path} is from a newer workbench. Upgrade to read it.")
            return cls(pa.array(stored["words"], pa.large_string()), stored["unknown_id"])


def without(words: pa.Array, others: pa.Array) -> pa.Array:
    return words.filter(pc.invert(pc.is_in(words, others)))
