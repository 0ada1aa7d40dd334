"""The fast engine: splintr, which is ten times as fast as the reference libraries.

Its ids are checked against the reference on hard strings when it is loaded, on each code point when
it first occurs, and on a sample of every batch. A record that has a code point on which the two
differ is encoded by the reference.
"""

import threading
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.backends.base import Ids
from workbench.errors import Option, WorkbenchError, library_errors
from workbench.tokens.columns import CODE_POINTS, Characters, as_lists, row_sums, text_bytes
from workbench.tokens.spans import Mask, bounds_of

ENGINE = "splintr-rs"
MISMATCH = "The fast engine gave other ids than the reference library, which takes over."
_SPOT_CHECKED_SHARE = 1 / 1024  # of a batch's bytes; the reference is 15 times slower on them
_LONGEST_SPOT_CHECK = 1 << 14
_RARE_SCRIPTS = slice(0x10000, 0x17000)
SEPARATOR, SEPARATOR_ID = "\x16|\x16", 1 << 30  # an added token that separates joined texts
_JOINED_BYTES = 4 << 20
_HARD_STRINGS = [
    "",
    " ",
    "  two  spaces,\ta tab \n\n  and a line end\r\n ",
    "I'll DON'T it's 'quoted' we'VE 1234567.89 3rd a1b2 __init__ <a href=x>...</a>",
    "Café Cafe\u0301 İzmir STRAßE ﬁn ½ ㍿ 한글 中文かな मेरी किताब مرحبا Привет ไทย",
    "🦉 👩\u200d🔬 🇩🇪 ❤\ufe0f a\u00a0b\u3000c\u200bd",
    "x" * 99 + " " + "y" * 101 + " " + "!" * 70 + " " * 70 + "end",
]
Reference = Callable[[list[str]], Ids]


class EngineError(WorkbenchError):
    """The fast engine failed a check, so all work that used it has to be redone."""


class SplintrEngine(NamedTuple):
    """A splintr tokenizer of a kind that is known to match the reference."""

    tokenizer: Any
    knows_separator: bool = False
    doubtful: str = ""  # a regex for texts that go to the reference anyway
    hard_strings: tuple[str, ...] = ()  # for this tokenizer, beside the usual ones


