"""The tokenizers. A plug-in subclasses WordTokenizer or SubwordTokenizer."""

from workbench.backends.base import Affixes, Encoding, Ids, Step, Tokenizer, TokenRoles
from workbench.backends.loading import load_entry, load_tokenizer
from workbench.backends.subword.base import SubwordTokenizer
from workbench.backends.word.base import WordTokenizer
from workbench.config.tokenizers import SubwordOptions, WordOptions

__all__ = [
    "Affixes",
    "Encoding",
    "Ids",
    "Step",
    "SubwordOptions",
    "SubwordTokenizer",
    "TokenRoles",
    "Tokenizer",
    "WordOptions",
    "WordTokenizer",
    "load_entry",
    "load_tokenizer",
]
