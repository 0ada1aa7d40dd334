"""Start a review: freeze the config, and gather the evidence that it opens on."""

from workbench.backends import Tokenizer, TokenizerConfig
from workbench.bundle.manifest import versions_of
from workbench.comparison.running import Compare
from workbench.config import FORMAT_VERSION, Config
from workbench.data import Dataset
from workbench.data.splits import Splitter
from workbench.errors import WorkbenchError
from workbench.review.changes import data_fingerprint
from workbench.review.store import Review, require_new


def start(name: str, job: Compare, question: str, author: str) -> Review:
    require_new(name)
    config = job.config
    if config.data.source.startswith("hf:") and "@" not in config.data.source:
        raise WorkbenchError(
            "A dataset on the Hub can change unseen. Name its commit: hf:DATASET@COMMIT."
        )
    loaded = {entry.label: entry.load() for entry in config.tokenizers}
    entries = [_frozen(entry, loaded[entry.label], config) for entry in config.tokenizers]
    data = config.data if config.data.chat else config.data.but(fields=Dataset(config.data).fields)
    job.config = config = config.but(version=FORMAT_VERSION, data=data, tokenizers=entries)
    before = data_fingerprint(data)
    _settle_the_splits(config)
    comparison = job.run()
    if data_fingerprint(data) != before:
        raise WorkbenchError(
            "The data changed while it was being compared. Start again when it is at rest."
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
    """A question about them has to come now: once the config is frozen, it can't be answered."""
    dataset = Dataset(config.data)
    splitter = Splitter(config.splitting, dataset)
    for batch in dataset.batches(splitter.splitting.fields):
        splitter.of_batch(batch)


def _frozen(entry: TokenizerConfig, tokenizer: Tokenizer, config: Config) -> TokenizerConfig:
    """A model on the Hub keeps its commit, and no later question can change how data is read."""
    if tokenizer.origin.startswith("hf:") and entry.spec.startswith("hf:"):
        entry = entry.but(spec=tokenizer.origin, name=entry.label)
    if hasattr(tokenizer.options, "parse_special") and not config.data.chat:
        entry = entry.but(parse_special=tokenizer.options.parse_special)
    return entry
