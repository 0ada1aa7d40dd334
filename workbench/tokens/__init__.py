"""Tokens with exact UTF-8 byte spans, whatever library made them."""

from workbench.tokens.encoding import TokenSpans
from workbench.tokens.kinds import WHITESPACE, Kind, kind_of
from workbench.tokens.spans import Ints

__all__ = ["WHITESPACE", "Ints", "Kind", "TokenSpans", "kind_of"]
