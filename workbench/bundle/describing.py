"""The files that describe a bundle: its config, its README and, last, its manifest."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from workbench.backends import TokenizerConfig
from workbench.bundle.assembly import Assembly
from workbench.bundle.manifest import (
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
from workbench.data.sources.base import Source
from workbench.errors import WorkbenchError
from workbench.formats import Format
from workbench.paths import CONFIG_FILE, TOKENIZER_FOLDER, relative_if_inside

# Encoded again by `verify`: they show a library that has drifted.
PROBES = (
    "The quick owl didn't pay $3.50 (or 12,345.67 €)... at 9:05 p.m.",
    "  two  spaces,\ta tab,\r\na line end\u00a0and a no-break space ",
    "Cafe\u0301 café İzmir STRAßE ﬁn ½ ㍿ 한글 中文 मेरी किताब مرحبا Привет",
    "🦉 👩\u200d🔬 🇩🇪 \x04 \u200b <|endoftext|> </s> [CLS]",
)


class Inputs:
    """The source's files, hashed in the background while they are encoded."""

    def __init__(self, plan: Plan, target: Path) -> None:
        self._files = plan.dataset.source.files
        resolved = map(Path.resolve, self._files.values()) if target.exists() else ()
        if inside := [path for path in resolved if path.is_relative_to(target)]:
            raise WorkbenchError(
                f"The input {inside[0]} is inside the output. Name another folder."
            )
        self._stats = self._stat()
        self.sizes = {name: size for name, (size, _) in self._stats.items()}
        self._stop, self._thread = threading.Event(), ThreadPoolExecutor(1)
        self._hashes = self._thread.submit(
            lambda: {n: self._hash(p, self.sizes[n]) for n, p in self._files.items()}
        )

    def _stat(self) -> dict[str, tuple[int, int]]:
        return {n: ((s := p.stat()).st_size, s.st_mtime_ns) for n, p in self._files.items()}

    def _hash(self, path: Path, size: int) -> str:
        digest, step = hashlib.sha256(), min(size + 1, 1 << 22)
        with path.open("rb", buffering=0) as file:
            while not self._stop.is_set() and (block := file.read(step)):
                digest.update(block)
        return digest.hexdigest()

    def hashes(self) -> dict[str, str]:
        hashes = self._hashes.result()
        if changed := [name for name, stat in self._stat().items() if stat != self._stats[name]]:
            raise WorkbenchError(
                f"{changed[0]} changed during the export. Run it again when it is at rest."
            )
        return hashes

    def close(self) -> None:
        self._stop.set()
        self._thread.shutdown()


def twins_among(hashes: dict[str, str], source: Source) -> tuple[str, str] | None:
    """The first two files that have the same records."""
    first: dict[str, str] = {}
    for name, digest in hashes.items():
        if first.setdefault(digest, name) != name and source.has_rows(name):
            return first[digest], name
    return None


def write_descriptions(
    folder: Path,
    plan: Plan,
    entry: TokenizerConfig,
    assembly: Assembly,
    writers: list[Format],
    sizes: dict[str, Size],
    input_hashes: dict[str, str],
    earlier: Manifest | None,
    review: dict[str, Any] | None,
) -> None:
    runs = [*(earlier.inputs if earlier else []), _this_run(plan, assembly, input_hashes, earlier)]
    if review and review["data"] != runs[-1].files:
        raise WorkbenchError("The data is no longer the data that was reviewed.")
    entry = entry.with_paths(lambda path: relative_if_inside(path, folder))
    entry = entry.but(name=None if entry.spec == plan.entry.label else plan.entry.label)
    parts = {"data": runs[0].data, "tokenizers": [entry], "export": plan.options}
    config = Config.parse(parts, "The bundle's config")
    (folder / CONFIG_FILE).write_bytes(config.to_toml().encode())
    # A data file must not depend on where its source happened to lie.
    portable = config.but(data=config.data.but(source=Path(config.data.source).name))
    plan.format.finish(writers, folder / TOKENIZER_FOLDER, {CONFIG_FILE: portable.to_toml()})

    for split, size in earlier.splits.items() if earlier else ():
        sizes[split] = size + sizes.get(split, Size())
    layout, files = assembly.layout, sorted(filter(Path.is_file, folder.rglob("*")))
    manifest = Manifest(
        format=plan.options.format,
        records=sum(run.records for run in runs),
        tokens=sum(size.tokens for size in sizes.values()),
        splits=dict(sorted(sizes.items(), key=lambda split: (split[0] != "train", split[0]))),
        id_type=layout.id_type,
        id_columns=dict(zip(layout.id_columns, plan.fields, strict=True)),
        columns={
            field.name: "JSON text" if field.metadata else str(field.type)
            for field in layout.schema
        },
        tokenizer=_tokenizer_facts(plan, earlier),
        export=plan.options.chosen(),
        inputs=runs,
        review=review or (earlier.review if earlier else None),
        versions=versions_of(plan.tokenizer.libraries),
        files={path.relative_to(folder).as_posix(): sha256_of(path) for path in files},
        probes=_probes(plan),
        arrow_schema=encode_schema(layout.schema),
    )
    (folder / "README.md").write_bytes(readme(manifest, plan, folder).encode())
    hashes = {**manifest.files, "README.md": sha256_of(folder / "README.md")}
    manifest.but(files=dict(sorted(hashes.items()))).save(folder)


def _this_run(
    plan: Plan, assembly: Assembly, input_hashes: dict[str, str], earlier: Manifest | None
) -> Input:
    dataset, ledger, losses = plan.dataset, plan.dataset.ledger, assembly.losses
    source_records: int | None = ledger.records
    if ledger.kept == dataset.options.limit:
        source_records = dataset.count_all() if dataset.source.files else None
    prepare = {name: how for name, how in dataset.selection.preparations.items() if how.chosen()}
    settled = {"fields": plan.fields, "prepare": prepare, "keep": list(plan.kept)}
    return Input(
        data={"source": dataset.options.source, **dataset.options.but(**settled).chosen()},
        files=input_hashes,
        first_record=sum(run.records_read for run in earlier.inputs) if earlier else 0,
        source_records=source_records,
        records_read=ledger.records,
        records=ledger.kept
        - assembly.counts["dropped_records"]
        - assembly.counts.get("refused_conversations", 0),
        counts={
            "text_bytes": ledger.text_bytes,
            "skipped_rows": ledger.skipped,
            "filtered_records": ledger.records - ledger.kept,
            **assembly.counts,
            **ledger.repairs,
        },
        skipped_rows=[*ledger.first_skipped, *assembly.refused],
        lost_characters=losses.lost.top_causes(50),
        unknown_causes=losses.unknown.top_causes(50),
        vocab_size=plan.tokenizer.vocab_size,
        engine=", ".join(sorted(assembly.engines)),
        notices=[*dataset.notices(), *plan.notices, *plan.tokenizer.notices],
    )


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
