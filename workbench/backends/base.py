"""The interface of every tokenizer: `encode` for one text with spans, and `encode_batch` for
ids."""

import hashlib
import json
import operator
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.backends.tensorflow import in_graph, through_python
from workbench.backends.vocabulary import Vocabulary
from workbench.config import Preparation, TokenizerConfig, stored_defaults
from workbench.config.base import Options
from workbench.errors import WorkbenchError, library_errors
from workbench.progress import count_of
from workbench.render.token_view import notebook_html
from workbench.tokens import Ints, TokenSpans
from workbench.tokens.spans import bounds_of

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Ids:
    """The ids of many texts, stored end to end.

    It is a sequence with one array of ids for each text. `values` and `lengths` are the flat form.

    Example:
        >>> import workbench
        >>> ids = workbench.load_tokenizer("bytes").encode_batch(["ab", "", "c"])
        >>> len(ids), ids.tolist(), ids.values.tolist(), ids.lengths.tolist()
        (3, [[97, 98], [], [99]], [97, 98, 99], [2, 0, 1])
    """

    values: NDArray[np.int32]
    lengths: Ints

    @classmethod
    def of(cls, rows: list[Any]) -> "Ids":
        """From a list or array of ids for each text."""
        lists = pa.array(rows, pa.large_list(pa.int32()))
        return cls(lists.values.to_numpy(), np.diff(lists.offsets.to_numpy()))

    @cached_property
    def _bounds(self) -> Ints:
        return bounds_of(self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, position: Any) -> Any:
        """One text's ids, or for a slice a list of those."""
        rows = range(len(self))[position]
        if isinstance(rows, range):
            return [self[row] for row in rows]
        return self.values[self._bounds[rows] : self._bounds[rows + 1]]

    def __iter__(self) -> Iterator[NDArray[np.int32]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<Ids: {count_of(len(self), 'text')}, {count_of(len(self.values), 'token')}>"

    def tolist(self) -> list[list[int]]:
        return [row.tolist() for row in self]


class Encoding(TokenSpans):
    """The tokens of one text, with their exact byte spans. It draws itself in a notebook.

    Attributes:
        ids: Each token's id. None while a word tokenizer has no vocabulary.
        pieces: Each token as the vocabulary writes it.
        starts, ends: Each token's half-open range of UTF-8 bytes in `text`.
        kinds: Each token's `Kind`, as a number.
        gaps: The byte ranges that are in no token.
        lost: The byte ranges of the characters, other than whitespace, that the tokenizer deleted.
    """

    def __repr__(self) -> str:
        return f"<Encoding: {count_of(len(self), 'token')} from {self.tokenizer}>"

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each token, with its id, piece, start, end and kind."""
        import pandas as pd

        return pd.DataFrame(self.columns()).astype({"id": "Int64"})

    def _repr_html_(self) -> str:
        return notebook_html(self)


class Affixes(NamedTuple):
    """The user's own prefix and suffix. The text of a special token in them is read as that
    token."""

    prefix: str = ""
    suffix: str = ""
    # With parse_special: the positions of special tokens that still stay text.
    literal: tuple[int, ...] = ()

    @classmethod
    def of(cls, preparation: Preparation) -> "Affixes":
        return cls(preparation.prefix, preparation.suffix)

    def cut(self, text: str) -> tuple[str, str, str]:
        """Split `text` into its prefix, its data and its suffix."""
        rest = text.removeprefix(self.prefix)
        data = rest.removesuffix(self.suffix)
        return text[: len(text) - len(rest)], data, rest[len(data) :]


NO_AFFIXES = Affixes()


@dataclass(frozen=True)
class TokenRoles:
    """The ids of the tokens that have a role, such as EOS."""

    before: tuple[int, ...] = ()  # what the tokenizer's own template puts around a text
    after: tuple[int, ...] = ()
    bos: int | None = None
    eos: int | None = None
    pad: int | None = None
    unknown: int | None = None


class Step(NamedTuple):
    """One stage of tokenizing a text, with the pieces that it gives."""

    cause: str
    pieces: list[str]


class Tokenizer(ABC):
    """A loaded tokenizer of any family. Get one from `workbench.load_tokenizer`."""

    options_model: ClassVar[type[Options]] = Options
    libraries: ClassVar[tuple[str, ...]] = ()  # the packages that its ids depend on
    releases_gil: ClassVar[bool] = False  # if so, threads can share it
    family = ""  # the stored name of its family
    special_tokens: Mapping[str, int] = {}  # with their ids
    fits_on_data: ClassVar[bool] = False  # its vocabulary is fitted, and does not come with it
    vocabulary: Vocabulary | None = None  # the fitted one
    entry: TokenizerConfig  # what it was loaded from

    def __init__(self, argument: str, options: Any) -> None:
        """`argument` is what follows the colon in the SPEC, or the path."""
        self.name = self.origin = argument
        self.options = options
        self.notices: list[str] = []
        self.switched_off: list[str] = []  # settings in its file that we ignore, such as truncation
        self.engine_mismatched = False
        self.argument = argument

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name}>"

    def encode(self, text: str, *, affixes: Affixes = NO_AFFIXES) -> Encoding:
        """Tokenize one text, and find each token's bytes. No special tokens are added.

        Args:
            text: The text. The text of a special token in it stays text, unless `parse_special`.
            affixes: A prefix and a suffix that `text` has, in which special tokens are tokens.

        Example:
            >>> import workbench
            >>> encoding = workbench.load_tokenizer("whitespace").encode("ok 🦉!")
            >>> encoding.pieces, encoding.starts.tolist(), encoding.ends.tolist()
            (['ok', '🦉!'], [0, 3], [2, 8])
        """
        if not isinstance(text, str):
            raise WorkbenchError("encode takes one text. For a list of texts, use encode_batch.")
        with library_errors(f"{self.name} failed on this text", only=(UnicodeError,)):
            text.encode()  # a lone surrogate has no bytes to point at
        return self._encode(text, affixes)

    def encode_batch(self, texts: Iterable[str], *, affixes: Affixes = NO_AFFIXES) -> Ids:
        """The ids of many texts. This is much faster than `encode`, and gives no spans.

        Args:
            texts: A list, Series, Arrow array or other iterable of texts.
            affixes: As for `encode`.

        Example:
            >>> import workbench
            >>> workbench.load_tokenizer("chars").encode_batch(["hi", "é"]).tolist()
            [[104, 105], [233]]
        """
        return self._encode_batch(text_column(texts), affixes)

    def decode(self, ids: "Sequence[int] | NDArray[np.integer[Any]]") -> str:
        with library_errors("decode takes a list of integer ids", only=(TypeError,)):
            numbers = list(map(operator.index, ids))
        size = self.vocab_size
        for number in numbers:
            if not 0 <= number < size:
                raise WorkbenchError(
                    f"{self.name} has no id {number}. Its ids run from 0 to {size - 1}."
                )
        with library_errors(f"{self.name} can't decode these ids"):
            return self._decode(numbers)

    def decode_tokens(self, encoding: Encoding) -> str:
        return self.decode(cast(Ints, encoding.ids))

    @property
    def needs_vocabulary(self) -> bool:
        """Whether a vocabulary has yet to be fitted."""
        return self.fits_on_data and self.vocabulary is None

    @property
    def is_capped(self) -> bool:
        """Whether its vocabulary has a size that no append can go beyond."""
        return True

    @property
    def leaves_out_words(self) -> bool:
        """Whether fitting leaves some words of the data without an id."""
        return False

    def special_tokens_in(self, text: str) -> list[str]:
        """The special tokens whose text occurs in `text`."""
        return []

    def special_tokens_by_row(self, texts: pa.Array, affixes: Affixes) -> dict[int, list[str]]:
        """The same for each of the texts that has any outside its affixes."""
        return {}

    def vocab_items(self) -> list[tuple[int, str, bytes]]:
        """Each id that is in use, with its piece and the bytes of text that it stands for."""
        pieces = enumerate(map(self.piece, range(self.vocab_size)))
        return [(number, piece, piece.encode()) for number, piece in pieces if piece]

    def word_start(self, piece: str) -> bytes:
        """The space that a piece implies and does not contain, as in WordPiece."""
        return b""

    @property
    @abstractmethod
    def vocab_size(self) -> int:
        """One more than the highest id."""

    def vocab_size_with(self, distinct_words: int) -> int:
        """`vocab_size`, or what it would be once it is fitted on so many words."""
        return self.vocab_size

    @property
    def roles(self) -> TokenRoles:
        return TokenRoles()

    @abstractmethod
    def piece(self, token_id: int) -> str:
        """The token as the vocabulary writes it. Empty for an id that is not in use."""

    def id_of(self, piece: str) -> int | None:
        return next((n for n in range(self.vocab_size) if self.piece(n) == piece), None)

    @property
    @abstractmethod
    def special_token_ids(self) -> frozenset[int]:
        """The ids of its special or reserved tokens."""

    @property
    def engine(self) -> str:
        """The library that `encode_batch` runs on."""
        return self.libraries[0] if self.libraries else "workbench"

    def tf_encoder(self) -> Callable[[Any], Any]:
        """For `Dataset.map`: from a batch of strings to a ragged tensor of content ids."""
        return in_graph(self) or through_python(self.encode_batch)

    def explain(self, text: str) -> list[Step]:
        """The stages that split this text. Empty if the library does not expose them."""
        return []

    def definition(self) -> bytes:
        """The content of its files. With its family and `settings`, this decides its ids."""
        return self.argument.encode()

    def settings(self) -> dict[str, Any]:
        """The options that decide its ids and are no part of `definition`.

        Those at their stored default are left out, so that a new option changes no fingerprint.
        """
        defaults = stored_defaults.of_tokenizer(self.family)
        settings = {
            name: value
            for name, value in self.options.model_dump(mode="json").items()
            if name not in defaults or value != defaults[name]
        }
        # Otherwise a plug-in that has no `definition` could change its ids unseen.
        if self.family.startswith(stored_defaults.PLUG_IN) and os.path.isfile(self.argument):  # noqa: PTH113 (Path raises on a long text)
            settings["file's hash"] = hashlib.sha256(Path(self.argument).read_bytes()).hexdigest()
        return settings

    @cached_property
    def fingerprint(self) -> str:
        """A hash that identifies the tokenizer. It does not depend on its name or its path."""
        return self.hash_of(self.family, self.settings())

    def hash_of(self, family: str, settings: dict[str, Any]) -> str:
        written = json.dumps(settings, sort_keys=True)
        return hashlib.sha256((family + written).encode() + self.definition()).hexdigest()

    def fingerprint_with_vocabulary(self, fingerprint: str) -> str:
        """Add a fitted vocabulary to a fingerprint. It is kept apart, since an append may
        grow it."""
        return fingerprint

    @property
    def whole_fingerprint(self) -> str:
        return self.fingerprint_with_vocabulary(self.fingerprint)

    def save(self, folder: Path) -> dict[str, Any]:
        """Write its files, and return what its config must say to load them from there."""
        return {}

    @abstractmethod
    def _encode(self, text: str, affixes: Affixes) -> Encoding: ...

    @abstractmethod
    def _encode_batch(self, texts: pa.Array, affixes: Affixes) -> Ids: ...

    @abstractmethod
    def _decode(self, ids: list[int]) -> str: ...


def text_column(texts: Iterable[str]) -> pa.Array:
    if hasattr(texts, "columns"):
        raise WorkbenchError("This takes a list of texts. Pass one column of the table.")
    if isinstance(texts, str):
        raise WorkbenchError("This takes a list of texts. For one text, use encode.")
    with library_errors("These are not all texts"):
        column = pa.array(texts, pa.large_string())
    if column.null_count:
        raise WorkbenchError("These are not all texts: one is None.")
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
