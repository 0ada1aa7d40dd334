"""Special tokens that the model's own vocabulary can match in text, as T5's can </s>.

`encode_special_tokens` only stops the library from looking for added tokens. To read such text as
text, the model needs to have those pieces under a spelling that no text has.
"""

from collections.abc import Mapping
from typing import Any

import orjson

_UNMATCHABLE = "\uffff "  # a noncharacter, and a space, which no pre-tokenizer leaves in a word


def matchable_pieces(tokenizer: Any, controls: Mapping[str, int]) -> set[str]:
    """The special tokens to hide, or none where text can't yield any.

    `tokenizer` has `encode_special_tokens` on. A padding token such as "!" is ordinary text too.
    """
    model = tokenizer.model
    pieces = {
        piece
        for piece in controls
        if len(piece.strip()) > 1 and not piece.isalnum() and model.token_to_id(piece) is not None
    }
    unknown = getattr(model, "unk_token", None)
    for piece in pieces:
        for text in (piece, f"a{piece}a", f"a {piece} a"):
            found = tokenizer.encode(text, add_special_tokens=False)
            # The unknown id is what text with no piece gets anyway.
            if controls[piece] in found.ids and piece != unknown:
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
