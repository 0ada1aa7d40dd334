"""Reading the text of a special token as plain text, where the library can't.

`encode_special_tokens` only stops the library from looking for added tokens. T5's model also has
</s> as a piece, so such pieces are renamed to something that no text contains.
"""

import secrets
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import orjson

_UNMATCHABLE = "\uffff "  # a noncharacter, and a space, which no pre-tokenizer leaves in a word
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized")


def matchable_pieces(tokenizer: Any, special_tokens: Mapping[str, int]) -> set[str]:
    """The special tokens to hide, or none where text can't yield any.

    `tokenizer` has `encode_special_tokens` on. A padding token such as "!" is ordinary text too.
    """
    model = tokenizer.model
    pieces = {
        piece
        for piece in special_tokens
        if len(piece.strip()) > 1 and not piece.isalnum() and model.token_to_id(piece) is not None
    }
    unknown = getattr(model, "unk_token", None)
    for piece in pieces:
        for text in (piece, f"a{piece}a", f"a {piece} a"):
            found = tokenizer.encode(text, add_special_tokens=False)
            # The unknown id is what text with no piece gets anyway.
            if special_tokens[piece] in found.ids and piece != unknown:
                return pieces
    return set()


def with_hidden_pieces(definition: str, pieces: set[str]) -> dict[str, Any]:
    """The definition of its model, with the same ids and scores."""
    model: dict[str, Any] = orjson.loads(definition)["model"]

    def hidden(piece: str) -> str:
        return _UNMATCHABLE + piece if piece in pieces else piece

    if isinstance(model["vocab"], list):  # Unigram
        for entry in model["vocab"]:
            if entry[0] in pieces:
                entry[0] = hidden(entry[0])
        return model | {"type": "Unigram"}
    model["vocab"] = {hidden(piece): token_id for piece, token_id in model["vocab"].items()}
    if model.get("unk_token"):
        model["unk_token"] = hidden(model["unk_token"])
    if "merges" in model:
        prefix = model.get("continuing_subword_prefix") or ""
        pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
        model["merges"] = [
            [left, right]
            for left, right in pairs
            if pieces.isdisjoint((left, right, left + right.removeprefix(prefix)))
        ]
    return model


class AliasedTokenizer:
    """A copy of a tokenizer that knows each special token under a random alias.

    This gives special tokens in some places of a text, and plain text for the same strings in
    others. The library matches them everywhere or nowhere, and encoding the sections one by one
    would change the ids, since many pipelines treat the start of a text differently.
    """

    def __init__(
        self, definition: str, special_tokens: dict[int, Any], vocab_size: int, model: Any
    ) -> None:
        from tokenizers import AddedToken, Tokenizer

        self.twin = Tokenizer.from_str(definition)
        self.twin.encode_special_tokens = True
        self.names = {token_id: f"<{secrets.token_hex(16)}>" for token_id in special_tokens}
        self.twin.add_tokens(
            [
                AddedToken(
                    name, **{flag: getattr(special_tokens[token_id], flag) for flag in _FLAGS}
                )
                for token_id, name in self.names.items()
            ]
        )
        self.twin.model = model  # the one that reads text as text
        self.true_ids = np.arange(vocab_size + len(special_tokens), dtype=np.int32)
        self.true_ids[list(map(self.twin.token_to_id, self.names.values()))] = list(self.names)

    def joined(self, sections: Iterable[str | int]) -> str:
        """Join runs of text and special token ids into one text, with each token as its alias."""
        return "".join(self.names[part] if isinstance(part, int) else part for part in sections)
