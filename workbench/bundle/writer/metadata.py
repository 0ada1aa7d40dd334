"""The files that describe a bundle: its config, its README and, last, its manifest."""

from pathlib import Path
from typing import Any

from workbench.bundle.manifest import (
    FORMAT_VERSION,
    ExportRun,
    Manifest,
    Probe,
    Size,
    TokenizerFacts,
    encode_schema,
    sha256_of,
    versions_of,
)
from workbench.bundle.writer.draft import Draft
from workbench.bundle.writer.inputs import Inputs, file_prefixes_of
from workbench.bundle.writer.plan import Plan
from workbench.bundle.writer.readme import readme
from workbench.bundle.writer.rows import RowCollector
from workbench.bundle.writer.version_1 import without_quoted_data
from workbench.config.file import Config
from workbench.config.split_names import TRAIN, is_train
from workbench.errors import WorkbenchError
from workbench.paths import CONFIG_FILE, README_FILE, TOKENIZER_FOLDER, relative_if_inside

# `verify` encodes these again, to notice when a library update changes the ids.
PROBES = (
    "The quick owl didn't pay $3.50 (or 12,345.67 €)... at 9:05 p.m.",
    "  two  spaces,\ta tab,\r\na line end\u00a0and a no-break space ",
    "Cafe\u0301 café İzmir STRAßE ﬁn ½ ㍿ 한글 中文 मेरी किताब مرحبا Привет",
    "🦉 👩\u200d🔬 🇩🇪 \x04 \u200b <|endoftext|> </s> [CLS]",
)


def write_metadata(draft: Draft, run: ExportRun, review: dict[str, Any] | None) -> None:
    folder, plan, earlier, sizes = draft.folder, draft.plan, draft.store, draft.sizes
    runs = [*map(without_quoted_data, earlier.inputs if earlier else []), run]
    if review and review["data"] != runs[-1].files:
        raise WorkbenchError("The data is no longer the data that was reviewed.")
    entry = draft.entry.with_all_options().with_paths(lambda path: relative_if_inside(path, folder))
    entry = entry.replace(name=None if entry.spec == plan.entry.label else plan.entry.label)
    options = earlier.options if earlier else plan.options
    parts = {"data": runs[0].options, "tokenizers": [entry], "export": options}
    config = Config.parse({"version": runs[0].version, **parts}, "The bundle's config")
    (folder / CONFIG_FILE).write_bytes(config.to_toml().encode())
    # The data files must not depend on the source's path.
    portable = config.replace(data=config.data.replace(source=Path(config.data.source).name))
    plan.format.finish(
        list(draft.writers.values()), folder / TOKENIZER_FOLDER, {CONFIG_FILE: portable.to_toml()}
    )

    if earlier:
        for split, size in earlier.splits.items():
            sizes[split] = size + sizes.get(split, Size())
    users_readme = folder / README_FILE  # an append has put it there if it was edited
    own_readme = "README.workbench.md" if users_readme.exists() else README_FILE
    layout = draft.collector.builder.layout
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
        export=options.all_values(),
        inputs=runs,
        review=review or (earlier.review if earlier else None),
        versions=versions_of(plan.tokenizer.libraries),
        files={path.relative_to(folder).as_posix(): sha256_of(path) for path in files},
        probes=_probes(plan),
        arrow_schema=encode_schema(layout.schema),
    )
    (folder / own_readme).write_bytes(readme(manifest, plan, folder).encode())
    hashes = {**manifest.files, own_readme: sha256_of(folder / own_readme)}
    manifest.replace(files=dict(sorted(hashes.items()))).save(folder)


def describe_run(
    plan: Plan,
    collector: RowCollector,
    inputs: Inputs,
    earlier: Manifest | None,
) -> ExportRun:
    dataset, stats = plan.dataset, plan.dataset.stats
    source_records: int | None = stats.records
    if dataset.stopped_at_limit:
        source_records = dataset.count_all() if inputs.is_small else None
    prepare = {
        name: how for name, how in dataset.selection.preparations.items() if how.non_defaults()
    }
    settled = {"fields": plan.fields, "prepare": prepare, "keep": list(plan.extra_columns)}
    return ExportRun(
        version=FORMAT_VERSION,
        data=dataset.options.replace(**settled).all_values(),
        files=inputs.hashes(),
        file_prefixes=file_prefixes_of(dataset) if plan.format.can_append else [],
        split_by=plan.options.split_by,
        first_record=earlier.records_read if earlier else 0,
        source_records=source_records,
        records_read=stats.records,
        records=stats.kept
        - collector.counts["dropped_records"]
        - collector.counts.get("refused_conversations", 0),
        counts={
            "text_bytes": stats.text_bytes,
            "skipped_rows": stats.skipped,
            "blank_lines_skipped": 0,
            "filtered_records": stats.records - stats.kept,
            **collector.counts,
            **stats.repairs,
        },
        skipped_rows=[
            *(where for where, _ in stats.first_skipped),
            *(f"record {number}" for number, _ in collector.refused),
        ],
        vocab_size=plan.tokenizer.vocab_size,
        engine=", ".join(sorted(collector.engines)),
        notices=[*dataset.choices(), *stats.remarks, *plan.notices, *plan.tokenizer.notices],
    )


def _tokenizer_facts(plan: Plan, earlier: Manifest | None) -> TokenizerFacts:
    tokenizer = plan.tokenizer
    if earlier:
        return earlier.tokenizer.replace(vocab_size=tokenizer.vocab_size)
    before, after = plan.added_ids
    return TokenizerFacts(
        name=plan.entry.label,
        origin=tokenizer.origin,
        fingerprint=tokenizer.fingerprint,
        vocab_size=tokenizer.vocab_size,
        vocabulary_grows=plan.vocabulary_grows,
        before=list(before),
        after=list(after),
        markers={token_id: tokenizer.piece(token_id) for token_id in (*before, *after)},
        pad_id=tokenizer.roles.pad,
        unknown_id=tokenizer.roles.unknown,
    )


def _probes(plan: Plan) -> list[Probe]:
    """These are never taken from the data, since a manifest is shared more widely than the data."""
    encode = plan.tokenizer.encode
    return [
        Probe(text=text, ids=(tokens := encode(text).columns())["id"], ends=tokens["end"])
        for text in PROBES
    ]
