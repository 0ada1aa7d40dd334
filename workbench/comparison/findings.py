"""How often something happens, to what, and in which records."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from workbench.tokens import Ints

MAX_EXAMPLES = 100


@dataclass
class Finding:
    count: int = 0
    records: int = 0
    examples: list[tuple[int, int]] = field(default_factory=list)  # (record, count), worst first
    causes: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, counts: Ints, numbers: Ints, causes: "Counter[str] | None" = None) -> "Finding":
        """From how often it happens in each record."""
        found = np.flatnonzero(counts > 0)
        worst = found[np.argsort(-counts[found], kind="stable")[:MAX_EXAMPLES]]
        examples = list(zip(numbers[worst].tolist(), counts[worst].tolist(), strict=True))
        return cls(int(counts[found].sum()), len(found), examples, dict(+(causes or Counter())))

    def shifted(self, first_record: int) -> "Finding":
        examples = [(record + first_record, count) for record, count in self.examples]
        return Finding(self.count, self.records, examples, self.causes)

    def __add__(self, other: "Finding") -> "Finding":
        examples = sorted([*self.examples, *other.examples], key=lambda pair: (-pair[1], pair[0]))
        causes = self.causes | {c: n + self.causes.get(c, 0) for c, n in other.causes.items()}
        return Finding(
            self.count + other.count, self.records + other.records, examples[:MAX_EXAMPLES], causes
        )

    def top_causes(self, most: int = 10) -> dict[str, int]:
        return dict(sorted(self.causes.items(), key=lambda cause: (-cause[1], cause[0]))[:most])
