"""How the command line and the app name an option in a message."""

import shlex

from workbench.config.base import Flag, OptionInfo, Options
from workbench.config.data import DataOptions, Preparation
from workbench.config.export import ExportOptions, OutputOptions
from workbench.config.file import Config
from workbench.config.jobs import CompareOptions, TrainOptions, WorkerOptions
from workbench.config.tokenizers import AcceleratedOptions, WordOptions
from workbench.errors import Option, worded

# Where two have an option of the same name, a message means the first one's.
_MODELS = (
    DataOptions,
    Preparation,
    ExportOptions,
    OutputOptions,
    CompareOptions,
    TrainOptions,
    WordOptions,
    AcceleratedOptions,
    WorkerOptions,
    Config,
)


def option_info(name: str) -> OptionInfo:
    """A name that no model declares is a command's own argument, such as verify's `data`."""
    declared = (model.describe()[name] for model in _MODELS if name in model.describe())
    undeclared = OptionInfo(name, name, str, True, None, "", "", Flag())
    return next(declared, undeclared)


def as_flag(option: Option) -> str:
    """Option("split", "all") is `--split all`, and Option("header", False) is `--no-header`."""
    info, value = option_info(option.name), option.value
    if value is None:
        return info.flag
    if info.offered.words:
        value = next(word for word, meaning in info.offered.words.items() if meaning == value)
    if isinstance(value, bool):
        return info.flag if value else info.flag.replace("--", "--no-")
    values = (value or [""]) if isinstance(value, list) else [value]
    return " ".join(f"{info.flag} {shlex.quote(str(item))}" for item in values)


def as_control(option: Option) -> str:
    """Option("split", "all") is “Split: all”."""
    info, value = option_info(option.name), option.value
    if value is None or (value is True and not info.is_optional and not info.offered.words):
        return f"“{info.label}”"
    if isinstance(value, bool):
        value = "yes" if value else "no"
    if isinstance(value, list):
        value = ", ".join(value) or "none"
    return f"“{info.label}: {value}”"


def in_app_words(message: str) -> str:
    return worded(message, as_control)


def as_arguments(options: Options) -> list[str]:
    """The flags that give a command these options."""
    arguments = []
    for name, value in options.non_defaults().items():
        flag = options.describe()[name].flag
        if isinstance(value, bool):
            arguments.append(flag if value else flag.replace("--", "--no-"))
        else:
            arguments += [
                f"{flag}={item}" for item in (value if isinstance(value, list) else [value])
            ]
    return arguments
