"""The fingerprints in the stores and reviews of release 0.1.0."""

from workbench.backends.base import Tokenizer
from workbench.backends.subword import SubwordTokenizer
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
