"""From a SPEC with its options to a working tokenizer."""

import threading
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic import ConfigDict, Field

from workbench import stored_defaults
from workbench.backends.base import Tokenizer
from workbench.backends.families import family_of, is_path
from workbench.backends.word import WordTokenizer
from workbench.confinement import allowed
from workbench.errors import WorkbenchError, library_faults
from workbench.options import Options
from workbench.paths import CONFIG_FILE, is_bundle


class TokenizerConfig(Options):
    """A SPEC, a name, and beside them the options of the SPEC's family.

    Those are checked on loading, so a config opens even when one tokenizer's file is missing.
    """

    model_config = ConfigDict(extra="allow")

    spec: str = Field(min_length=1)
    name: str | None = Field(default=None, min_length=1)

    @property
    def label(self) -> str:
        return self.name or self.spec

    @property
    def options(self) -> dict[str, Any]:
        return {key: value for key, value in (self.model_extra or {}).items() if value is not None}

    def with_paths(self, move: Callable[[str], str]) -> "TokenizerConfig":
        """The same tokenizer under the same name, with `move` applied to each path."""
        changes = {"spec": move(self.spec)} if is_path(self.spec) else {}
        if vocabulary := self.options.get("vocabulary"):
            changes["vocabulary"] = move(str(vocabulary))
        named = {"name": self.label} if changes.get("spec", self.spec) != self.spec else {}
        return self.but(**changes, **named)

    def unbundled(self) -> "TokenizerConfig":
        """Where the SPEC is a bundle, the tokenizer that the bundle was made with."""
        if not (is_path(self.spec) and is_bundle(folder := allowed(self.spec))):
            return self
        with library_faults(f"The bundle {self.spec} has no readable {CONFIG_FILE}"):
            stored = tomllib.loads(allowed(folder / CONFIG_FILE).read_text(encoding="utf-8"))
            inner = self.parse(stored["tokenizers"][0], self.spec)
        moved = inner.with_paths(lambda path: str(folder.resolve() / path))
        return moved.as_stored().but(name=self.label, **self.options)

    def written_out(self) -> "TokenizerConfig":
        """To be stored: with the value of every option, so that no later default can change it."""
        return self._with_options({}, Options.in_full)

    def as_stored(self) -> "TokenizerConfig":
        """Read from a file: an option that it leaves out has its stored default."""
        with suppress(WorkbenchError):  # loading says what is wrong
            family, _ = family_of(self.spec)
            return self._with_options(
                stored_defaults.of_tokenizer(family.stored_name), Options.chosen
            )
        return self

    def _with_options(
        self, defaults: dict[str, Any], listed: Callable[[Options], dict[str, Any]]
    ) -> "TokenizerConfig":
        with suppress(WorkbenchError):
            if self.unbundled() is self:  # a bundle's options are in the bundle
                model = self.backend.options_model
                known = {name: defaults[name] for name in model.model_fields if name in defaults}
                options = listed(model.parse(known | self.options, self.label))
                # Left out, this one is a question that has not been answered yet.
                options["parse_special"] = self.options.get("parse_special")
                given = {name: value for name, value in options.items() if value is not None}
                return TokenizerConfig(spec=self.spec, name=self.name, **given)
        return self

    @property
    def backend(self) -> type[Tokenizer]:
        family, _ = family_of(self.unbundled().spec)
        return family.backend

    def accelerated(self, is_on: bool) -> "TokenizerConfig":
        has_engine = "accelerate" in self.backend.options_model.model_fields
        return self.but(accelerate=is_on) if has_engine else self

    def checked_options(self) -> Options:
        return self.backend.options_model.parse(self.unbundled().options, self.label)

    def load(self) -> Tokenizer:
        family, argument = family_of(self.unbundled().spec)
        options = self.checked_options()
        with library_faults(f"{self.label} can't be loaded"):
            tokenizer = self.backend(argument, options)
        tokenizer.name, tokenizer.family = self.label, family.stored_name
        if tokenizer.origin == argument:
            tokenizer.origin = self.spec
        return tokenizer


def load_tokenizer(spec: str | Path, **options: Any) -> Tokenizer:
    """Load a tokenizer by its SPEC, such as "spacy:en" or a path, with its family's options."""
    return TokenizerConfig.parse({"spec": str(spec), **options}, str(spec)).load()


class Portable:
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
        # A cluster's worker has threads, which most tokenizers can't be shared by.
        tokenizer = _load_for(self._key, threading.get_ident(), self._config.model_dump_json())
        if self._vocabulary and isinstance(tokenizer, WordTokenizer):
            tokenizer.vocabulary = self._vocabulary
        return tokenizer


@lru_cache(maxsize=64)
def _load_for(key: str, thread: int, config: str) -> Tokenizer:
    return TokenizerConfig.model_validate_json(config).load()
