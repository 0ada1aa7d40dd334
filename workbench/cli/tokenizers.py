"""List the tokenizer families, or the options of one."""

import json
from argparse import Namespace

from workbench.cli.arguments import Parser
from workbench.cli.console import Console
from workbench.config import TokenizerConfig
from workbench.config.families import FILES, named_families


def add_arguments(parser: Parser) -> None:
    parser.add_argument("spec", nargs="?", metavar="SPEC", help="The one whose options to list.")


def run(call: Namespace, console: Console) -> None:
    if not call.spec:
        for family in [*named_families().values(), *FILES]:
            console.say(f"{family.usage:<24} {family.about}")
        console.say(f"{'a folder or a bundle':<24} the tokenizer that is in it")
        return
    backend = (named_families().get(call.spec) or TokenizerConfig(spec=call.spec)).backend
    options = backend.options_model.describe()
    for name, option in options.items():
        default = "" if option.default is None else f" = {json.dumps(option.default)}"
        console.say(f"{name}{default}\n    {option.help}")
    if not options:
        console.say(f"{call.spec} has no options.")
