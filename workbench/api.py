"""The Python API. DATA is a source, as on the command line, or a Config.

Further keywords are the options of the config's tables, by their names. A tokenizer is a SPEC, or
a dict with "spec" and its options. Notices go to the logger "workbench".
"""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from workbench.backends import load_tokenizer as load_tokenizer
from workbench.backends import training
from workbench.bundle import verifying
from workbench.bundle.exporting import Export
from workbench.bundle.reading import Bundle
from workbench.comparison.result import Comparison
from workbench.comparison.running import Compare
from workbench.comparison.tally import Tally
from workbench.config import MAX_TOKENIZERS
from workbench.config import Config as Config
from workbench.data import Dataset, Record
from workbench.errors import WorkbenchError as WorkbenchError
from workbench.execution import Workers
from workbench.review import handover, starting
from workbench.review.store import Review

Data = str | Path | Config
TokenizerLike = str | Path | dict[str, Any]
_tallies: dict[str, Tally] = {}  # so that adding a tokenizer does not count the others again


def records(data: Data, **options: Any) -> Iterator[Record]:
    """Each record's number, prepared text and other fields, read as they are asked for."""
    dataset = Dataset(Config.of(data, **options).data)
    yield from dataset
    _tell(dataset.notices())


def compare(
    data: Data,
    tokenizers: Sequence[TokenizerLike] = (),
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Comparison:
    """Health checks and metrics over all the data. The first tokenizer is the baseline."""
    config = Config.of(data, tokenizers, **options)
    for key in list(_tallies)[:-MAX_TOKENIZERS]:
        del _tallies[key]
    comparison = Compare(config, Workers(workers, scheduler), known=_tallies).run()
    _tell(comparison.data["notices"])
    return comparison


def export(
    data: Data,
    tokenizer: TokenizerLike | None,
    output: str | Path,
    *,
    overwrite: bool = False,
    append: bool = False,
    restart: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Bundle:
    """Encode all the data into a bundle. With a Config, None stands for its own choice."""
    config = Config.of(data, [tokenizer] if tokenizer else [], **options)
    job = Export(config, Path(output), overwrite, append, restart, Workers(workers, scheduler))
    return _run(job)


def open_bundle(path: str | Path, split: str | None = None) -> Bundle:
    """One split of a bundle: by default train, or else the first."""
    return Bundle(path, split)


def start_review(
    name: str,
    data: Data,
    tokenizers: Sequence[TokenizerLike] = (),
    *,
    author: str,
    question: str = "",
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Review:
    """Freeze a config in the current folder's workspace, and compare its tokenizers."""
    job = Compare(Config.of(data, tokenizers, **options), Workers(workers, scheduler))
    return starting.start(name, job, question, author)


def export_review(
    name: str,
    output: str | Path,
    *,
    overwrite: bool = False,
    restart: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Bundle:
    """Export a review's decision, from exactly the reviewed config."""
    job = handover.export_of(Review(name), Path(output))
    job.overwrite, job.restart, job.workers = overwrite, restart, Workers(workers, scheduler)
    return _run(job)


def open_review(name: str) -> Review:
    """A review of the current folder's workspace."""
    return Review(name)


def verify(path: str | Path, *, full: bool = False) -> verifying.Verification:
    """True if all is well; otherwise its `problems` say what is not."""
    return verifying.verify(Path(path), full=full)


def train(data: Data, output: str | Path, **options: Any) -> training.Trained:
    """Train a tokenizer into a new folder, which then serves as a SPEC."""
    own = {
        key: options.pop(key) for key in list(options) if key in training.TrainOptions.model_fields
    }
    config, how = Config.of(data, **options), training.TrainOptions.parse(own, "train")
    trained = training.train(Dataset(config.data), config.splitting, how, Path(output))
    _tell(trained.notices)
    return trained


def _run(job: Export) -> Bundle:
    job.on_notice = lambda notice: _tell([notice])
    return job.run()


def _tell(notices: Sequence[str]) -> None:
    for notice in notices:
        logging.getLogger("workbench").warning("%s", notice)
