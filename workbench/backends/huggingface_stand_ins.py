"""Control tokens in some places of a text, and the same strings as plain text in others.

The library reads special tokens everywhere or nowhere, and encoding the sections between them one
by one would change ids: many pipelines treat the start of a text differently.
"""

import secrets
from collections.abc import Iterable
from typing import Any

import numpy as np

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized")


class StandIns:
    """A twin of a tokenizer, which knows each control token under a name that no data spells."""

    def __init__(
        self, definition: str, controls: dict[int, Any], vocab_size: int, model: Any
    ) -> None:
        from tokenizers import AddedToken, Tokenizer

        self.twin = Tokenizer.from_str(definition)
        self.twin.encode_special_tokens = True
        self.names = {token_id: f"<{secrets.token_hex(16)}>" for token_id in controls}
        self.twin.add_tokens(
            [
                AddedToken(name, **{flag: getattr(controls[token_id], flag) for flag in _FLAGS})
                for token_id, name in self.names.items()
            ]
        )
        self.twin.model = model  # the one that reads text as text
        self.true_ids = np.arange(vocab_size + len(controls), dtype=np.int32)
        self.true_ids[list(map(self.twin.token_to_id, self.names.values()))] = list(self.names)

    def joined(self, sections: Iterable[str | int]) -> str:
        """For the twin: runs of text, with the control tokens between them by their stand-ins."""
        return "".join(self.names[part] if isinstance(part, int) else part for part in sections)
