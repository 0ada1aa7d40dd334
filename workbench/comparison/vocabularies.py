"""What two vocabularies have in common."""

from typing import Any

from workbench.backends import SubwordTokenizer, Tokenizer
from workbench.comparison.metrics import ratio

_LARGEST = 1 << 20  # beyond this it is every code point, not a vocabulary
_SHOWN = 50


class Entries:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.ids: dict[str, int] = {}
        self.forms: set[bytes] = set()
        if isinstance(tokenizer, SubwordTokenizer) and tokenizer.vocab_size < _LARGEST:
            pieces = map(tokenizer.piece, range(tokenizer.vocab_size))
            self.ids = {piece: n for n, piece in enumerate(pieces) if piece}
            surfaces = tokenizer.surfaces.to_pylist()
            self.forms = {
                tokenizer.word_start(piece) + surfaces[n] for piece, n in self.ids.items()
            }


def relation(one: Entries, other: Entries) -> dict[str, Any]:
    """Their overlap; and where they are mostly spelled and numbered alike, what changed."""
    if not (one.ids and other.ids):
        return {"overlap": None}
    shared = len(one.forms & other.forms)
    found: dict[str, Any] = {"overlap": ratio(shared, len(one.forms) + len(other.forms) - shared)}
    if len(one.ids.keys() & other.ids.keys()) >= 0.8 * min(len(one.ids), len(other.ids)):
        changes = {
            "added": [piece for piece in other.ids if piece not in one.ids],
            "removed": [piece for piece in one.ids if piece not in other.ids],
            "renumbered": [piece for piece, n in one.ids.items() if other.ids.get(piece, n) != n],
        }
        found |= {
            name: {"count": len(pieces), "first": pieces[:_SHOWN]}
            for name, pieces in changes.items()
        }
    return found
