"""One text as one tokenizer cuts it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from workbench.tokens.kinds import Kind
from workbench.tokens.spans import Ints, covered, runs

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Encoding:
    """Tokens in columns. Spans are half-open ranges of UTF-8 bytes in `text`."""

    tokenizer: str
    text: str
    ids: Ints | None  # None while a word tokenizer has no vocabulary
    starts: Ints
    ends: Ints
    kinds: NDArray[np.uint8]
    distinct_pieces: list[str]
    piece_index: Ints
    lost: Ints  # the spans of deleted characters other than whitespace, a row each
    drops_punctuation: bool = False  # by an option of its own, so that loss is expected

    def __len__(self) -> int:
        return len(self.starts)

    def __repr__(self) -> str:
        return f"<Encoding: {len(self)} tokens from {self.tokenizer}>"

    @property
    def pieces(self) -> list[str]:
        """Each token as its vocabulary spells it."""
        return [self.distinct_pieces[index] for index in self.piece_index.tolist()]

    @property
    def gaps(self) -> Ints:
        """The spans of the bytes that are in no token, a row each."""
        return runs(~covered(self.starts, self.ends, len(self.text.encode())))

    def columns(self) -> dict[str, list[Any]]:
        kind_names = [str(kind) for kind in Kind]
        return {
            "id": [None] * len(self) if self.ids is None else self.ids.tolist(),
            "piece": self.pieces,
            "start": self.starts.tolist(),
            "end": self.ends.tolist(),
            "kind": [kind_names[kind] for kind in self.kinds.tolist()],
        }

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns()).astype({"id": "Int64"})

    def _repr_html_(self) -> str:
        from workbench.render.html import notebook_html

        return notebook_html(self)
