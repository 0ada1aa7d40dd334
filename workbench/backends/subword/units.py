"""`bytes` and `chars`: a token's id is its byte value or its code point."""

import sys
from typing import Any

import numpy as np

from workbench.backends.subword.base import SubwordTokenizer
from workbench.config.base import Options
from workbench.tokens.spans import code_points


class Bytes(SubwordTokenizer):
    options_model = Options  # it has no special tokens
    vocab_size = 256

    def ids_of(self, texts: list[str]) -> list[Any]:
        return [np.frombuffer(text.encode(), np.uint8).astype(np.int32) for text in texts]

    def surface(self, token_id: int) -> bytes:
        return bytes([token_id])


class Chars(SubwordTokenizer):
    options_model = Options  # it has no special tokens
    vocab_size = sys.maxunicode + 1

    def ids_of(self, texts: list[str]) -> list[Any]:
        return [code_points(text).view(np.int32) for text in texts]

    def surface(self, token_id: int) -> bytes:
        return chr(token_id).encode(errors="surrogatepass")
