"""One Config describes a run. The app edits it, the command line runs it, a bundle holds it."""

import os
import tomllib
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import tomli_w
from pydantic import Field, model_validator

from workbench import stored_defaults
from workbench.backends import TokenizerConfig
from workbench.confinement import allowed
from workbench.data import DataOptions, Preparation
from workbench.data.options import EVERY_FIELD
from workbench.data.sources import is_path
from workbench.data.splits import Splitting
from workbench.errors import UsageError, WorkbenchError, did_you_mean, library_faults
from workbench.formats import ExportOptions
from workbench.options import Options
from workbench.paths import CONFIG_FILE, absolute, relative_if_inside

FORMAT_VERSION = 2
MAX_TOKENIZERS = 16


class CompareOptions(Options):
    by: str | None = None
    """A field whose values cut the corpus into slices, such as a language or a source."""
    aligned_by: str | None = None
    """For parallel text: the field that is the same in a text and its translations."""
    reference: str | None = None
    """The slice that premiums are measured against. By default en, or else the first."""
    context_length: int = Field(default=1024, ge=1)
    """The most tokens that the model takes."""
    width: int = Field(default=1024, ge=1)
    """The width of the model's embeddings."""
    sample_seed: int = Field(default=0, ge=0)
    """Decides the sample and the intervals."""
    full: bool = False
    """Find round trips, boundaries and words on every record, not on a sample."""