class CheckedEngine:
    def __init__(self, engine: SplintrEngine, reference: Reference) -> None:
        self._engine, self._reference = engine, reference
        self._tried, self._differs = np.zeros((2, CODE_POINTS), bool)
        # Newer Unicode composes pairs of letters in these scripts, which probing one code point at
        # a time would miss.
        for never in (_RARE_SCRIPTS, ord(SEPARATOR[0])):
            self._tried[never] = self._differs[never] = True
        self._probing = threading.Lock()

    @classmethod
    def checked(
        cls, find: Callable[[Any], SplintrEngine | None], reference: Reference
    ) -> "CheckedEngine | None":
        """None where splintr is missing, does not cover the tokenizer, or fails a hard string."""
        try:
            import splintr

            if (engine := find(splintr)) is None:
                return None
            accelerator = cls(engine, reference)
            texts = pa.array([*_HARD_STRINGS, *engine.hard_strings], pa.large_string())
            sure = texts.filter(~accelerator._for_the_reference(texts))
            return None if accelerator._differences(sure).any() else accelerator
        except (ImportError, ValueError, OSError, WorkbenchError):
            return None

    def encode(self, texts: pa.Array) -> Ids | None:
        """None if a spot check fails: then nothing that this engine gave can be trusted."""
        unsure = self._for_the_reference(texts)
        sure = texts.filter(~unsure) if unsure.any() else texts
        ids = self._fast(sure)
        if not self._passes_spot_check(sure, ids):
            return None
        if not unsure.any():
            return ids
        theirs = self._reference(texts.filter(unsure).to_pylist())
        lengths = np.zeros(len(texts), np.int64)
        lengths[~unsure] = ids.lengths
        places = np.repeat(bounds_of(lengths)[:-1][unsure], theirs.lengths)
        lengths[unsure] = theirs.lengths
        return Ids(np.insert(ids.values, places, theirs.values), lengths)

    def _fast(self, texts: pa.Array) -> Ids:
        """Texts are joined, which saves a Python object for each, and keeps splintr in this
        thread."""
        is_joined = self._engine.knows_separator and len(texts) > 1
        strings = _joined(texts) if is_joined else texts.to_pylist()
        with library_errors(
            "The fast engine failed", "Turn it off with ", Option("accelerate", False), "."
        ):
            content, bounds = self._engine.tokenizer.encode_batch_flat(strings)
        values, starts = np.frombuffer(content, np.int32), np.frombuffer(bounds, np.int64)
        if not is_joined:
            return Ids(values, np.diff(starts))
        is_id = values != SEPARATOR_ID
        separators = np.flatnonzero(~is_id)
        ends = np.sort(np.concatenate([separators, starts[1:]]))
        if len(ends) != len(texts):
            raise ValueError("the fast engine lost count of the texts")
        return Ids(values[is_id], np.diff(ends - np.searchsorted(separators, ends), prepend=0))

    def _for_the_reference(self, texts: pa.Array) -> Mask:
        characters = Characters(texts)
        present = characters.distinct()
        with self._probing:
            if len(new := present[~self._tried[present]]):
                probes = pa.array(map(_probe, new.tolist()), pa.large_string())
                self._differs[new] = self._differences(probes)
                self._tried[new] = True
        unsure = np.zeros(len(texts), bool)
        if self._differs[present].any():
            unsure |= characters.found(self._differs).counts > 0
        if self._engine.doubtful:
            found = pc.match_substring_regex(texts, self._engine.doubtful)
            unsure |= found.to_numpy(zero_copy_only=False)
        return unsure

    def _passes_spot_check(self, texts: pa.Array, ids: Ids) -> bool:
        content, offsets = text_bytes(texts)
        if not content:
            return not len(ids.values)
        # Check the records at evenly spaced bytes. The start depends on the content, so it varies.
        count = int(len(texts) * _SPOT_CHECKED_SHARE) + 1
        start = zlib.crc32(content[:4096]) / (1 << 32)
        picked = (np.arange(count) + start) * len(content) / count
        rows = np.unique(np.searchsorted(offsets[1:-1], picked, "right"))
        bounds, whole = bounds_of(ids.lengths), texts.take(rows).to_pylist()
        excerpts = [text[:_LONGEST_SPOT_CHECK] for text in whole]
        found = [
            ids.values[bounds[row] : bounds[row + 1]]
            if excerpt == text
            else self._fast(pa.array([excerpt], pa.large_string())).values
            for row, text, excerpt in zip(rows, whole, excerpts, strict=True)
        ]
        return np.array_equal(np.concatenate(found), self._reference(excerpts).values)

    def _differences(self, texts: pa.Array) -> Mask:
        ours, theirs = self._fast(texts), self._reference(texts.to_pylist())
        same = ours.lengths == theirs.lengths
        one, other = (ids.values[np.repeat(same, ids.lengths)] for ids in (ours, theirs))
        differs: Mask = ~same | (row_sums(one != other, bounds_of(ours.lengths * same)) > 0)
        return differs


def _joined(texts: pa.Array) -> list[str]:
    """Join the texts into one. A large batch becomes several, which splintr spreads over the
    cores."""
    _, group_sizes = np.unique(text_bytes(texts)[1][:-1] // _JOINED_BYTES, return_counts=True)
    separator = pa.scalar(SEPARATOR, pa.large_string())
    joined: list[str] = pc.binary_join(as_lists(texts, group_sizes), separator).to_pylist()
    return joined


def _probe(point: int) -> str:
    """A test string that has the character in every context in which the engines may differ.

    It stands next to each character class that pre-tokenizers tell apart, and between combining
    marks that a normalizer would reorder. A rare character's bytes merge with nothing, so its class
    only shows in how the text after it is grouped: 's is one piece after a letter, and digits go in
    threes.
    """
    places = "?a?a ?? 1?100 .?. A?A\n?\n e\u0345?\u0334 e?\u0301 '?s ?'s ?"
    return places.replace("?", chr(point))
