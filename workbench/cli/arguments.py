"""Flags from options models, and the way back from a call to a Config."""

import copy
import shutil
import sys
import textwrap
import tomllib
from argparse import (
    SUPPRESS,
    Action,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    HelpFormatter,
    Namespace,
)
from collections.abc import Iterable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_origin

from workbench.cli.console import Console
from workbench.config import (
    CompareOptions,
    Config,
    DataOptions,
    ExportOptions,
    Options,
    Preparation,
    WorkerOptions,
)
from workbench.config.base import OptionInfo
from workbench.config.tokenizers import AcceleratedOptions, WordOptions
from workbench.errors import Option, UsageError, WorkbenchError, library_errors

Model = TypeVar("Model", bound=Options)
_METAVARS: dict[Any, str] = {int: "N", float: "NUMBER"}


class Parser(ArgumentParser):
    """--help describes the common options and only names the others. --help-all describes all."""

    def __init__(self, prog: str, **settings: Any) -> None:
        super().__init__(prog, allow_abbrev=False, **settings)
        self.uncommon: list[Action] = []
        self.add_uncommon("--help-all", action=_FullHelp, nargs=0, help="Describe every option.")
        self.add_uncommon(
            "--traceback",
            action="store_true",
            default=SUPPRESS,
            help="On an error, also print its traceback.",
        )

    def add_uncommon(self, *names: str, **settings: Any) -> None:
        self.uncommon.append(self.add_argument(*names, **settings))

    @property
    def documented(self) -> list[Action]:
        return [a for a in self._actions if a.help != SUPPRESS and a.dest != "help"]

    def format_usage(self) -> str:
        parts = ["usage:", self.prog]
        for action in self.documented:
            name = str(action.metavar or "|".join(action.choices or ()))
            if not action.option_strings:
                parts.append(f"[{name}]" if action.nargs == "?" else name)
            elif action.required:
                parts += [action.option_strings[0], name]
        return " ".join([*parts, "[options]\n"])

    def format_help(self, in_full: bool = False) -> str:
        formatter = HelpFormatter(self.prog)
        formatter.add_text(self.format_usage())
        formatter.add_text(self.description)
        if in_full:
            sections = {group.title: group._group_actions for group in self._action_groups}
        else:
            common = [_briefly(a) for a in self.documented if a not in self.uncommon]
            sections = {"arguments": sorted(common, key=lambda a: bool(a.option_strings))}
        for title, actions in sections.items():
            formatter.start_section(title)
            formatter.add_arguments(actions)
            formatter.end_section()
        text = formatter.format_help()
        if in_full or len(self.uncommon) <= 2:
            return text
        others = " ".join(action.option_strings[0] for action in self.uncommon[1:])
        width = shutil.get_terminal_size().columns - 2
        lines = textwrap.wrap(others, width - 2, break_on_hyphens=False)
        return "\n  ".join([f"{text}\nmore options, which --help-all describes:", *lines]) + "\n"


class _FullHelp(Action):
    def __call__(self, parser: Any, *_: Any, **__: Any) -> None:
        print(parser.format_help(in_full=True), end="")
        parser.exit()


def _briefly(action: Action) -> Action:
    brief = copy.copy(action)
    brief.help = getattr(action, "summary", action.help)
    return brief


def add_command(commands: Any, name: str, about: str) -> Parser:
    parser: Parser = commands.add_parser(name, help=about, description=about)
    return parser


def add_options(
    parser: Parser, model: type[Options], title: str, names: Iterable[str] | None = None
) -> None:
    """A flag for each of the named options. By default, for all that the model has."""
    described = model.describe()
    groups = {group.title: group for group in parser._action_groups}
    group = groups.get(title) or parser.add_argument_group(title)
    for name in described if names is None else names:
        option = described[name]
        if not option.offered.hidden:
            action: Any = group.add_argument(
                option.flag,
                dest=f"{model.__name__}.{name}",
                default=SUPPRESS,
                help=option.full_help.replace("%", "%%"),
                **_settings_for(option),
            )
            action.summary = option.summary.replace("%", "%%")
            if not option.offered.common:
                parser.uncommon.append(action)


def _settings_for(option: OptionInfo) -> dict[str, Any]:
    metavar = option.offered.metavar or _METAVARS.get(option.type, "TEXT")
    if choices := option.offered.words or option.choices:
        return {"choices": list(choices)}
    if option.type is bool:
        return {"action": BooleanOptionalAction}
    if isinstance(metavar, tuple):
        return {"action": "append", "nargs": 2, "metavar": metavar}
    if get_origin(option.type) is dict:
        return {"action": "append", "type": partial(_pair, metavar), "metavar": metavar}
    if get_origin(option.type) is tuple:
        return {"action": "append", "metavar": metavar}
    return {"type": option.type if option.type in (int, float) else str, "metavar": metavar}