class Config(Options):
    version: Literal[1, 2] = 2
    """Version 1 has the same options. It was written before some of the rules were corrected."""
    data: DataOptions = DataOptions()
    tokenizers: tuple[TokenizerConfig, ...] = ()
    compare: CompareOptions = CompareOptions()
    export: ExportOptions = ExportOptions()

    @model_validator(mode="after")
    def _tokenizers_can_be_told_apart(self) -> Self:
        if len(self.tokenizers) > MAX_TOKENIZERS:
            raise ValueError(f"at most {MAX_TOKENIZERS} tokenizers can be used at once")
        for label, count in Counter(tokenizer.label for tokenizer in self.tokenizers).items():
            if count > 1:
                raise ValueError(f'two tokenizers are called "{label}". Give one of them a name')
        return self

    @classmethod
    def load(cls, path: str | Path) -> "Config":
        """Read a config file. The paths in it are relative to that file."""
        path = allowed(path)
        path = allowed(path / CONFIG_FILE) if path.is_dir() else path
        with library_faults(f"The config {path} can't be read"):
            text = path.read_text(encoding="utf-8-sig")
        return cls.from_toml(text, str(path), path.parent)

    @classmethod
    def from_toml(cls, text: str, where: str, folder: Path | None = None) -> "Config":
        """`folder` is the one that its paths start from, where that is not the current one."""
        with library_faults(f"{where} is not valid TOML"):
            values = tomllib.loads(text)
        if isinstance(version := values.get("version"), int) and version > FORMAT_VERSION:
            raise WorkbenchError(
                f"{where} is a config of version {version}, from a newer workbench. "
                "Upgrade to use it."
            )
        tables = {
            "data": stored_defaults.filled_data(values.get("data", {})),
            "compare": stored_defaults.filled(values.get("compare", {}), stored_defaults.COMPARE),
            "export": stored_defaults.filled(values.get("export", {}), stored_defaults.EXPORT),
        }
        config = cls.parse({"version": 1, **values, **tables}, where)
        if folder:
            config = config.with_paths(
                lambda path: absolute(str(folder / os.path.expanduser(path)))
            )
        return config.but(tokenizers=[entry.as_stored() for entry in config.tokenizers])

    def to_toml(self, move_path: Callable[[str], str] = str) -> str:
        """With every option written out, and `move_path` applied to each path."""
        whole = self.but(tokenizers=[entry.written_out() for entry in self.tokenizers])
        return tomli_w.dumps(whole.with_paths(move_path).in_full())

    def save(self, path: str | Path) -> None:
        """Write it so that its paths lead to the same files from where it is saved."""
        folder = Path(path).resolve().parent
        text = self.to_toml(lambda inner: relative_if_inside(inner, folder))
        draft = folder / f".{Path(path).name}.{os.getpid()}"
        with library_faults(f"{path} can't be written"):
            draft.write_bytes(text.encode())
            draft.replace(path)

    def with_paths(self, move: Callable[[str], str]) -> "Config":
        source = self.data.source
        source = move(source) if source and is_path(source) else source
        tokenizers = [tokenizer.with_paths(move) for tokenizer in self.tokenizers]
        return self.but(data=self.data.but(source=source), tokenizers=tokenizers)

    @property
    def splitting(self) -> Splitting:
        return Splitting(self.export.split_by, self.export.splits, self.export.seed)

    def require_tokenizers(self) -> None:
        if not self.tokenizers:
            raise UsageError("No tokenizer is given. Name one with -t, such as -t spacy:en.")

    def tokenizer(self, label: str | None) -> TokenizerConfig:
        """The tokenizer of that name, or with None the only one."""
        self.require_tokenizers()
        by_label = {tokenizer.label: tokenizer for tokenizer in self.tokenizers}
        if label is None and len(by_label) == 1:
            return self.tokenizers[0]
        if label in by_label:
            return by_label[label]
        asked = (
            "Say which tokenizer to use" if label is None else f'There is no tokenizer "{label}"'
        )
        raise UsageError(f"{asked}. Choose one with -t: {', '.join(by_label)}.")

    @classmethod
    def of(cls, data: Any, tokenizers: Sequence[Any] = (), **options: Any) -> "Config":
        """From the API's arguments: a source or a Config, SPECs or dicts, and options by name."""
        if not isinstance(data, str | os.PathLike | Config):
            raise UsageError(
                f"The data is a path, a source such as sample:news, or a Config. Save a "
                f"{type(data).__name__} to a file first, as Parquet or JSON Lines."
            )
        tokenizers = [tokenizers] if isinstance(tokenizers, str | Path | dict) else tokenizers
        for key in ("fields", "keep", "filters"):
            if isinstance(options.get(key), str):
                options[key] = [options[key]]
        config = (
            data if isinstance(data, Config) else cls.parse({"data": {"source": str(data)}}, "data")
        )
        parts = {
            name: getattr(config, name)
            for name in cls.model_fields
            if name not in ("version", "tokenizers")
        }
        for name, part in parts.items():
            own = {key: options.pop(key) for key in list(options) if key in type(part).model_fields}
            parts[name] = part.parse({**part.model_dump(), **own}, name)
        if changes := {k: options.pop(k) for k in list(options) if k in Preparation.model_fields}:
            each = {EVERY_FIELD: Preparation(), **parts["data"].prepare}
            prepare = {field: how.but(**changes) for field, how in each.items()}
            parts["data"] = parts["data"].but(prepare=prepare)
        if options:
            known = [key for part in parts.values() for key in type(part).model_fields]
            unknown = next(iter(options))
            raise UsageError(
                f'There is no option "{unknown}".{did_you_mean(unknown, known)} A '
                f'tokenizer\'s own go with its SPEC, as in {{"spec": "tfds", "min_count": 2}}.'
            )
        named = {tokenizer.label: tokenizer for tokenizer in config.tokenizers}
        entries = [_entry(tokenizer, named) for tokenizer in tokenizers]
        if entries and parts["export"].tokenizer not in [entry.label for entry in entries]:
            parts["export"] = parts["export"].but(tokenizer=None)
        return config.but(**parts, tokenizers=entries or config.tokenizers)


def _entry(tokenizer: Any, named: dict[str, TokenizerConfig]) -> TokenizerConfig:
    if isinstance(tokenizer, str | Path):
        return named.get(str(tokenizer)) or TokenizerConfig.parse({"spec": str(tokenizer)}, "-t")
    if isinstance(tokenizer, TokenizerConfig):
        return tokenizer
    if not isinstance(tokenizer, dict):
        raise UsageError('Name a tokenizer by its SPEC, or by a dict with "spec" and its options.')
    return TokenizerConfig.parse(tokenizer, "A tokenizer")
