"""What every tokenizer offers: one door for a text, one for a batch."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench import stored_defaults
from workbench.data import Preparation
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
    literal: tuple[int, ...] = ()  # with parse_special: where a special string is text all the same

    @classmethod
    def of(cls, preparation: Preparation) -> "Frame":
        return cls(preparation.prefix, preparation.suffix)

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
    releases_gil: ClassVar[bool] = False  # and can be shared by threads
    family = ""  # the stored name of its family, which loading sets

    def __init__(self, argument: str, options: Any) -> None:
        """`argument` is what follows the colon in the SPEC, or the path."""
        self.name = self.origin = argument
        self.options = options
        self.notices: list[str] = []
        self.switched_off: list[str] = []  # what its file has saved, and we do not apply
        self.engine_has_erred = False
        self._argument = argument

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

    def id_of(self, piece: str) -> int | None:
        return next((n for n in range(self.vocab_size) if self.piece(n) == piece), None)

    @property
    @abstractmethod
    def marker_ids(self) -> frozenset[int]:
        """The ids of its control or reserved tokens."""

    @property
    def engine(self) -> str:
        """What the bulk door runs on."""
        return self.libraries[0] if self.libraries else "workbench"

    def tf_encoder(self) -> Callable[[Any], Any]:
        """For `Dataset.map`: from a batch of strings to a ragged tensor of content ids."""
        from workbench.backends.tf_graph import in_graph, through_python

        return in_graph(self) or through_python(self.encode_batch)

    def explain(self, text: str) -> list[Step]:
        """Why the text is cut as it is; empty where the library does not say."""
        return []

    def definition(self) -> bytes:
        """All that decides its ids, but for its family and `settings`."""
        return self._argument.encode()

    def settings(self) -> dict[str, Any]:
        """The options that decide its ids and are no part of `definition`.

        Those at their stored default are left out, so that a new option changes no fingerprint.
        """
        defaults = stored_defaults.of_tokenizer(self.family)
        return {
            name: value
            for name, value in self.options.model_dump(mode="json").items()
            if name not in defaults or value != defaults[name]
        }

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same tokenizer, whatever its name and wherever its files lie."""
        return self.hash_of(self.family, self.settings())

    def hash_of(self, family: str, settings: dict[str, Any]) -> str:
        written = json.dumps(settings, sort_keys=True)
        return hashlib.sha256((family + written).encode() + self.definition()).hexdigest()

    def with_vocabulary(self, fingerprint: str) -> str:
        """A fitted vocabulary is no part of `fingerprint`, since an append may grow it."""
        return fingerprint

    @property
    def whole_fingerprint(self) -> str:
        return self.with_vocabulary(self.fingerprint)

    def serving_code(self, frame: Frame) -> str | None:
        """Python that defines `content_ids(text)` from the saved files in `folder`, without us."""
        return None

    def save(self, folder: Path) -> dict[str, Any]:
        """Write its files, and return what its config must say to load them from there."""
        return {}

    @abstractmethod
    def _encode(self, text: str, frame: Frame) -> Encoding: ...

    @abstractmethod
    def _encode_batch(self, texts: pa.Array, frame: Frame) -> Ids: ...

    @abstractmethod
    def _decode(self, ids: list[int]) -> str: ...
