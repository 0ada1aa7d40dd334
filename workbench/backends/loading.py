"""From a SPEC with its options to a working tokenizer."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from workbench.backends.base import Tokenizer
from workbench.backends.word.base import WordTokenizer
from workbench.config import TokenizerConfig
from workbench.config.families import family_of
from workbench.errors import library_errors


def load_entry(entry: TokenizerConfig) -> Tokenizer:
    """Load a tokenizer from its entry in a config."""
    unbundled = entry.unbundled()
    family, argument = family_of(unbundled.spec)
    options = entry.checked_options()
    # The constructor hands the user's files to a library, or is a plug-in's.
    with library_errors(f"{entry.label} can't be loaded"):
        tokenizer: Tokenizer = family.backend(argument, options)
    tokenizer.name, tokenizer.family, tokenizer.entry = entry.label, family.stored_name, unbundled
    if tokenizer.origin == argument:
        tokenizer.origin = entry.spec
    return tokenizer


def load_tokenizer(spec: str | Path, **options: Any) -> Tokenizer:
    """Load a tokenizer by its SPEC, such as "spacy:en" or a path, with its family's options."""
    return load_entry(TokenizerConfig.parse({"spec": str(spec), **options}, str(spec)))


class PicklableTokenizer:
    """A loaded tokenizer that pickles as its config, and is loaded once in each worker."""

    def __init__(
        self, config: TokenizerConfig, tokenizer: Tokenizer, with_vocabulary: bool = False
    ) -> None:
        self._config, self._key = config, uuid4().hex
        self._vocabulary = getattr(tokenizer, "vocabulary", None) if with_vocabulary else None
        self._local: Tokenizer | None = tokenizer

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_local": None}

    def get(self) -> Tokenizer:
        if self._local:
            return self._local
        # A cluster's worker has several threads, and most tokenizers are not thread-safe.
        tokenizer = _load_for(self._key, threading.get_ident(), self._config.model_dump_json())
        if self._vocabulary and isinstance(tokenizer, WordTokenizer):
            tokenizer.vocabulary = self._vocabulary
        return tokenizer


@lru_cache(maxsize=64)
def _load_for(key: str, thread: int, config: str) -> Tokenizer:
    return load_entry(TokenizerConfig.model_validate_json(config))
