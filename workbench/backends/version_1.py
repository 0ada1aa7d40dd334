"""How release 0.1.0 treated tokenizers differently, for the stores and reviews that it made."""

from typing import cast

from workbench.backends.base import Tokenizer
from workbench.backends.subword.base import SubwordTokenizer
from workbench.backends.subword.huggingface.tokenizer import HuggingFace
from workbench.backends.word.base import RESHAPING, WordTokenizer
from workbench.config.stored_defaults import PLUG_IN


def fingerprint_in_version_1(tokenizer: Tokenizer) -> str:
    """Only a plug-in's differs from today's: it hashed the class name, and fewer options."""
    if not tokenizer.family.startswith(PLUG_IN):
        return tokenizer.fingerprint
    chosen = tokenizer.options.non_defaults()
    counted = set(chosen)
    if isinstance(tokenizer, SubwordTokenizer):
        counted = counted & {"parse_special", "parse_arguments"} | {"templates", "named"}
    settings = {name: value for name, value in tokenizer.settings().items() if name in counted}
    return tokenizer.hash_of(type(tokenizer).__name__.removesuffix("Hub"), settings)


def defaults_ignored_in_version_1(tokenizer: Tokenizer) -> list[str]:
    """A word plug-in's options that are on by default, and that an export did not apply."""
    if not isinstance(tokenizer, WordTokenizer) or not tokenizer.family.startswith(PLUG_IN):
        return []
    has_own_pieces = type(tokenizer).as_piece is not WordTokenizer.as_piece
    if has_own_pieces or tokenizer.options.non_defaults().keys() & RESHAPING:
        return []
    names = RESHAPING - {"lower"} if tokenizer.lowers_first else RESHAPING
    return sorted(name for name in names if getattr(tokenizer.options, name))


def has_special_pieces(tokenizer: Tokenizer) -> bool:
    """Whether release 0.1.0 let text match its special tokens, as pieces of the vocabulary."""
    return isinstance(tokenizer, HuggingFace) and tokenizer.hides_special_pieces


def match_special_pieces(tokenizer: Tokenizer) -> None:
    cast(HuggingFace, tokenizer).match_special_pieces()
