"""Counts for each slice. They merge by addition, so the same code serves one core and a cluster."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.backends.word.batch import KEY_BITS
from workbench.pipeline.lost_text import Finding
from workbench.tokens import Ints

MAX_SLICES = 2000  # further values share one slice, so that a field of unique ids stays bounded
OTHERS = "(all others)"
GROUPS = 512  # a record's group is its number modulo this; confidence intervals resample groups
RECORDS_BY_GROUP, TOKENS_BY_GROUP = "records_by_group", "tokens_by_group"
_EXAMPLES_A_SLICE = 50


@dataclass(frozen=True)
class SliceCounts:
    """A count for each pair of a slice and a key that occurs, ordered by slice and then key."""

    slices: Ints
    keys: Ints
    counts: Ints

    @classmethod
    def of(
        cls, slices: Ints, keys: "NDArray[Any] | int", counts: "NDArray[Any] | int" = 1
    ) -> "SliceCounts":
        slices, keys, counts = np.broadcast_arrays(slices, keys, counts)
        if slices.max(initial=0) >> (63 - KEY_BITS):
            order = np.lexsort((keys, slices))
        else:  # both fit one number, which sorts faster
            order = np.argsort(slices << KEY_BITS | keys, kind="stable")
        slices, keys = slices[order].astype(np.int64), keys[order].astype(np.int64)
        firsts = np.flatnonzero(np.diff(slices, prepend=-1) | np.diff(keys, prepend=-1))
        sums = np.add.reduceat(counts[order], firsts, dtype=np.int64) if len(order) else keys
        return cls(slices[firsts], keys[firsts], sums)

    @classmethod
    def of_tokens(cls, slices: Ints, lengths: Ints, ids: NDArray[Any]) -> "SliceCounts":
        """How often each id occurs in each slice, from each row's slice and length."""
        if not slices.any():
            counts = np.bincount(ids)
            return cls.of(np.zeros(1, np.int64), np.flatnonzero(counts), counts[counts > 0])
        both, counts = np.unique(np.repeat(slices << 32, lengths) | ids, return_counts=True)
        return cls(both >> 32, both & 0xFFFFFFFF, counts)

    def within(self, position: int | None) -> tuple[Ints, Ints]:
        """The keys and counts of one slice. Pass None for all slices together."""
        if position is None:
            if not self.slices.any():
                return self.keys, self.counts
            whole = SliceCounts.of(np.zeros_like(self.slices), self.keys, self.counts)
            return whole.keys, whole.counts
        start, end = np.searchsorted(self.slices, [position, position + 1])
        return self.keys[start:end], self.counts[start:end]


@dataclass
class Counts:
    labels: list[str] = field(default_factory=list)  # of the slices, in the order first seen
    counts: dict[str, SliceCounts] = field(default_factory=dict)
    findings: dict[str, Finding] = field(default_factory=dict)
    examples: dict[str, list[int]] = field(default_factory=dict)  # the first records of each slice
    digests: list[int] = field(default_factory=list)  # of each shard's ids
    seconds: float = 0

    def add(self, later: "Counts", first_record: int) -> None:
        """Add the counts of the next shard, whose record numbers start at `first_record`."""
        positions = {label: position for position, label in enumerate(self.labels)}
        moved = []
        for label in later.labels:
            kept_label = label if label in positions or len(positions) < MAX_SLICES else OTHERS
            moved.append(positions.setdefault(kept_label, len(positions)))
            if examples := later.examples.get(label):
                both = [*self.examples.get(kept_label, []), *(first_record + n for n in examples)]
                self.examples[kept_label] = sorted(both)[:_EXAMPLES_A_SLICE]
        self.labels = list(positions)
        for name, new in later.counts.items():
            keys = (
                (new.keys + first_record) % GROUPS
                if name in (RECORDS_BY_GROUP, TOKENS_BY_GROUP)
                else new.keys
            )
            parts = [(np.array(moved, np.int64)[new.slices], keys, new.counts)]
            if old := self.counts.get(name):
                parts.insert(0, (old.slices, old.keys, old.counts))
            self.counts[name] = SliceCounts.of(*map(np.concatenate, zip(*parts, strict=True)))
        for name, finding in later.findings.items():
            self.findings[name] = self.findings.get(name, Finding()) + finding.shifted(first_record)
        self.digests += later.digests
        self.seconds += later.seconds

    def total(self, name: str, position: int | None = None) -> int:
        counts = self.counts[name]
        return int((counts.counts if position is None else counts.within(position)[1]).sum())


def first_of_each(slices: Ints, numbers: Ints, labels: list[str]) -> dict[str, list[int]]:
    order = np.argsort(slices, kind="stable")
    bounds = np.searchsorted(slices[order], np.arange(len(labels) + 1)).tolist()
    ordered = numbers[order]
    return {
        label: ordered[start : min(end, start + _EXAMPLES_A_SLICE)].tolist()
        for label, start, end in zip(labels, bounds, bounds[1:], strict=False)
    }
