"""The span rules of docs/tokenizers.md, checked the slow and plain way."""

import unicodedata
from itertools import pairwise

from tests.support import rows_of
from workbench.backends import Affixes
from workbench.tokens import WHITESPACE


def check_spans(encoding):
    data = encoding.text.encode()
    spans = list(zip(encoding.starts.tolist(), encoding.ends.tolist(), strict=True))
    assert len(spans) == len(encoding.kinds) == len(encoding.pieces)
    assert all(0 <= start <= end <= len(data) for start, end in spans)
    for (start, end), (next_start, next_end) in pairwise(spans):
        assert start <= next_start
        if next_start < min(end, next_end):
            # Only what normalization changed may be shared, and then as whole characters.
            both = data[next_start : min(end, next_end)].decode()
            assert unicodedata.normalize("NFKD", both).lower() != both or not both.isascii()

    in_token = {byte for start, end in spans for byte in range(start, end)}
    in_gap = {byte for start, end in encoding.gaps.tolist() for byte in range(start, end)}
    assert in_gap == set(range(len(data))) - in_token
    lost = {byte for start, end in encoding.lost.tolist() for byte in range(start, end)}
    offset = 0
    for character in encoding.text:
        own = set(range(offset, offset := offset + len(character.encode())))
        if character in WHITESPACE:
            assert not own & lost
        elif own & in_gap:
            assert own <= lost, f"{character!r} is deleted and not reported"


def check_batch_agrees(tokenizer, texts, affixes=Affixes()):  # noqa: B008
    encodings = [tokenizer.encode(text, affixes=affixes) for text in texts]
    assert rows_of(tokenizer.encode_batch(texts, affixes=affixes)) == [
        e.ids.tolist() for e in encodings
    ]
    for encoding in encodings:
        check_spans(encoding)
        assert all(0 <= token_id < tokenizer.vocab_size for token_id in encoding.ids)
    return encodings
