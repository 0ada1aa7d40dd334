"""The lines in a bundle's README that give its ids at serving time."""

import re

from workbench.bundle.plan import Plan
from workbench.data import Preparation
from workbench.tokens import WHITESPACE


def serving_code(plan: Plan) -> str:
    content = plan.tokenizer.serving_code(plan.frames[0])
    if plan.chat and "tokenizers" in plan.tokenizer.libraries:
        return """from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(f"{bundle}/tokenizer")

def encode(messages):
    return tokenizer.apply_chat_template(messages, return_dict=False)"""
    if content is None or plan.chat:
        return (
            "import workbench  # its library alone can't do what these options do\n\n"
            "encode = workbench.open_bundle(bundle).encode"
        )
    imports, steps = _preparing(plan.dataset.selection.preparations[plan.fields[0]])
    steps.append("ids = content_ids(text)")
    before, after = map(list, plan.markers)
    if before:
        steps.append(f"ids = ids if ids[:1] == {before} else {before} + ids")
    if after:
        closed = f"ids[{len(before)}:][-1:] == {after}"
        steps.append(f"ids = ids if {closed} else ids + {after}")
    body = "".join(f"    {step}\n" for step in steps)
    start = "".join(f"import {module}\n" for module in imports)
    folder = 'folder = f"{bundle}/tokenizer"'
    return f"{folder}\n{start}{content}\n\ndef encode(text):\n{body}    return ids"


def _preparing(preparation: Preparation) -> tuple[list[str], list[str]]:
    steps = []
    if preparation.normal_form:
        steps.append(f'unicodedata.normalize("{preparation.normal_form}", text)')
    steps += [f"regex.sub({old!r}, {new!r}, text)" for old, new in preparation.replace.items()]
    if preparation.fold_whitespace:
        steps.append(f'regex.sub({f"[{WHITESPACE}]+"!a}, " ", text).strip(" ")')
    if preparation.lower:
        steps.append("text.lower()")
    if preparation.prefix or preparation.suffix:
        steps.append(f"{preparation.prefix!r} + text + {preparation.suffix!r}")
    modules = sorted({m[0] for step in steps if (m := re.match("unicodedata|regex", step))})
    return modules, [f"text = {step}" for step in steps]
