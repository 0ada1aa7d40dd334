"""Appending records to a SQLite store. The tokenizer and options must match, and no id changes.

The records go into a copy that then replaces the store, so readers never see it half changed.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from workbench.backends import Tokenizer, load_tokenizer, vocabulary
from workbench.backends.version_1 import fingerprint_in_version_1
from workbench.backends.vocabulary import Vocabulary
from workbench.bundle.formats.base import RECORD
from workbench.bundle.manifest import FORMAT_VERSION, Manifest, sha256_of
from workbench.bundle.writer.extra_columns import ExtraColumns
from workbench.bundle.writer.inputs import Inputs, repeated_input
from workbench.bundle.writer.plan import Plan
from workbench.bundle.writer.version_1 import changed_rules
from workbench.config.file import Config
from workbench.config.split_names import TRAIN, is_train, split_words
from workbench.data import Dataset
from workbench.data.fields import SPLIT
from workbench.errors import Message, Option, WorkbenchError
from workbench.paths import CONFIG_FILE, README_FILE, TOKENIZER_FOLDER


def config_for(config: Config, earlier: Manifest) -> Config:
    """The config for an append. The store's format and fields apply, unless others are given."""
    stored = {"format": earlier.format, "compress": earlier.options.compress}
    data, fields = config.data, list(earlier.preparations)
    dataset = Dataset(data)
    is_open = not (data.fields or data.chat)
    if is_open and (set(fields) <= set(dataset.paths) or dataset.fields != ["text"]):
        data = data.replace(fields=fields)
    if data.keep is None:
        data = data.replace(keep=earlier.inputs[0].options.keep or ())
        if lacking := [name for name in data.keep or () if not dataset.has_anywhere(name)]:
            raise WorkbenchError(
                f'The store has the column "{lacking[0]}", which {data.source} lacks.'
            )
    if earlier.options.split_by == SPLIT:
        stored["split_by"] = SPLIT
    export = config.export.replace(**stored | config.export.non_defaults())
    return config.replace(version=FORMAT_VERSION, data=data, export=export)


def check(plan: Plan, inputs: Inputs, earlier: Manifest, store: Path) -> None:
    def refuse(*why: str | Option) -> WorkbenchError:
        return WorkbenchError(f"Can't append to {store}: ", *why)

    for name, digest in earlier.files.items():
        if not name.startswith("README.") and sha256_of(store / name) != digest:
            raise refuse(f"{name} was changed or damaged after it was written.")
    if not _has_the_stores_tokenizer(plan.tokenizer, earlier, store):
        raise refuse(
            f"it was made with another tokenizer or other options ({earlier.tokenizer.name}). To "
            "use its own, give ",
            Option("tokenizer", str(store)),
            ".",
        )
    if ignored := earlier.ignored_options(plan.tokenizer):
        raise refuse(
            f"release 0.1.0 made its rows without the plug-in's default {ignored[0]}, so new rows "
            "would be numbered differently. Export all the data again."
        )
    theirs = {
        "chat": earlier.inputs[0].options.chat,
        **earlier.options.model_dump(exclude={"split_by"}),
        "preparation": [how.non_defaults() for how in earlier.preparations.values()],
    }
    ours = {
        "chat": plan.config.data.chat,
        **plan.options.model_dump(exclude={"split_by"}),
        "preparation": [how.non_defaults() for how in plan.dataset.selection.preparations.values()],
    }
    theirs["columns"] = list(earlier.id_columns)
    ours["columns"] = [names.ids for names in plan.columns]
    theirs["kept fields"] = [field.name for field in _extra_fields_of(earlier)]
    ours["kept fields"] = list(plan.extra_columns.values())
    for option, value in theirs.items():
        if ours[option] != value:
            raise refuse(
                f"it was made with {option} = {value}, not {ours[option]}. Its {CONFIG_FILE} "
                "has all its options."
            )

    if (by := earlier.options.split_by) and plan.options.split_by is None:
        raise refuse(
            "it was made with ", Option("split_by", by), ". Say what names these records' splits."
        )
    lone = plan.dataset.source.lone_split
    if lone and not is_train(lone) and not plan.config.data.split and not _is_train(lone, earlier):
        if lone in earlier.options.splits:
            raise refuse(
                f"the data's name says {lone}, and the store's {lone} is set aside from train. "
                "Export it to a new store, or add it to train with ",
                Option("split", "all"),
                ".",
            )
        raise refuse(
            f"the data's name says {lone}. Add it to that split with ",
            Option("split", lone),
            ", or to train with ",
            Option("split", "all"),
            ".",
        )
    if repeat := repeated_input(plan.dataset, inputs.hashes(), earlier):
        raise refuse(repeat)


def _is_train(name: str, earlier: Manifest) -> bool:
    """A store that was made from test.jsonl alone has it as train, so more such files belong
    there."""
    first = Path(earlier.inputs[0].options.source).name
    return name in split_words(first) and list(earlier.splits) == [TRAIN]


def _has_the_stores_tokenizer(tokenizer: Tokenizer, earlier: Manifest, store: Path) -> bool:
    has_vocabulary_file = (store / TOKENIZER_FOLDER / vocabulary.FILE_NAME).is_file()
    if has_vocabulary_file and tokenizer.vocabulary not in (None, stored_vocabulary(store)):
        return False
    if tokenizer.fingerprint == earlier.tokenizer.fingerprint:
        return True
    # Version 1 gave a plug-in another fingerprint, which lacked its options.
    stored_tokenizer = load_tokenizer(store)
    is_as_it_was = fingerprint_in_version_1(stored_tokenizer) == earlier.tokenizer.fingerprint
    return is_as_it_was and tokenizer.fingerprint == stored_tokenizer.fingerprint


def notices(plan: Plan, earlier: Manifest) -> list[str]:
    if all(run.version > 1 for run in earlier.inputs):
        return []
    return [
        Message(
            "The rows from release 0.1.0 stay as they are. New rows follow a corrected rule. ", rule
        )
        for rule in changed_rules(plan)
    ]


def refuse_to_lose(labels: Iterable[str], plan: Plan) -> None:
    for name in labels:
        if name not in plan.extra_columns:
            raise WorkbenchError(
                f'These records have "{name}", and the store has no column for it. To append '
                "them without it, use ",
                Option("keep", list(plan.extra_columns)),
                ". To keep it, export all the data to a new store.",
            )


def copy_store(earlier: Manifest, store: Path, draft: Path) -> None:
    """Copy the database into the draft, and the README too if the user has edited it."""
    for name in earlier.files:
        if name.endswith(".sqlite"):
            shutil.copyfile(store / name, draft / name)
    readme = store / README_FILE
    if readme.is_file() and sha256_of(readme) != earlier.files.get(README_FILE):
        shutil.copyfile(readme, draft / README_FILE)


def stored_columns(plan: Plan, earlier: Manifest) -> ExtraColumns:
    return ExtraColumns(dict(zip(plan.extra_columns, _extra_fields_of(earlier), strict=True)))


def _extra_fields_of(earlier: Manifest) -> list[pa.Field]:
    schema = earlier.layout.schema
    after_ours = schema.get_field_index(RECORD) + 1 or len(schema)
    return list(schema)[after_ours:]


def stored_vocabulary(store: Path) -> Vocabulary:
    return Vocabulary.load(store / TOKENIZER_FOLDER / vocabulary.FILE_NAME)
