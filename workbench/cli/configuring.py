"""The Config that a call describes: its --config, with the other arguments laid over it."""

import sys
import tomllib
from argparse import Namespace
from pathlib import Path
from typing import Any

from workbench.backends import TokenizerConfig
from workbench.cli.console import Console
from workbench.config import Config
from workbench.data import DataOptions, Dataset, Preparation
from workbench.errors import UsageError, WorkbenchError, did_you_mean, library_faults
from workbench.options import Options

_TOKENIZER_FLAGS = (
    "reserved_tokens",
    "strip_whitespace",
    "drop_whitespace",
    "drop_punctuation",
    "min_count",
    "max_size",
    "parse_arguments",
)


def given(call: Namespace, model: type[Options]) -> dict[str, Any]:
    """The arguments that are options of `model`."""
    return {k: v for k, v in vars(call).items() if k in model.model_fields and v is not None}


def config_of(
    call: Namespace, console: Console, *, needs_data: bool = True, **options: Any
) -> Config:
    if needs_data and not (call.source or call.config):
        raise UsageError("Give DATA, such as news.jsonl or sample:news, or --config FILE.")
    config = _load_config(call.config)
    data = given(call, DataOptions)
    for name in ("train_on", "split_by"):  # options of the export that other commands follow too
        if getattr(call, name, None) is not None:
            options[name] = getattr(call, name)
    if call.replace and len(dict(call.replace)) < len(call.replace):
        raise UsageError("--replace has one regex twice. Put the second in a group: (?:REGEX).")
    options |= given(call, Preparation) | ({"replace": dict(call.replace)} if call.replace else {})
    try:
        config = Config.of(config, getattr(call, "specs", []), **data, **options)
    except WorkbenchError as wrong:
        raise UsageError(str(wrong)) from wrong
    if hasattr(call, "settings"):
        config = config.but(tokenizers=_with_options(config.tokenizers, call))
    if (
        config.data.source.startswith("tfds:")
        and needs_data
        and not getattr(call, "progress", None)
    ):
        _download_if_needed(config, console)
    return config


def _load_config(path: str | None) -> Config:
    if path == "-":
        return Config.from_toml(sys.stdin.buffer.read().decode(), "The config")
    return Config.load(path) if path else Config()


def _with_options(entries: tuple[TokenizerConfig, ...], call: Namespace) -> list[TokenizerConfig]:
    options = {
        name: getattr(call, name) for name in _TOKENIZER_FLAGS if getattr(call, name) is not None
    }
    if call.special_strings:
        options["parse_special"] = call.special_strings == "tokens"
    if call.chat_template:
        with library_faults(f"The template {call.chat_template} can't be read"):
            options["chat_template"] = Path(call.chat_template).read_text(encoding="utf-8-sig")
    if call.accelerate is not None:  # a wish that any tokenizer can meet
        entries = tuple(entry.accelerated(call.accelerate) for entry in entries)
    options |= dict(map(_setting, call.settings))
    if not options or not entries:
        return list(entries)
    known = [entry.backend.options_model.model_fields for entry in entries]
    for name in options:
        if not any(name in fields for fields in known):
            nearest = did_you_mean(name, {option for fields in known for option in fields})
            raise UsageError(
                f'None of these tokenizers has the option "{name}".{nearest} '
                "`workbench tokenizers SPEC` lists a tokenizer's options."
            )
    return [
        entry.but(**{name: value for name, value in options.items() if name in fields})
        for entry, fields in zip(entries, known, strict=True)
    ]


def _setting(text: str) -> tuple[str, Any]:
    """The value is read as TOML where it is TOML, and otherwise as it stands."""
    name, equals, value = text.partition("=")
    if not equals:
        raise UsageError(f"Write --set as OPTION=VALUE, not {text}.")
    try:
        return name.replace("-", "_"), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name.replace("-", "_"), value


def _download_if_needed(config: Config, console: Console) -> None:
    from workbench.cli.download import download
    from workbench.data.sources.tfds_catalogue import NotPreparedError

    try:
        Dataset(config.data)
    except NotPreparedError:
        download(config.data.source, console)
