"""workbench tokenizers"""

import json
from argparse import Namespace

from workbench.backends import TokenizerConfig
from workbench.backends.families import FILES, named_families
from workbench.cli.console import Console


def run(call: Namespace, console: Console) -> int:
    if not call.spec:
        for family in [*named_families().values(), *FILES]:
            console.say(f"{family.usage:<24} {family.about}")
        console.say(f"{'a folder or a bundle':<24} the tokenizer that is in it")
        return 0
    family_alone = named_families().get(call.spec)
    backend = (family_alone or TokenizerConfig(spec=call.spec)).backend
    for name, option in backend.options_model.model_fields.items():
        default = "" if option.default is None else f" = {json.dumps(option.default)}"
        console.say(f"{name}{default}\n    {option.description or ''}")
    if not backend.options_model.model_fields:
        console.say(f"{call.spec} has no options.")
    return 0
