"""How release 0.1.0 treated plug-ins, for the stores and reviews that it made."""

from workbench.backends.base import Tokenizer
from workbench.backends.subword import SubwordTokenizer
from workbench.backends.word import RESHAPING, WordTokenizer
from workbench.stored_defaults import PLUG_IN


def fingerprint_in_version_1(tokenizer: Tokenizer) -> str:
    """Only a plug-in's differs from today's: it had its class's name, and fewer of its options."""
    if not tokenizer.family.startswith(PLUG_IN):
        return tokenizer.fingerprint
    chosen = tokenizer.options.chosen()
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
    if has_own_pieces or tokenizer.options.chosen().keys() & RESHAPING:
        return []
    names = RESHAPING - {"lower"} if tokenizer.lowers_first else RESHAPING
    return sorted(name for name in names if getattr(tokenizer.options, name))
