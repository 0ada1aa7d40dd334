"""Adding records to a store: only with the same tokenizer and options, and never renumbering.

The store is appended to in a copy, which replaces it whole, so it is never seen half changed.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

from workbench.backends import WordTokenizer, vocabulary
from workbench.backends.vocabulary import Vocabulary
from workbench.bundle.describing import Inputs
from workbench.bundle.kept import Kept
from workbench.bundle.manifest import Manifest, sha256_of
from workbench.bundle.plan import Plan
from workbench.bundle.splits import TRAIN, count_train_words
from workbench.bundle.staged import Staged
from workbench.config import Config
from workbench.data import Dataset
from workbench.errors import WorkbenchError
from workbench.formats.base import RECORD
from workbench.paths import CONFIG_FILE, TOKENIZER_FOLDER


def continuing(config: Config, earlier: Manifest) -> Config:
    """The format and the fields are the store's, unless others are asked for."""
    stored = {"format": earlier.format, "compress": earlier.options.compress}
    data, fields = config.data, list(earlier.preparations)
    dataset = Dataset(data)
    is_open = not (data.fields or data.chat)
    if is_open and (set(fields) <= set(dataset.paths) or dataset.fields != ["text"]):
        data = data.but(fields=fields)
    if data.keep is None:
        data = data.but(keep=earlier.inputs[0].data.get("keep", []))
        if lacking := [name for name in data.keep or () if not dataset.has(name)]:
            raise WorkbenchError(f'The store carries "{lacking[0]}", which {data.source} lacks.')
    return config.but(data=data, export=config.export.but(**stored | config.export.chosen()))


def check(plan: Plan, inputs: Inputs, earlier: Manifest, store: Path) -> None:
    def refuse(why: str) -> WorkbenchError:
        return WorkbenchError(f"Can't append to {store}: {why}")

    tokenizer = plan.tokenizer
    if tokenizer.fingerprint != earlier.tokenizer.fingerprint or (
        isinstance(tokenizer, WordTokenizer)
        and tokenizer.vocabulary not in (None, _stored_vocabulary(store))
    ):
        raise refuse(
            f"it was made with another tokenizer or other options ({earlier.tokenizer.name}). "
            f"To use its own, give -t {store}."
        )
    theirs = {
        "chat": earlier.inputs[0].data.get("chat", False),
        **earlier.options.model_dump(),
        "preparation": [how.chosen() for how in earlier.preparations.values()],
    }
    ours = {
        "chat": plan.config.data.chat,
        **plan.options.model_dump(),
        "preparation": [how.chosen() for how in plan.dataset.selection.preparations.values()],
    }
    theirs["columns"] = list(earlier.id_columns)
    ours["columns"] = [names.ids for names in plan.columns]
    theirs["kept fields"] = [field.name for field in kept_fields(earlier).fields]
    ours["kept fields"] = list(plan.kept.values())
    for option, value in theirs.items():
        if ours[option] != value:
            raise refuse(
                f"it was made with {option} = {value}, not {ours[option]}. Its {CONFIG_FILE} "
                "has all its options."
            )

    lone = plan.dataset.source.lone_split
    if lone != TRAIN and lone in earlier.splits and not plan.config.data.split:
        raise refuse(
            f"the data's name says {lone}. Add it to that split with --split {lone}, or to train "
            "with --split all."
        )

    source, hashes = plan.config.data, inputs.hashes()
    for run in (run for run in earlier.inputs if run.data.get("table") == source.table):
        stored = set(run.files.values())
        repeated = [
            name
            for name, digest in hashes.items()
            if digest in stored and plan.dataset.source.has_rows(name)
        ]
        is_same_stream = (run.data["source"], run.data.get("split")) == (
            source.source,
            source.split,
        )
        if repeated or (is_same_stream and not run.files):
            raise refuse(
                f"{repeated[0] if repeated else source.source} is in it already, whole or in part."
            )
    for name, digest in earlier.files.items():
        if name != "README.md" and sha256_of(store / name) != digest:
            raise refuse(f"{name} was changed or damaged after it was written.")


def copy_store(earlier: Manifest, store: Path, draft: Path) -> None:
    for name in earlier.files:
        if name.endswith(".sqlite"):
            shutil.copyfile(store / name, draft / name)


def kept_fields(earlier: Manifest) -> Kept:
    schema = earlier.layout.schema
    after_ours = schema.get_field_index(RECORD) + 1 or len(schema)
    return Kept(tuple(schema)[after_ours:])


def extend_vocabulary(plan: Plan, shards: Iterable[Staged], earlier: Manifest, store: Path) -> None:
    tokenizer = plan.tokenizer
    assert isinstance(tokenizer, WordTokenizer)
    tokenizer.vocabulary = _stored_vocabulary(store)
    if earlier.tokenizer.vocabulary_grows:
        counts = count_train_words(plan, shards, earlier.splits)
        tokenizer.vocabulary = tokenizer.fitted.extended(tokenizer.ranked(counts))


def _stored_vocabulary(store: Path) -> Vocabulary:
    return Vocabulary.load(store / TOKENIZER_FOLDER / vocabulary.FILE_NAME)
