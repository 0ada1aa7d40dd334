"""A bundle's README: what it is, how to load it, and how to tokenize the same way when serving."""

import re
from pathlib import Path

from workbench.bundle.manifest import Input, Manifest
from workbench.bundle.plan import Plan
from workbench.data import Preparation
from workbench.render.markdown import code
from workbench.tokens import WHITESPACE

_WITH_CHAT = (
    "`encode(messages)` gives a conversation's ids. In the bundle, a special token that a message "
    "spells stays text; `transformers` reads it as the token."
)
_APPENDED = " That gives the first source's records: add each further one with `--append`."
_MISHAPS = {
    "skipped_rows": "bad rows skipped",
    "refused_conversations": "conversations skipped",
    "messages_left_out_by_template": "messages or tool calls that the template leaves out",
    "special_strings_in_messages": "special strings in messages, kept as text",
    "answers_cut_short": "last answers cut short",
    "answers_cut_off": "last answers cut off whole",
    "dropped_records": "records dropped for their length",
    "truncated_records": "records truncated",
    "split_records": "records split into several rows",
    "tokens_cut": "tokens cut",
    "tokens_left_over_from_packing": "tokens left over from packing",
    "empty_records": "records with no tokens",
    "unknown_tokens": "unknown tokens",
    "lost_characters": "characters lost",
    "dropped_punctuation": "punctuation marks dropped",
}


def mishaps(counts: dict[str, int]) -> list[str]:
    return [f"{what}: {counts[key]:,}" for key, what in _MISHAPS.items() if counts.get(key)]


def summary(run: Input) -> str:
    """How much of the source an export took, and all that it did not take as it was."""
    whole = f"{run.source_records:,}" if run.source_records else "an unknown number of"
    return "; ".join([f"{run.records:,} of {whole} records", *mishaps(run.counts)])


def readme(manifest: Manifest, plan: Plan, folder: Path) -> str:
    facts = manifest.tokenizer
    first = plan.format(folder, next(iter(manifest.splits)), manifest.layout, plan.options)
    sources = "".join(
        f"- From {code(Path(run.data['source']).name)}: {summary(run)}.\n"
        for run in manifest.inputs
    )
    splits = "".join(
        f"| {name} | {s.rows:,} | {s.tokens:,} |\n" for name, s in manifest.splits.items()
    )
    added = " ".join(
        code(facts.markers[n]) if n >= 0 else "…" for n in (*facts.before, -1, *facts.after)
    )
    plain_text = f"`encode(text)` gives the ids of {code(plan.fields[0])}, before any cut."
    return f"""{_dataset_card(manifest)}# Tokens by {code(facts.name)}

{sources}- Format: {manifest.format}. Ids are {manifest.id_type}, below {facts.vocab_size:,}.
- Columns: {", ".join(map(code, manifest.columns))}.
- Around each record: {added if added != "…" else "nothing is added"}.

| split | rows | tokens |
|---|---|---|
{splits}
`manifest.json` has the counts, versions and hashes, and `workbench verify .` checks them.
`workbench export --config workbench.toml -o AGAIN` makes it again; if the data has moved, put its
new path after `export`.{_APPENDED * (len(manifest.inputs) > 1)}

## Load it

```python
bundle = "."  # this folder
{first.loading_code()}
```

## Tokenize the same way

{_WITH_CHAT if plan.chat else plain_text}

```python
bundle = "."  # this folder
{_serving_code(plan)}
```
"""


def _dataset_card(manifest: Manifest) -> str:
    """With this, `datasets.load_dataset(folder)` finds the splits and not the other files."""
    patterns = {"parquet": "-*.parquet", "jsonl": ".jsonl"}
    if manifest.format not in patterns:
        return ""
    files = (
        f'  - {{split: "{s}", path: "{s}{patterns[manifest.format]}"}}\n' for s in manifest.splits
    )
    return f"---\nconfigs:\n- config_name: default\n  data_files:\n{''.join(files)}---\n"


def _serving_code(plan: Plan) -> str:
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
    return (
        f'folder = f"{{bundle}}/tokenizer"\n{start}{content}\n\ndef encode(text):\n{body}  '
        "  return ids"
    )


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
