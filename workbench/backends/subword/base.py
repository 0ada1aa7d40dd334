"""The base class of tokenizers that come with a vocabulary."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.backends.base import Affixes, Encoding, Ids, Tokenizer
from workbench.backends.subword.fast_engine import ENGINE, MISMATCH, CheckedEngine, SplintrEngine
from workbench.config.base import Options
from workbench.config.tokenizers import SubwordOptions
from workbench.errors import library_errors
from workbench.tokens import Kind, kind_of
from workbench.tokens.columns import text_bytes
from workbench.tokens.placement import place
from workbench.tokens.spans import Mask
from workbench.tokens.trace import Trace

SPACE_MARKER = "\u2581"
# Bytes, or 5 per vocabulary entry if that is more: it pays for loading.
_WORTH_ACCELERATING = 1 << 18


class IdTable(NamedTuple):
    surfaces: NDArray[Any]
    pieces: NDArray[Any]
    kinds: NDArray[np.uint8]
    is_missing: Mask  # until it is filled in


class SubwordTokenizer(Tokenizer):
    """A subclass gives the ids of a text, and the bytes of each id. Spans are derived from
    those."""

    options_model: ClassVar[type[Options]] = SubwordOptions
    # Options that `definition` already reflects.
    options_in_definition: ClassVar[tuple[str, ...]] = ()
    _was_accelerated = False
    _bytes_so_far = 0  # that encode_batch has been given

    @abstractmethod
    def ids_of(self, texts: list[str]) -> list[Any]:
        """A list or array of ids for each text, reading all of it as plain text."""

    @abstractmethod
    def surface(self, token_id: int) -> bytes:
        """The bytes of normalized text that an id stands for."""

    def normalize(self, trace: Trace) -> Trace:
        """The text as the vocabulary sees it."""
        return trace

    def unknown_surfaces(self, text: str, affixes: Affixes) -> list[bytes]:
        """The normalized text that each unknown token stands for, in order."""
        return []

    def piece(self, token_id: int) -> str:
        return self.surface(token_id).decode(errors="backslashreplace")

    def _kind(self, token_id: int, surface: bytes) -> Kind:
        if token_id == self.roles.unknown:
            return Kind.UNKNOWN
        return Kind.SPECIAL if token_id in self.special_token_ids else kind_of(surface)

    @cached_property
    def special_token_ids(self) -> frozenset[int]:
        return frozenset(self.special_tokens.values())

    def _decode(self, ids: list[int]) -> str:
        return b"".join(map(self.surface, ids)).decode(errors="backslashreplace")

    def _encode(self, text: str, affixes: Affixes) -> Encoding:
        ids = self._by_reference([text], affixes).values.astype(np.int64)
        used, index = np.unique(ids, return_inverse=True)
        table = self.table(used)
        surfaces = table.surfaces[ids]
        if self.roles.unknown in used:
            surfaces[ids == self.roles.unknown] = np.array(
                self.unknown_surfaces(text, affixes), object
            )
        starts, ends, lost = place(self.normalize(Trace.of(text)), surfaces.tolist())
        pieces = table.pieces[used].tolist()
        return Encoding(self.name, text, ids, starts, ends, table.kinds[ids], pieces, index, lost)

    @cached_property
    def surfaces(self) -> pa.Array:
        """The `surface` of every id."""
        return pa.array(list(map(self.surface, range(self.vocab_size))), pa.binary())

    def table(self, ids: NDArray[Any]) -> IdTable:
        """The bytes, piece and kind of each id. Entries are filled in when they are first
        needed."""
        table = self._table
        for token_id in np.unique(ids[table.is_missing[ids]]).tolist():
            table.surfaces[token_id] = surface = self.surface(token_id)
            table.pieces[token_id] = self.piece(token_id)
            table.kinds[token_id] = self._kind(token_id, surface)
            table.is_missing[token_id] = False  # set last, since another thread may be reading
        return table

    @cached_property
    def _table(self) -> IdTable:
        size = self.vocab_size
        return IdTable(
            np.empty(size, object),
            np.empty(size, object),
            np.zeros(size, np.uint8),
            np.ones(size, bool),
        )

    def _encode_batch(self, texts: pa.Array, affixes: Affixes) -> Ids:
        self._bytes_so_far += len(text_bytes(texts)[0])
        is_worth_it = self._bytes_so_far >= max(_WORTH_ACCELERATING, 5 * self.vocab_size)
        if is_worth_it and self._can_accelerate(affixes) and (accelerator := self._checked_engine):
            if (ids := accelerator.encode(texts)) is not None:
                self._was_accelerated = True
                return ids
            self._checked_engine, self._was_accelerated, self.engine_mismatched = None, False, True
            self.notices.append(MISMATCH)
        return self._by_reference(texts.to_pylist(), affixes)

    def _can_accelerate(self, affixes: Affixes) -> bool:
        return not self.reads_special_tokens(affixes)

    @cached_property
    def _checked_engine(self) -> CheckedEngine | None:
        if not getattr(self.options, "accelerate", False):
            return None
        return CheckedEngine.checked(
            self.fast_engine, lambda texts: Ids.of(self._library_ids(texts))
        )

    def fast_engine(self, splintr: Any) -> SplintrEngine | None:
        return None

    @property
    def engine(self) -> str:
        return ENGINE if self._was_accelerated else super().engine

    def _by_reference(self, texts: list[str], affixes: Affixes) -> Ids:
        if not self.reads_special_tokens(affixes):
            return Ids.of(self._library_ids(texts))
        return Ids.of([self._ids_with_special_tokens(text, affixes) for text in texts])

    def _library_ids(self, texts: list[str]) -> list[Any]:
        with library_errors(f"{self.name} failed"):
            return self.ids_of(texts)

    def _ids_with_special_tokens(self, text: str, affixes: Affixes) -> list[int]:
        ids: list[int] = []
        for section in self._sections(text, affixes):
            if isinstance(section, int):
                ids.append(section)
            else:
                ids.extend(
                    self._library_ids([self._after_special_token(section) if ids else section])[0]
                )
        return ids

    def _after_special_token(self, section: str) -> str:
        return section

    def reads_special_tokens(self, affixes: Affixes) -> bool:
        return bool(self.special_tokens) and (
            self.options.parse_special or any(map(self.special_tokens_in, affixes[:2]))
        )

    def special_tokens_in(self, text: str) -> list[str]:
        """The special tokens whose text occurs in `text`."""
        return self.special_token_pattern.findall(text) if self.special_tokens else []

    def special_tokens_by_row(self, texts: pa.Array, affixes: Affixes) -> dict[int, list[str]]:
        """The same for each of the texts that has any outside its affixes."""
        content = bytes(text_bytes(texts)[0])
        if not any(opening in content for opening in {c[:2].encode() for c in self.special_tokens}):
            return {}
        import pyarrow.compute as pc

        matches = pc.match_substring_regex(texts, self.special_token_pattern.pattern)
        rows = pc.indices_nonzero(matches).to_pylist()
        found = {row: self.special_tokens_in(affixes.cut(texts[row].as_py())[1]) for row in rows}
        return {row: tokens for row, tokens in found.items() if tokens}

    def settings(self) -> dict[str, Any]:
        left_out = ("accelerate", "chat_date", "chat_template", *self.options_in_definition)
        deciding = {
            name: value for name, value in super().settings().items() if name not in left_out
        }
        return deciding | {"templates": self.chat_templates(), "named": self.named_tokens()}

    def chat_templates(self) -> dict[str, str]:
        """The templates by name: "default", and "tool_use" if there is a separate one for tools."""
        given = getattr(self.options, "chat_template", None)
        return {"default": given} if given else {}

    def named_tokens(self) -> dict[str, str]:
        """The special tokens by the names that a template may use, such as eos_token."""
        roles = {"bos": self.roles.bos, "eos": self.roles.eos, "pad": self.roles.pad}
        return {f"{role}_token": self.piece(n) for role, n in roles.items() if n is not None}

    def vocab_items(self) -> list[tuple[int, str, bytes]]:
        surfaces = self.surfaces.to_pylist()
        return [(number, piece, surfaces[number]) for number, piece, _ in super().vocab_items()]

    @cached_property
    def special_token_pattern(self) -> re.Pattern[str]:
        longest_first = sorted(self.special_tokens, key=len, reverse=True)
        return re.compile("|".join(map(re.escape, longest_first)))

    def _sections(self, text: str, affixes: Affixes) -> Iterator[str | int]:
        """The text as runs of plain text, with the ids of the special tokens between them."""
        cursor = 0
        if self.reads_special_tokens(affixes):
            prefix, _, suffix = (text, "", "") if self.options.parse_special else affixes.cut(text)
            for start, end in [(0, len(prefix)), (len(text) - len(suffix), len(text))]:
                for control in self.special_token_pattern.finditer(text, start, end):
                    if control.start() not in affixes.literal:
                        yield text[cursor : control.start()]
                        yield self.special_tokens[control[0]]
                        cursor = control.end()
        yield text[cursor:]
