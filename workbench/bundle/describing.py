"""The files that describe a bundle: its config, its README and, last, its manifest."""

import re
from pathlib import Path
from typing import Any

from workbench.backends import TokenizerConfig
from workbench.bundle.assembly import Assembly
from workbench.bundle.inputs import Inputs
from workbench.bundle.manifest import (
    FORMAT_VERSION,
    Beginning,
    Input,
    Manifest,
    Probe,
    Size,
    TokenizerFacts,
    encode_schema,
    sha256_of,
    versions_of,
)
from workbench.bundle.plan import Plan
from workbench.bundle.readme import readme
from workbench.config import Config
from workbench.data.blocks import BLANK_LINES
from workbench.data.split_names import TRAIN, is_train
from workbench.errors import WorkbenchError
from workbench.formats import Format
from workbench.paths import CONFIG_FILE, README_FILE, TOKENIZER_FOLDER, relative_if_inside

_PLACE_OF_A_ROW = re.compile(r"Skipped record \d+|.*?, (line|row|item|example) \d+")
# Encoded again by `verify`: they show a library that has drifted.
PROBES = (
    "The quick owl didn't pay $3.50 (or 12,345.67 €)... at 9:05 p.m.",
    "  two  spaces,\ta tab,\r\na line end\u00a0and a no-break space ",
    "Cafe\u0301 café İzmir STRAßE ﬁn ½ ㍿ 한글 中文 मेरी किताब مرحبا Привет",
    "🦉 👩\u200d🔬 🇩🇪 \x04 \u200b <|endoftext|> </s> [CLS]",
)


def write_descriptions(
    folder: Path,
    plan: Plan,
    entry: TokenizerConfig,
    assembly: Assembly,
    writers: list[Format],
    sizes: dict[str, Size],
    run: Input,
    earlier: Manifest | None,
    review: dict[str, Any] | None,
) -> None:
    runs = [*map(_without_quotes, earlier.inputs if earlier else []), run]
    if review and review["data"] != runs[-1].files:
        raise WorkbenchError("The data is no longer the data that was reviewed.")
    entry = entry.written_out().with_paths(lambda path: relative_if_inside(path, folder))
    entry = entry.but(name=None if entry.spec == plan.entry.label else plan.entry.label)
    options = earlier.options if earlier else plan.options
    parts = {"data": runs[0].options, "tokenizers": [entry], "export": options}
    config = Config.parse({"version": runs[0].version, **parts}, "The bundle's config")
    (folder / CONFIG_FILE).write_bytes(config.to_toml().encode())
    # A data file must not depend on where its source happened to lie.
    portable = config.but(data=config.data.but(source=Path(config.data.source).name))
    plan.format.finish(writers, folder / TOKENIZER_FOLDER, {CONFIG_FILE: portable.to_toml()})

    for split, size in earlier.splits.items() if earlier else ():
        sizes[split] = size + sizes.get(split, Size())
    users_readme = folder / README_FILE  # an append has put it there if it was edited
    own_readme = "README.workbench.md" if users_readme.exists() else README_FILE
    layout = assembly.layout
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path != users_readme)
    manifest = Manifest(
        format=plan.options.format,
        records=sum(run.records for run in runs),
        tokens=sum(size.tokens for size in sizes.values()),
        splits=dict(
            sorted(
                sizes.items(),
                key=lambda split: (not is_train(split[0]), split[0] != TRAIN, split[0]),
            )
        ),
        id_type=layout.id_type,
        id_columns=dict(zip(layout.id_columns, plan.fields, strict=True)),
        columns={
            field.name: "JSON text" if field.metadata else str(field.type)
            for field in layout.schema
        },
        tokenizer=_tokenizer_facts(plan, earlier),
        export=options.in_full(),
        inputs=runs,
        review=review or (earlier.review if earlier else None),
        versions=versions_of(plan.tokenizer.libraries),
        files={path.relative_to(folder).as_posix(): sha256_of(path) for path in files},
        probes=_probes(plan),
        arrow_schema=encode_schema(layout.schema),
    )
    (folder / own_readme).write_bytes(readme(manifest, plan, folder).encode())
    hashes = {**manifest.files, own_readme: sha256_of(folder / own_readme)}
    manifest.but(files=dict(sorted(hashes.items()))).save(folder)


def describe_run(
    plan: Plan,
    assembly: Assembly,
    inputs: Inputs,
    beginnings: list[Beginning],
    earlier: Manifest | None,
) -> Input:
    dataset, ledger = plan.dataset, plan.dataset.ledger
    source_records: int | None = ledger.records
    if dataset.stopped_at_limit:
        source_records = dataset.count_all() if inputs.is_small else None
    prepare = {name: how for name, how in dataset.selection.preparations.items() if how.chosen()}
    settled = {"fields": plan.fields, "prepare": prepare, "keep": list(plan.kept)}
    repairs = dict(ledger.repairs)
    return Input(
        version=FORMAT_VERSION,
        data=dataset.options.but(**settled).in_full(),
        files=inputs.hashes(),
        beginnings=beginnings,
        split_by=plan.options.split_by,
        first_record=sum(run.records_read for run in earlier.inputs) if earlier else 0,
        source_records=source_records,
        records_read=ledger.records,
        records=ledger.kept
        - assembly.counts["dropped_records"]
        - assembly.counts.get("refused_conversations", 0),
        counts={
            "text_bytes": ledger.text_bytes,
            "skipped_rows": ledger.skipped,
            "blank_lines_skipped": repairs.pop(BLANK_LINES, 0),
            "filtered_records": ledger.records - ledger.kept,
            **assembly.counts,
            **repairs,
        },
        skipped_rows=[
            *(where for where, _ in ledger.first_skipped),
            *(f"record {number}" for number, _ in assembly.refused),
        ],
        vocab_size=plan.tokenizer.vocab_size,
        engine=", ".join(sorted(assembly.engines)),
        notices=[*dataset.choices(), *ledger.remarks, *plan.notices, *plan.tokenizer.notices],
    )


def _without_quotes(run: Input) -> Input:
    """Version 1 quoted the rows that it skipped, in that list and among the notices."""
    if run.version > 1:
        return run
    places = (_PLACE_OF_A_ROW.match(sentence) for sentence in run.skipped_rows)
    notices = [text for text in run.notices if not text.startswith(("Skipped ", "Read past "))]
    return run.but(skipped_rows=[place[0] for place in places if place], notices=notices)


def _tokenizer_facts(plan: Plan, earlier: Manifest | None) -> TokenizerFacts:
    tokenizer = plan.tokenizer
    if earlier:
        return earlier.tokenizer.but(vocab_size=tokenizer.vocab_size)
    before, after = plan.markers
    return TokenizerFacts(
        name=plan.entry.label,
        origin=tokenizer.origin,
        fingerprint=tokenizer.fingerprint,
        vocab_size=tokenizer.vocab_size,
        vocabulary_grows=plan.vocabulary_grows,
        before=list(before),
        after=list(after),
        markers={token_id: tokenizer.piece(token_id) for token_id in (*before, *after)},
        pad_id=tokenizer.specials.pad,
        unknown_id=tokenizer.specials.unknown,
    )


def _probes(plan: Plan) -> list[Probe]:
    """None is from the data: a manifest is passed around more freely than the data is."""
    encode = plan.tokenizer.encode
    return [
        Probe(text=text, ids=(tokens := encode(text).columns())["id"], ends=tokens["end"])
        for text in PROBES
    ]
