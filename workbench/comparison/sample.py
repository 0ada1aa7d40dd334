"""The seeded sample on which spans are measured.

Each record gets a random draw, and those with the lowest draws are kept, up to a size.
"""

from dataclasses import dataclass, field

import numpy as np

from workbench.comparison.count_batch import SlicedBatch
from workbench.comparison.span_stats import SampledText
from workbench.data.sampling import draws
from workbench.tokens import Ints
from workbench.tokens.columns import byte_lengths

MOST_RECORDS, MOST_BYTES = 1200, 500_000
_LONGEST_TEXT = 50_000  # characters of one text, so that one book is not the whole sample


@dataclass
class TextSample:
    drawn: list[tuple[float, int, list[SampledText]]] = field(
        default_factory=list
    )  # draw, bytes, texts
    bound: float = 1  # the lowest draw that did not fit
    has_cut_text: bool = False

    @classmethod
    def of(cls, sliced: SlicedBatch, seed: int, ordinal: int) -> "TextSample":
        """A worker does not know its records' final numbers, so draws depend on the shard's
        position."""
        drawn = draws(sliced.batch.numbers + (ordinal << 32), seed)
        sizes = np.sum([byte_lengths(t) for t in sliced.batch.texts.values()], axis=0)
        order = np.argsort(drawn)[: MOST_RECORDS + 1]
        sizes = np.minimum(sizes[order], _LONGEST_TEXT)
        count = min(MOST_RECORDS, int(np.searchsorted(np.cumsum(sizes), MOST_BYTES, "right")))
        texts = cls.texts_of(sliced, order[:count])
        cut = [text._replace(text=text.text[:_LONGEST_TEXT]) for text in texts]
        entries = [(drawn[order[n]], int(sizes[n]), cut[n::count]) for n in range(count)]
        return cls(entries, drawn[order[count]] if count < len(order) else 1, cut != texts)

    @staticmethod
    def texts_of(sliced: SlicedBatch, rows: Ints) -> list[SampledText]:
        labels, slices = sliced.labels_and_slices
        numbers, of_rows = sliced.batch.numbers[rows].tolist(), slices[rows].tolist()
        return [
            SampledText(number, labels[position], affixes, text)
            for column, affixes in zip(
                sliced.batch.texts.values(), sliced.field_affixes, strict=True
            )
            for number, position, text in zip(
                numbers, of_rows, column.take(rows).to_pylist(), strict=True
            )
        ]

    def add(self, later: "TextSample", first_record: int) -> None:
        self.bound = min(self.bound, later.bound)
        self.has_cut_text = self.has_cut_text or later.has_cut_text
        shifted = [
            (draw, size, [text._replace(number=text.number + first_record) for text in texts])
            for draw, size, texts in later.drawn
            if draw < self.bound
        ]
        merged = sorted(
            (e for e in [*self.drawn, *shifted] if e[0] < self.bound), key=lambda e: e[0]
        )
        sizes = np.cumsum([size for _, size, _ in merged])
        count = min(MOST_RECORDS, int(np.searchsorted(sizes, MOST_BYTES, "right")))
        self.drawn = merged[:count]
        self.bound = merged[count][0] if count < len(merged) else self.bound

    @property
    def texts(self) -> list[SampledText]:
        return sorted(
            (text for _, _, texts in self.drawn for text in texts), key=lambda t: t.number
        )

    @property
    def records(self) -> int:
        return len(self.drawn)

    @property
    def is_everything(self) -> bool:
        return self.bound == 1 and not self.has_cut_text
