"""One Config describes a run. The app edits it, the command line runs it, a bundle holds it."""

import os
import tomllib
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_origin

import tomli_w
from pydantic import model_validator

from workbench.config import stored_defaults
from workbench.config.base import Flag, Options
from workbench.config.data import EVERY_FIELD, DataOptions, Preparation, is_path_source
from workbench.config.export import ExportOptions
from workbench.config.families import TokenizerConfig
from workbench.config.jobs import CompareOptions
from workbench.errors import (
    Option,
    UsageError,
    WorkbenchError,
    did_you_mean,
    library_errors,
)
from workbench.paths import CONFIG_FILE, absolute, allowed, relative_if_inside, write_atomically

FORMAT_VERSION = 2
MAX_TOKENIZERS = 16


class Config(Options):
    version: Literal[1, 2] = 2
    """Version 1 has the same options. It was written before some of the rules were corrected."""
    data: DataOptions = DataOptions()
    tokenizers: Annotated[tuple[TokenizerConfig, ...], Flag("-t")] = ()
    """The tokenizers. In a comparison, the first is the baseline."""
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
        with library_errors(f"The config {path} can't be read"):
            text = path.read_text(encoding="utf-8-sig")
        return cls.from_toml(text, str(path), path.parent)

    @classmethod
    def from_toml(cls, text: str, where: str, folder: Path | None = None) -> "Config":
        """Parse a config's text. Its paths are relative to `folder`, or else to the current
        folder."""
        with library_errors(f"{where} is not valid TOML"):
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
        return config.replace(
            tokenizers=[entry.with_stored_defaults() for entry in config.tokenizers]
        )

    def to_toml(self, move_path: Callable[[str], str] = str) -> str:
        """With every option written out, and `move_path` applied to each path."""
        whole = self.replace(tokenizers=[entry.with_all_options() for entry in self.tokenizers])
        return tomli_w.dumps(whole.with_paths(move_path).all_values())

    def save(self, path: str | Path) -> None:
        """Write the config to a file. Paths inside that file's folder are stored as relative
        paths."""
        folder = Path(path).resolve().parent
        text = self.to_toml(lambda inner: relative_if_inside(inner, folder))
        with library_errors(f"{path} can't be written", only=(OSError,)):
            write_atomically(Path(path), text.encode())

    def with_paths(self, move: Callable[[str], str]) -> "Config":
        source = self.data.source
        source = move(source) if source and is_path_source(source) else source
        tokenizers = [tokenizer.with_paths(move) for tokenizer in self.tokenizers]
        return self.replace(data=self.data.replace(source=source), tokenizers=tokenizers)

    def with_tokenizer_options(self, options: dict[str, Any]) -> "Config":
        """Set each option on every tokenizer that has it."""
        entries, options = list(self.tokenizers), dict(options)
        if "accelerate" in options:  # a tokenizer with no fast engine can ignore it
            is_on = options.pop("accelerate")
            entries = [entry.accelerated(is_on) for entry in entries]
        if options and entries:
            known = {name for entry in entries for name in entry.options_model.describe()}
            if unknown := [name for name in options if name not in known]:
                raise UsageError(
                    "None of these tokenizers has the option "
                    f'"{unknown[0]}".{did_you_mean(unknown[0], known)} `workbench tokenizers SPEC` '
                    "lists a tokenizer's options."
                )
            entries = [
                entry.replace(**{n: value for n, value in options.items() if entry.has_option(n)})
                for entry in entries
            ]
        return self.replace(tokenizers=entries)

    def require_tokenizers(self) -> None:
        if not self.tokenizers:
            raise UsageError(
                "No tokenizer is given. Name one, as in ", Option("tokenizers", ["spacy:en"]), "."
            )

    def tokenizer(self, label: str | None) -> TokenizerConfig:
        """The tokenizer with that name. Pass None to get the only one."""
        self.require_tokenizers()
        by_label = {tokenizer.label: tokenizer for tokenizer in self.tokenizers}
        if label is None and len(by_label) == 1:
            return self.tokenizers[0]
        if label in by_label:
            return by_label[label]
        asked = (
            "Say which tokenizer to use" if label is None else f'There is no tokenizer "{label}"'
        )
        raise UsageError(
            f"{asked}. Choose with ", Option("tokenizer"), f" among: {', '.join(by_label)}."
        )

    @classmethod
    def of(
        cls,
        data: "str | os.PathLike[str] | Config",
        tokenizers: Sequence[str | Path | dict[str, Any] | TokenizerConfig] = (),
        **options: Any,
    ) -> "Config":
        """Build a config from a source, or change another config.

        Args:
            data: A source, such as a path or "sample:news", or the Config to start from.
            tokenizers: SPECs, dicts with "spec" and options, or names from that Config.
            **options: Any options of the tables data, compare and export. Preparation options,
                such as `prefix`, apply to every text field.

        Example:
            >>> Config.of("sample:news", ["spacy:en"], format="sqlite").export.format
            'sqlite'
        """
        if not isinstance(data, str | os.PathLike | Config):
            raise UsageError(
                f"A config names its data by a path or a source, so it can't hold a "
                f"{type(data).__name__}. Pass that as data, and the config as config=."
            )
        config = data if isinstance(data, Config) else cls(data=DataOptions(source=str(data)))
        models = (DataOptions, Preparation, CompareOptions, ExportOptions)
        known = {name: info for model in models for name, info in model.describe().items()}
        for name, value in options.items():
            if name not in known:
                raise UsageError(f'There is no option "{name}".{did_you_mean(name, known)}')
            if isinstance(value, str) and get_origin(known[name].type) is tuple:
                options[name] = [value]
        of_data, preparation, of_compare, of_export = (
            {name: options[name] for name in model.describe() if name in options}
            for model in models
        )

        data_options = config.data.replace(**of_data)
        if preparation:
            by_field = {EVERY_FIELD: Preparation(), **data_options.prepare}
            prepare = {field: earlier.replace(**preparation) for field, earlier in by_field.items()}
            data_options = data_options.replace(prepare=prepare)
        export = config.export.replace(**of_export)
        if isinstance(tokenizers, str | Path | dict):
            tokenizers = [tokenizers]
        entries = [config._entry(tokenizer) for tokenizer in tokenizers]
        if entries and export.tokenizer not in [entry.label for entry in entries]:
            export = export.replace(tokenizer=None)
        return config.replace(
            data=data_options,
            tokenizers=entries or config.tokenizers,
            compare=config.compare.replace(**of_compare),
            export=export,
        )

    def _entry(self, tokenizer: str | Path | dict[str, Any] | TokenizerConfig) -> TokenizerConfig:
        if isinstance(tokenizer, TokenizerConfig):
            return tokenizer
        if isinstance(tokenizer, dict):
            return TokenizerConfig.parse(tokenizer, "A tokenizer")
        named = (entry for entry in self.tokenizers if entry.label == str(tokenizer))
        return next(named, None) or TokenizerConfig.parse({"spec": str(tokenizer)}, "A tokenizer")
