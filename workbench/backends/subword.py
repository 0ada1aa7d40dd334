"""The base of tokenizers that bring a vocabulary of their own."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from datetime import date
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field

from workbench.backends.accelerator import ENGINE, MISMATCH, Accelerator, Engine
from workbench.backends.base import Frame, Ids, Tokenizer
from workbench.data.columns import text_bytes
from workbench.options import Options
from workbench.tokens import Encoding, Kind, kind_of
from workbench.tokens.placement import place
from workbench.tokens.spans import Mask
from workbench.tokens.trace import Trace

SPACE_MARKER = "\u2581"
_WORTH_ACCELERATING = 1 << 18  # bytes, or five for each id: loading the engine takes that long


class IdTable(NamedTuple):
    surfaces: NDArray[Any]
    pieces: NDArray[Any]
    kinds: NDArray[np.uint8]
    is_missing: Mask  # until it is filled in


class SubwordOptions(Options):
    parse_special: bool = False
    """Read data that spells a special token as that token, not as text."""
    chat_template: str | None = Field(default=None, json_schema_extra={"multiline": True})
    """A Jinja chat template, in place of the tokenizer's own."""
    chat_date: date | None = None
    """The day that a chat template takes for today."""
    parse_arguments: bool = False
    """Give a chat template a tool call's arguments as an object, where the data has JSON text."""


class AcceleratedOptions(SubwordOptions):
    accelerate: bool = True
    """Encode large batches with splintr, checked against the reference library as it runs."""


