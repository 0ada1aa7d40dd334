"""Tokenizer families, one file each. A plug-in subclasses one of the two bases named here."""

from workbench.backends.base import Frame, Ids, Specials, Step, Tokenizer
from workbench.backends.loading import TokenizerConfig, load_tokenizer
from workbench.backends.subword import SubwordOptions, SubwordTokenizer
from workbench.backends.word import WordOptions, WordTokenizer

__all__ = [
    "Frame",
    "Ids",
    "Specials",
    "Step",
    "SubwordOptions",
    "SubwordTokenizer",
    "Tokenizer",
    "TokenizerConfig",
    "WordOptions",
    "WordTokenizer",
    "load_tokenizer",
]
