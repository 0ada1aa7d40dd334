"""What every tokenizer offers: one door for a text, one for a batch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.errors import WorkbenchError, library_faults
from workbench.options import Options
from workbench.tokens import Encoding, Ints


class Ids(NamedTuple):
    """The ids of many texts, end to end."""

    values: NDArray[np.int32]
    lengths: Ints


class Frame(NamedTuple):
    """The user's own prefix and suffix. Special tokens spelled there are control tokens."""

    prefix: str = ""
    suffix: str = ""

    def cut(self, text: str) -> tuple[str, str, str]:
        """The prefix, the data and the suffix of `text`."""
        rest = text.removeprefix(self.prefix)
        data = rest.removesuffix(self.suffix)
        return text[: len(text) - len(rest)], data, rest[len(data) :]


NO_FRAME = Frame()


@dataclass(frozen=True)
class Specials:
    """The ids that have a role."""

    before: tuple[int, ...] = ()  # what the tokenizer's own template puts around a text
    after: tuple[int, ...] = ()
    bos: int | None = None
    eos: int | None = None
    pad: int | None = None
    unknown: int | None = None


class Step(NamedTuple):
    """A line of the answer to "why this split?"."""

    cause: str
    pieces: list[str]


class Tokenizer(ABC):
    options_model: ClassVar[type[Options]] = Options
    libraries: ClassVar[tuple[str, ...]] = ()  # the distributions that decide its ids

    def __init__(self, argument: str, options: Any) -> None:
        """`argument` is what follows the colon in the SPEC, or the path."""
        self.name = self.origin = argument
        self.options = options
        self.notices: list[str] = []

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name}>"

    def encode(self, text: str, *, frame: Frame = NO_FRAME) -> Encoding:
        """The content tokens of one text, with their byte spans."""
        with library_faults(f"{self.name} failed on this text"):
            text.encode()  # a lone surrogate has no bytes to point at
            return self._encode(text, frame)

    def encode_batch(self, texts: "Sequence[str] | pa.Array", *, frame: Frame = NO_FRAME) -> Ids:
        """The content ids of many texts."""
        if isinstance(texts, str):
            raise WorkbenchError("encode_batch takes a list of texts. For one text, use encode.")
        with library_faults(f"{self.name} failed"):
            column = pa.array(texts, pa.large_string())
            if column.null_count:
                raise WorkbenchError("encode_batch takes texts, and one of these is None.")
            return self._encode_batch(column, frame)

    def decode(self, ids: "Sequence[int] | NDArray[np.integer[Any]]") -> str:
        numbers, size = [int(number) for number in ids], self.vocab_size
        for number in numbers:
            if not 0 <= number < size:
                raise WorkbenchError(
                    f"{self.name} has no id {number}. Its ids run from 0 to {size - 1}."
                )
        with library_faults(f"{self.name} can't decode these ids"):
            return self._decode(numbers)

    @property
    @abstractmethod
    def vocab_size(self) -> int:
        """One more than the highest id."""

    @property
    def specials(self) -> Specials:
        return Specials()

    @abstractmethod
    def piece(self, token_id: int) -> str:
        """The vocabulary's spelling of an id; empty for an id that is not in use."""

    def explain(self, text: str) -> list[Step]:
        """Why the text is cut as it is; empty where the library does not say."""
        return []

    def save(self, folder: Path) -> dict[str, Any]:
        """Write its files, and return what its config must say to load them from there."""
        return {}

    @abstractmethod
    def _encode(self, text: str, frame: Frame) -> Encoding: ...

    @abstractmethod
    def _encode_batch(self, texts: pa.Array, frame: Frame) -> Ids: ...

    @abstractmethod
    def _decode(self, ids: list[int]) -> str: ...
