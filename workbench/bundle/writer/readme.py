"""A bundle's README: what it is, how to load it, and how to tokenize the same way when serving."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pyarrow as pa

from workbench.bundle.manifest import ExportRun, Manifest
from workbench.bundle.writer.plan import Plan
from workbench.bundle.writer.serving import serving_code
from workbench.render.escaping import code

_WITH_CHAT = (
    "`encode(messages)` gives a conversation's ids. In the bundle, the text of a special token "
    "in a message stays text; `transformers` reads it as the token."
)
_APPENDED = " That gives the first source's records: add each further one with `--append`."
_COUNT_NAMES = {
    "skipped_rows": "bad rows skipped",
    "blank_lines_skipped": "blank lines skipped",
    "refused_conversations": "conversations skipped",
    "messages_left_out_by_template": (
        "messages, reasoning or tool calls that the template leaves out"
    ),
    "special_strings_in_messages": "special tokens in messages, kept as text",
    "arguments_quoted_twice": (
        "tool calls with arguments in quotes (the option parse_arguments fixes that)"
    ),
    "answers_cut_short": "last answers cut short",
    "answers_cut_off": "last answers cut off entirely",
    "rows_without_loss": "rows in which no token carries loss",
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
_PATTERNS = {"parquet": "-*.parquet", "jsonl": ".jsonl"}


def describe_counts(counts: dict[str, int]) -> list[str]:
    return [f"{what}: {counts[key]:,}" for key, what in _COUNT_NAMES.items() if counts.get(key)]


def summary(run: ExportRun) -> str:
    """How many records an export took, and what it skipped, cut or lost."""
    whole = f"{run.source_records:,}" if run.source_records else f"the first {run.records_read:,}"
    return "; ".join([f"{run.records:,} of {whole} records", *describe_counts(run.counts)])


def _decided(manifest: Manifest) -> str:
    if not (review := manifest.review):
        return ""
    who, why = (code(review["decision"][part]) for part in ("author", "reasons"))
    return f"- Decided in the review {code(review['name'])} by {who}: {why}.\n"


def readme(manifest: Manifest, plan: Plan, folder: Path) -> str:
    facts = manifest.tokenizer
    first = plan.format(folder, next(iter(manifest.splits)), manifest.layout, plan.options)
    sources = "".join(
        f"- From {code(Path(run.data['source']).name)}: {summary(run)}.\n"
        for run in manifest.inputs
    )
    sources += _decided(manifest)
    splits = "".join(
        f"| {name} | {s.rows:,} | {s.tokens:,} |\n" for name, s in manifest.splits.items()
    )
    added = " ".join(
        code(facts.markers[n]) if n >= 0 else "…" for n in (*facts.before, -1, *facts.after)
    )
    plain_text = (
        f"`encode(text)` gives the ids of {code(plan.fields[0])}, before max_length is applied."
    )
    return f"""{dataset_card(manifest)}# Tokens by {code(facts.name)}

{sources}- Format: {manifest.format}. Ids are {manifest.id_type}, below {facts.vocab_size:,}.
- Columns: {", ".join(map(code, manifest.columns))}.
- Around each record: {added if added != "…" else "nothing is added"}.

| split | rows | tokens |
|---|---|---|
{splits}
`manifest.json` has the counts, versions and hashes, and `workbench verify .` checks them.
`workbench export --config workbench.toml -o AGAIN` makes it again; if the data has moved, put its
new path after `export`.{_APPENDED if len(manifest.inputs) > 1 else ""}

## Load it

```python
bundle = "."  # this folder
{first.loading_code()}
```

## Tokenize the same way

{_WITH_CHAT if plan.chat else plain_text}

```python
bundle = "."  # this folder
{serving_code(plan)}
```
"""


def dataset_card(manifest: Manifest) -> str:
    if not (pattern := _PATTERNS.get(manifest.format)):
        return ""
    data = [digest for name, digest in manifest.files.items() if name.endswith(manifest.format)]
    config = {
        "config_name": "default",
        # `datasets` caches by the folder's name and this card, so without a hash it would serve an
        # older bundle.
        "description": hashlib.sha256("".join(data).encode()).hexdigest(),
        "data_files": [{"split": split, "path": split + pattern} for split in manifest.splits],
    }
    card: dict[str, Any] = {"configs": [config]}
    if manifest.format == "jsonl":  # or it would guess the types from the first split
        features = [{"name": f.name, **_feature(f.type)} for f in manifest.layout.schema]
        card["dataset_info"] = {"features": features}
    lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in card.items())
    return f"---\n{''.join(lines)}---\n"  # JSON is YAML


def _feature(kind: pa.DataType) -> dict[str, str]:
    role, plain = ("list", kind.value_type) if pa.types.is_list(kind) else ("dtype", kind)
    return {role: {"double": "float64", "large_string": "string"}.get(str(plain), str(plain))}
