"""Starting a review, and exporting its decision."""

from pathlib import Path

from workbench.backends import Tokenizer, load_entry
from workbench.bundle.manifest import versions_of
from workbench.bundle.writer.job import Export
from workbench.comparison.job import Compare
from workbench.config import TokenizerConfig
from workbench.config.file import FORMAT_VERSION, Config
from workbench.data import Dataset
from workbench.data.splits import Splitter, Splitting
from workbench.errors import WorkbenchError
from workbench.review.changes import changes_of, data_fingerprint
from workbench.review.store import Review, require_new


def start(name: str, job: Compare, question: str, author: str) -> Review:
    require_new(name)
    config = job.config
    if config.data.source.startswith("hf:") and "@" not in config.data.source:
        raise WorkbenchError(
            "A dataset on the Hub can change unseen. Name its commit: hf:DATASET@COMMIT."
        )
    loaded = {entry.label: load_entry(entry) for entry in config.tokenizers}
    entries = [_frozen(entry, loaded[entry.label], config) for entry in config.tokenizers]
    data = (
        config.data if config.data.chat else config.data.replace(fields=Dataset(config.data).fields)
    )
    job.config = config = config.replace(version=FORMAT_VERSION, data=data, tokenizers=entries)
    before = data_fingerprint(data)
    _settle_the_splits(config)
    comparison = job.run()
    if data_fingerprint(data) != before:
        raise WorkbenchError(
            "The data changed while it was being compared. Try again when it is no longer being "
            "written."
        )
    libraries = tuple(
        sorted({name for tokenizer in loaded.values() for name in tokenizer.libraries})
    )
    return Review.create(
        name,
        config,
        comparison,
        author=author,
        question=question,
        data=before,
        tokenizers={label: tokenizer.whole_fingerprint for label, tokenizer in loaded.items()},
        versions=versions_of(libraries),
    )


def _settle_the_splits(config: Config) -> None:
    """Raise any question about the splits now, since a frozen config can't take the answer."""
    dataset = Dataset(config.data)
    splitter = Splitter(Splitting.from_options(config.export), dataset)
    for batch in dataset.batches(splitter.splitting.fields):
        splitter.of_batch(batch)


def _frozen(entry: TokenizerConfig, tokenizer: Tokenizer, config: Config) -> TokenizerConfig:
    """Pin a Hub model to its commit, and fix how special tokens are read, so that nothing is
    left open."""
    if tokenizer.origin.startswith("hf:") and entry.spec.startswith("hf:"):
        entry = entry.replace(spec=tokenizer.origin, name=entry.label)
    if entry.has_option("parse_special") and not config.data.chat:
        entry = entry.replace(parse_special=tokenizer.options.parse_special)
    return entry


def export_of(review: Review, target: Path) -> Export:
    """The export job for the decision. It is refused if the data or the tokenizer has changed."""
    decision, changes, config = review.decision, changes_of(review), review.config
    if review.damaged:
        raise WorkbenchError(
            f"{review.damaged[0]} It may be a later decision: repair or remove it first."
        )
    if why := changes.data or changes.tokenizers.get(decision.choice):
        raise WorkbenchError(
            why, " So this would not be what was decided. Restore it, or start a new review."
        )
    named = {
        "name": review.name,
        "question": review.header.question,
        "decision": decision.model_dump(
            mode="json", include={"id", "author", "time", "choice", "reasons"}
        ),
        "data": review.header.data,
    }
    return Export(
        config.replace(export=config.export.replace(tokenizer=decision.choice)),
        target,
        review=named,
    )