class SubwordTokenizer(Tokenizer):
    """A subclass gives the library's ids and what each id spells; spans follow from those."""

    controls: Mapping[str, int] = {}  # the special tokens, by their spelling
    options_in_definition: ClassVar[tuple[str, ...]] = ()  # `definition` shows their effect
    _bytes_so_far = 0  # through the bulk door

    @abstractmethod
    def ids_of(self, texts: list[str]) -> list[Any]:
        """A list or array of ids for each text, reading all of it as plain text."""

    @abstractmethod
    def surface(self, token_id: int) -> bytes:
        """The bytes of normalized text that an id stands for."""

    def normalize(self, trace: Trace) -> Trace:
        """The text as the vocabulary sees it."""
        return trace

    def unknown_surfaces(self, text: str, frame: Frame) -> list[bytes]:
        """What each unknown token stands for, where `specials` names an unknown id."""
        return []

    def piece(self, token_id: int) -> str:
        return self.surface(token_id).decode(errors="backslashreplace")

    def _kind(self, token_id: int, surface: bytes) -> Kind:
        if token_id == self.specials.unknown:
            return Kind.UNKNOWN
        return Kind.SPECIAL if token_id in self.marker_ids else kind_of(surface)

    @cached_property
    def marker_ids(self) -> frozenset[int]:
        return frozenset(self.controls.values())

    def _decode(self, ids: list[int]) -> str:
        return b"".join(map(self.surface, ids)).decode(errors="backslashreplace")

    def _encode(self, text: str, frame: Frame) -> Encoding:
        ids = self._by_reference([text], frame).values.astype(np.int64)
        used, index = np.unique(ids, return_inverse=True)
        table = self.table(used)
        surfaces = table.surfaces[ids]
        if self.specials.unknown in used:
            surfaces[ids == self.specials.unknown] = np.array(
                self.unknown_surfaces(text, frame), object
            )
        starts, ends, lost = place(self.normalize(Trace.of(text)), surfaces.tolist())
        pieces = table.pieces[used].tolist()
        return Encoding(self.name, text, ids, starts, ends, table.kinds[ids], pieces, index, lost)

    @cached_property
    def surfaces(self) -> pa.Array:
        """Every id's."""
        return pa.array(list(map(self.surface, range(self.vocab_size))), pa.binary())

    def table(self, ids: NDArray[Any]) -> IdTable:
        """What each id is, filled in for those that have been asked about."""
        table = self._table
        for token_id in np.unique(ids[table.is_missing[ids]]).tolist():
            table.surfaces[token_id] = surface = self.surface(token_id)
            table.pieces[token_id] = self.piece(token_id)
            table.kinds[token_id] = self._kind(token_id, surface)
            table.is_missing[token_id] = False  # last, since another thread may be looking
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

    def _encode_batch(self, texts: pa.Array, frame: Frame) -> Ids:
        self._bytes_so_far += len(text_bytes(texts)[0])
        is_worth_it = self._bytes_so_far >= max(_WORTH_ACCELERATING, 5 * self.vocab_size)
        if is_worth_it and self._can_accelerate(frame) and (accelerator := self._accelerator):
            if ids := accelerator.encode(texts):
                return ids
            self._accelerator, self.engine_has_erred = None, True
            self.notices.append(MISMATCH)
        return self._by_reference(texts.to_pylist(), frame)

    def _can_accelerate(self, frame: Frame) -> bool:
        return not self.reads_controls(frame)

    @cached_property
    def _accelerator(self) -> Accelerator | None:
        if not getattr(self.options, "accelerate", False):
            return None
        return Accelerator.checked(self.fast_engine, lambda texts: flatten(self.ids_of(texts)))

    def fast_engine(self, splintr: Any) -> Engine | None:
        return None

    @property
    def engine(self) -> str:
        return ENGINE if vars(self).get("_accelerator") else super().engine

    def _by_reference(self, texts: list[str], frame: Frame) -> Ids:
        if not self.reads_controls(frame):
            return flatten(self.ids_of(texts))
        return flatten([self._ids_with_controls(text, frame) for text in texts])

    def _ids_with_controls(self, text: str, frame: Frame) -> list[int]:
        ids: list[int] = []
        for section in self._sections(text, frame):
            if isinstance(section, int):
                ids.append(section)
            else:
                ids.extend(self.ids_of([self._after_a_control(section) if ids else section])[0])
        return ids

    def _after_a_control(self, section: str) -> str:
        return section

    def reads_controls(self, frame: Frame) -> bool:
        return bool(self.controls) and (
            self.options.parse_special or any(map(self.spelled, frame[:2]))
        )

    def spelled(self, text: str) -> list[str]:
        """The special tokens that the text spells."""
        return self.control_pattern.findall(text) if self.controls else []

    def spelled_in(self, texts: pa.Array, frame: Frame) -> dict[int, list[str]]:
        """The special tokens that the data spells, for each of the texts that spells any."""
        content = bytes(text_bytes(texts)[0])
        if not any(opening in content for opening in {c[:2].encode() for c in self.controls}):
            return {}
        import pyarrow.compute as pc

        matches = pc.match_substring_regex(texts, self.control_pattern.pattern)
        rows = pc.indices_nonzero(matches).to_pylist()
        found = {row: self.spelled(frame.cut(texts[row].as_py())[1]) for row in rows}
        return {row: tokens for row, tokens in found.items() if tokens}

    def settings(self) -> dict[str, Any]:
        left_out = ("accelerate", "chat_date", "chat_template", *self.options_in_definition)
        own = {name: value for name, value in super().settings().items() if name not in left_out}
        return own | {"templates": self.chat_templates(), "named": self.named_tokens()}

    def chat_templates(self) -> dict[str, str]:
        """By name: "default", and "tool_use" where it has another for that."""
        given = getattr(self.options, "chat_template", None)
        return {"default": given} if given else {}

    def named_tokens(self) -> dict[str, str]:
        """The special tokens by the names that a template may use, such as eos_token."""
        roles = {"bos": self.specials.bos, "eos": self.specials.eos, "pad": self.specials.pad}
        return {f"{role}_token": self.piece(n) for role, n in roles.items() if n is not None}

    def word_start(self, piece: str) -> bytes:
        """The space that a piece implies and does not spell, as WordPiece's do."""
        return b""

    @cached_property
    def control_pattern(self) -> re.Pattern[str]:
        longest_first = sorted(self.controls, key=len, reverse=True)
        return re.compile("|".join(map(re.escape, longest_first)))

    def _sections(self, text: str, frame: Frame) -> Iterator[str | int]:
        """Runs of plain text, and the ids of the control tokens between them."""
        cursor = 0
        if self.reads_controls(frame):
            prefix, _, suffix = (text, "", "") if self.options.parse_special else frame.cut(text)
            for start, end in [(0, len(prefix)), (len(text) - len(suffix), len(text))]:
                for control in self.control_pattern.finditer(text, start, end):
                    if control.start() not in frame.literal:
                        yield text[cursor : control.start()]
                        yield self.controls[control[0]]
                        cursor = control.end()
        yield text[cursor:]


def flatten(rows: list[Any]) -> Ids:
    lists = pa.array(rows, pa.large_list(pa.int32()))
    return Ids(lists.values.to_numpy(), np.diff(lists.offsets.to_numpy()))