def _pair(form: str, text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"write it as {form}, not {text}")
    return name, value


def given(call: Namespace, model: type[Options]) -> dict[str, Any]:
    """The values that the call has for the model's options."""
    values = {}
    for name, option in model.describe().items():
        if (value := getattr(call, f"{model.__name__}.{name}", None)) is None:
            continue
        if option.offered.words:
            value = option.offered.words[value]
        elif option.offered.from_file:
            with library_errors(f"{value} can't be read"):
                value = Path(value).read_text(encoding="utf-8-sig")
        elif get_origin(option.type) is dict:
            keys = [key for key, _ in value]
            if repeated := [key for key in keys if keys.count(key) > 1]:
                raise UsageError(Option(name), f' has "{repeated[0]}" twice. Give each once.')
            value = dict(value)
        values[name] = value
    return values


def options_of(call: Namespace, model: type[Model]) -> Model:
    return model.parse(given(call, model))


def add_data(parser: Parser, flag: str | None = None, *, exports: bool = False) -> None:
    """DATA, or a flag for it, with --config and the options for reading and preparing records."""
    about = DataOptions.describe()["source"].help
    if flag:
        parser.add_argument(flag, dest="source", metavar="DATA", help=about)
    else:
        parser.add_argument("source", nargs="?", metavar="DATA", help=about)
    parser.add_argument("--config", metavar="FILE", help="A workbench.toml. Flags override it.")
    names = [name for name in DataOptions.describe() if exports or name != "keep"]
    add_options(parser, DataOptions, "reading the data", names)
    add_options(parser, Preparation, "preparing the text")


def add_specs(parser: Parser, about: str) -> None:
    parser.add_argument(
        "-t", "--tokenizer", action="append", default=[], dest="specs", metavar="SPEC", help=about
    )


def add_tokenizers(parser: Parser) -> None:
    add_specs(
        parser, "A tokenizer, such as spacy:en, hf:HUB_ID or a path. See: workbench tokenizers"
    )
    parser.add_uncommon(
        "--set",
        action="append",
        default=[],
        type=_setting,
        dest="settings",
        metavar="OPTION=VALUE",
        help="Set any tokenizer option, such as alphanum_only=false.",
    )
    for model in (WordOptions, AcceleratedOptions):
        add_options(parser, model, "tokenizer options, for each tokenizer that has them")


def add_workers(parser: Parser) -> None:
    add_options(parser, WorkerOptions, "workers")
    add_progress_file(parser)


def add_progress_file(parser: Parser) -> None:
    parser.add_argument("--progress", help=SUPPRESS)  # the app reads its jobs' progress from there


def whole_number(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text} is not a whole number from 1")
    return int(text)


def config_of(call: Namespace, console: Console, *, needs_data: bool = True) -> Config:
    """The call's --config, with its other arguments laid over it."""
    if needs_data and not (call.source or call.config):
        raise UsageError("Give DATA, such as news.jsonl or sample:news, or --config FILE.")
    if call.config == "-":
        config = Config.from_toml(sys.stdin.buffer.read().decode(), "The config")
    else:
        config = Config.load(call.config) if call.config else Config()
    options = {"source": call.source} if call.source else {}
    for model in (DataOptions, Preparation, CompareOptions, ExportOptions):
        options |= given(call, model)
    try:
        config = Config.of(config, getattr(call, "specs", []), **options)
    except WorkbenchError as wrong:
        raise UsageError(wrong.message) from wrong
    if "settings" in call:
        flags = given(call, WordOptions) | given(call, AcceleratedOptions)
        config = config.with_tokenizer_options(flags | dict(call.settings))
    is_the_apps_job = getattr(call, "progress", None)  # there, the user is asked first
    if needs_data and config.data.source.startswith("tfds:") and not is_the_apps_job:
        from workbench.data.sources import tfds_catalogue

        with redirect_stdout(sys.stderr):  # TFDS prints, and standard output is for results
            name = config.data.source.removeprefix("tfds:")
            tfds_catalogue.prepare_if_needed(name, console.notice, console.progress)
    return config


def _setting(text: str) -> tuple[str, Any]:
    """The value is read as TOML if it is TOML, and otherwise as plain text."""
    name, value = _pair("OPTION=VALUE", text)
    try:
        return name.replace("-", "_"), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name.replace("-", "_"), value
