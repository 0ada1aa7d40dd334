"""splintr, a native engine ten times as fast as the reference libraries, and never taken on trust.

It is tried on hard strings when it is loaded, and on each code point when the data first brings
it. A record with a code point on which the two differ goes to the reference. A part of every batch
is encoded by both.
"""

import threading
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.backends.base import Ids
from workbench.data.columns import CODE_POINTS, Characters, row_sums, text_bytes
from workbench.errors import WorkbenchError
from workbench.tokens.spans import Mask, bounds_of

ENGINE = "splintr-rs"
MISMATCH = "The fast engine gave other ids than the reference library, which takes over."
_SPOT_CHECKED_SHARE = 1 / 1024  # of a batch's bytes; the reference takes 15 times as long over them
_LONGEST_SPOT_CHECK = 1 << 14
_RARE_SCRIPTS = slice(0x10000, 0x17000)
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
    """Work that the fast engine had a part in has to be done again without it."""


class Accelerator:
    def __init__(self, engine: Any, doubtful: str, reference: Reference) -> None:
        self._engine, self._doubtful, self._reference = engine, doubtful, reference
        self._tried, self._differs = np.zeros((2, CODE_POINTS), bool)
        # Newer Unicode composes pairs of letters in these scripts, which no single probe shows.
        self._tried[_RARE_SCRIPTS] = self._differs[_RARE_SCRIPTS] = True
        self._lock = threading.Lock()

    @classmethod
    def checked(cls, build: Callable[[Any], Any], reference: Reference) -> "Accelerator | None":
        """None where splintr is missing, does not cover the tokenizer, or fails a hard string."""
        try:
            import splintr

            built = build(splintr)
            if built is None:
                return None
            accelerator = cls(built[0], built[1], reference)
            texts = pa.array(_HARD_STRINGS, pa.large_string())
            sure = texts.filter(~accelerator._for_the_reference(texts)).to_pylist()
            return (
                None
                if _differences(accelerator._fast(sure), reference(sure)).any()
                else accelerator
            )
        except (ImportError, ValueError, OSError):
            return None

    def encode(self, texts: pa.Array) -> Ids | None:
        """None if a spot check fails: then nothing that this engine gave can be trusted."""
        strings, unsure = texts.to_pylist(), self._for_the_reference(texts)
        apart = np.flatnonzero(unsure).tolist()
        theirs = self._reference([strings[row] for row in apart]) if apart else None
        for row in apart:
            strings[row] = ""
        ids = self._fast(strings)
        if not self._passes_spot_check(texts, strings, ids):
            return None
        if theirs is None:
            return ids
        places = np.repeat(bounds_of(ids.lengths)[apart], theirs.lengths)
        ids.lengths[apart] = theirs.lengths
        return Ids(np.insert(ids.values, places, theirs.values), ids.lengths)

    def _fast(self, texts: list[str]) -> Ids:
        values, bounds = self._engine.encode_batch_flat(texts)
        return Ids(
            np.frombuffer(values, np.int32), np.diff(np.frombuffer(bounds, "<u8")).astype(np.int64)
        )

    def _for_the_reference(self, texts: pa.Array) -> Mask:
        import pyarrow.compute as pc

        characters = Characters(texts)
        present = characters.distinct()
        with self._lock:
            if len(new := present[~self._tried[present]]):
                probes = [_probe(chr(point)) for point in new.tolist()]
                self._differs[new] = _differences(self._fast(probes), self._reference(probes))
                self._tried[new] = True
        unsure = np.zeros(len(texts), bool)
        if self._differs[present].any():
            unsure |= characters.counts(self._differs) > 0
        if self._doubtful:
            unsure |= pc.match_substring_regex(texts, self._doubtful).to_numpy(zero_copy_only=False)
        return unsure

    def _passes_spot_check(self, texts: pa.Array, strings: list[str], ids: Ids) -> bool:
        content, offsets = text_bytes(texts)
        # Bytes spread over the batch, from a start that its content decides, pick their records.
        count = (
            int(len(content) * _SPOT_CHECKED_SHARE / (len(content) / len(strings) + 1)) + 1
            if strings
            else 0
        )
        picked = (
            (np.arange(count) + zlib.crc32(content[:4096]) / (1 << 32))
            * len(content)
            / max(count, 1)
        )
        rows = np.unique(np.searchsorted(offsets[1:-1], picked, "right")).tolist()
        excerpts = [strings[row][:_LONGEST_SPOT_CHECK] for row in rows]
        bounds, expected = bounds_of(ids.lengths), self._reference(excerpts)
        found = [
            ids.values[bounds[row] : bounds[row + 1]]
            if text == strings[row]
            else self._fast([text]).values
            for row, text in zip(rows, excerpts, strict=True)
        ]
        return np.array_equal(np.concatenate([expected.values[:0], *found]), expected.values)


def _probe(character: str) -> str:
    """The character beside each class that a pre-tokenizer tells apart, and between marks of the
    highest and the lowest combining class, which a normalizer would put in order."""
    beside = [
        "",
        "a",
        "a ",
        "",
        " 1",
        "1 .",
        ". A",
        "A\n",
        "\n e\u0345",
        "\u0334 e",
        "\u0301 '",
        "s ",
    ]
    return character.join([*beside, ""])


def _differences(ours: Ids, theirs: Ids) -> Mask:
    same = ours.lengths == theirs.lengths
    one, other = (ids.values[np.repeat(same, ids.lengths)] for ids in (ours, theirs))
    differs: Mask = ~same | (row_sums(one != other, bounds_of(ours.lengths * same)) > 0)
    return differs
