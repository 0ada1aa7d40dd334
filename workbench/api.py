"""The Python API. It runs the same jobs as the command line.

Notices go to the logger "workbench", and refused input raises WorkbenchError.
"""

import logging
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence, ValuesView
from contextlib import ExitStack, contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from workbench.backends import Tokenizer, loading
from workbench.backends.objects import entry_for
from workbench.bundle.reader import Bundle
from workbench.bundle.verify import Verification
from workbench.bundle.verify import verify as verify_bundle
from workbench.bundle.writer.job import Export
from workbench.comparison.comparison import Comparison
from workbench.comparison.counts import Counts
from workbench.comparison.job import Compare
from workbench.config import (
    Config,
    Options,
    OutputOptions,
    TokenizerConfig,
    TrainOptions,
    WorkerOptions,
)
from workbench.config.file import MAX_TOKENIZERS
from workbench.data import Dataset, Record
from workbench.data.sources.memory import MemorySource, registered
from workbench.errors import Option, UsageError
from workbench.keywords import OF_FILES, TOKENIZING, takes_options
from workbench.progress import OnProgress, Progress, ProgressLine
from workbench.review import workflow
from workbench.review.store import Review
from workbench.training import trainer
from workbench.training.trainer import Trained

# A path or source, a Config, or an object that holds the records.
Data = str | os.PathLike[str] | Config | Iterable[Any] | object
# A SPEC, a dict with "spec" and options, or a loaded tokenizer.
TokenizerLike = str | os.PathLike[str] | dict[str, Any] | Tokenizer | object
ShowProgress = bool | Callable[[Progress], None] | None
Model = TypeVar("Model", bound=Options)

_PROGRESS_DELAY = 1  # seconds, so that a quick call prints nothing
_counts: dict[str, Counts] = {}  # so that adding a tokenizer does not count the others again


def load_tokenizer(spec: TokenizerLike, **options: Any) -> Tokenizer:
    """Load a tokenizer.

    Args:
        spec: A SPEC such as "spacy:en", "hf:openai-community/gpt2" or a path; or a tokenizer
            that transformers, tokenizers, tiktoken, SentencePiece or spaCy has loaded.
        **options: The options of its family, which `workbench tokenizers SPEC` lists.

    Example:
        >>> import workbench
        >>> workbench.load_tokenizer("whitespace", lower=True).encode("Hi there").pieces
        ['hi', 'there']
    """
    if isinstance(spec, str | os.PathLike):
        return loading.load_tokenizer(os.fspath(spec), **options)
    folder = Path(tempfile.mkdtemp(prefix="workbench-"))
    try:
        [entry] = Config.of("", _entries([spec], folder)).tokenizers
        tokenizer = loading.load_entry(entry.replace(**options))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(tokenizer, shutil.rmtree, folder, ignore_errors=True)
    return tokenizer


@takes_options
def records(
    data: Data, *, config: Config | str | Path | None = None, **options: Any
) -> Iterator[Record]:
    """The records as the tokenizers get them. They are read as they are asked for.

    Args:

    Example:
        >>> import workbench
        >>> [record.text for record in workbench.records(["Tea", "Cake"], lower=True)]
        ['tea', 'cake']
    """
    with _config_of(data, config, (), options) as call_config:
        dataset = Dataset(call_config.data)
        yield from dataset
        _tell(*dataset.notices())


@takes_options
def compare(
    data: Data,
    tokenizers: Sequence[TokenizerLike] = (),
    *,
    config: Config | str | Path | None = None,
    progress: ShowProgress = None,
    **options: Any,
) -> Comparison:
    """Health checks and metrics for each tokenizer, over all the data.

    Args:
        tokenizers: SPECs, dicts with "spec" and options, or loaded tokenizers. The first is the
            baseline. Default: those of the config.

    Example:
        >>> import workbench
        >>> workbench.compare(["One small step"], ["whitespace", "bytes"]).summary.tokens.tolist()
        [3, 14]
    """
    adds_eos = options.get("format") == "bin" or options.get("overflow") == "pack"
    if not adds_eos and (unused := options.keys() & {"format", "max_length", "overflow"}):
        raise UsageError(
            f"{min(unused)} would have no effect on compare(). Only ",
            Option("format", "bin"),
            " and ",
            Option("overflow", "pack"),
            " have one: they add an EOS token to the lengths. To count long records, use ",
            Option("context_length"),
            ".",
        )
    workers = _take(WorkerOptions, options)
    for key in list(_counts)[:-MAX_TOKENIZERS]:
        del _counts[key]
    with (
        _config_of(data, config, tokenizers, options) as call_config,
        _progress(progress) as on_progress,
    ):
        comparison = Compare(call_config, workers, on_progress, cache=_counts).run()
    _tell(*comparison.data.notices)
    return comparison


@takes_options
def export(
    data: Data,
    tokenizer: TokenizerLike | None,
    output: str | Path,
    *,
    config: Config | str | Path | None = None,
    progress: ShowProgress = None,
    **options: Any,
) -> Bundle:
    """Encode all the data into a bundle, and open it.

    Args:
        tokenizer: A SPEC, a dict with "spec" and options, or a loaded tokenizer. Pass None to
            use the config's tokenizer.
        output: The bundle's folder.

    Example:
        >>> import workbench
        >>> rows = [{"text": "hi", "label": 1}, {"text": "yo", "label": 0}]
        >>> bundle = workbench.export(rows, "bytes", "exports/example")
        >>> bundle[0]["input_ids"].tolist(), bundle[0]["label"]
        ([104, 105], 1)
    """
    how, workers = _take(OutputOptions, options), _take(WorkerOptions, options)
    if tokenizer is None and config is None and not isinstance(data, Config):
        raise UsageError('No tokenizer is given. Name one, such as "spacy:en".')
    tokenizers = [] if tokenizer is None else [tokenizer]
    with (
        _config_of(data, config, tokenizers, options) as call_config,
        _progress(progress) as on_progress,
    ):
        return Export(call_config, Path(output), how, workers, on_progress, _tell).run()


def open_bundle(path: str | Path, split: str | None = None) -> Bundle:
    """Open one split of a bundle for reading.

    Args:
        path: The bundle's folder.
        split: Its split. Default: train, or else the first.

    Example:
        >>> import workbench
        >>> _ = workbench.export({"train": ["a", "b"], "test": ["c"]}, "bytes", "exports/splits")
        >>> len(workbench.open_bundle("exports/splits", "test"))
        1
    """
    return Bundle(path, split)


@takes_options
def verify(
    path: str | Path,
    *,
    full: bool = False,
    data: Data | None = None,
    appended: Sequence[Data] = (),
    progress: ShowProgress = None,
    **options: Any,
) -> Verification:
    """Check a bundle. The result is true if it passes. Otherwise its `problems` say why not.

    Args:
        path: The bundle's folder.
        full: Also encode every record again, and compare it with what is stored.
        data: The bundle's input, if it has moved or was an object in memory. It implies `full`.
        appended: The same for each input that was appended to it, in order.

    Example:
        >>> import workbench
        >>> bundle = workbench.export(["Tea"], "bytes", "exports/tea")
        >>> bool(workbench.verify(bundle.path, full=True, data=["Tea"]))
        True
    """
    if appended and data is None:
        raise UsageError("Give ", Option("appended"), " only with ", Option("data"), ".")
    inputs = [] if data is None else [data, *appended]
    with ExitStack() as stack, _progress(progress) as on_progress:
        sources = tuple(stack.enter_context(_source_of(item)) for item in inputs)
        workers = _take(WorkerOptions, options)
        return verify_bundle(
            Path(path),
            full=full,
            data=sources,
            workers=workers,
            on_progress=on_progress,
        )


@takes_options
def train(
    data: Data,
    output: str | Path,
    *,
    config: Config | str | Path | None = None,
    progress: ShowProgress = None,
    **options: Any,
) -> Trained:
    """Train a tokenizer. Its folder then serves as a SPEC.

    Args:
        output: A new folder for it.

    Example:
        >>> import workbench
        >>> workbench.train("sample:posts", "tokenizers/example", vocab_size=300).vocab_size
        300
    """
    how = _take(TrainOptions, options)
    with _config_of(data, config, (), options) as call_config, _progress(progress) as on_progress:
        trained = trainer.train(call_config, how, Path(output), on_progress)
    _tell(*trained.notices)
    return trained


@takes_options
def start_review(
    name: str,
    data: Data,
    tokenizers: Sequence[TokenizerLike] = (),
    *,
    author: str,
    question: str = "",
    config: Config | str | Path | None = None,
    progress: ShowProgress = None,
    **options: Any,
) -> Review:
    """Freeze a config under reviews/ in the current folder, and compare its tokenizers.

    Data and tokenizers that are objects in memory are saved under uploads/ first.

    Args:
        name: The review's name.
        tokenizers: As for `compare`.
        author: Your name.
        question: What is to be decided.

    Example:
        >>> import workbench
        >>> review = workbench.start_review("first", "sample:posts", ["bytes"], author="me")
        >>> review.decide("bytes", "It loses no text", author="me").choice
        'bytes'
    """
    workers, folder = _take(WorkerOptions, options), Path("uploads", uuid4().hex[:8]).absolute()
    try:
        with (
            _config_of(data, config, tokenizers, options, folder) as call_config,
            _progress(progress) as on_progress,
        ):
            if call_config.data.source.startswith("memory:"):
                MemorySource(call_config.data).save(folder / "data")
                call_config = call_config.replace(
                    data=call_config.data.replace(source=str(folder / "data"))
                )
            return workflow.start(
                name, Compare(call_config, workers, on_progress), question, author
            )
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def open_review(name: str) -> Review:
    """Open a review that is under reviews/ in the current folder.

    Args:
        name: The review's name.

    Example:
        >>> import workbench
        >>> _ = workbench.start_review("second", ["Tea"], ["bytes"], author="me")
        >>> workbench.open_review("second").note("Try more text", author="you").text
        'Try more text'
    """
    return Review(name)


@takes_options
def export_review(
    name: str, output: str | Path, *, progress: ShowProgress = None, **options: Any
) -> Bundle:
    """Export a review's decision, from exactly the reviewed config.

    Args:
        name: The review's name.
        output: The bundle's folder.

    Example:
        >>> import workbench
        >>> review = workbench.start_review("third", ["Tea"], ["bytes"], author="me")
        >>> _ = review.decide("bytes", "It loses no text", author="me")
        >>> len(workbench.export_review("third", "exports/third"))
        1
    """
    job = workflow.export_of(Review(name), Path(output))
    job.output, job.workers = _take(OutputOptions, options), _take(WorkerOptions, options)
    with _progress(progress) as on_progress:
        job.on_progress, job.on_notice = on_progress, _tell
        return job.run()


def _take(model: type[Model], options: dict[str, Any]) -> Model:
    """Remove the model's options from the keywords, and return them."""
    return model.parse({name: options.pop(name) for name in model.describe() if name in options})


@contextmanager
def _source_of(data: Data) -> Iterator[str]:
    if isinstance(data, str | os.PathLike):
        yield os.fspath(data)
    else:
        with registered(data) as source:
            yield source


@contextmanager
def _config_of(
    data: Data,
    config: Config | str | Path | None,
    tokenizers: Any,
    options: dict[str, Any],
    folder: Path | None = None,
) -> Iterator[Config]:
    """The call's config. Loaded tokenizers are saved in `folder`, or else in a temporary one."""
    with ExitStack() as stack:
        if isinstance(data, Config):
            if config is not None:
                raise UsageError("Pass the Config either as data or as config, not as both.")
            config = data
        else:
            if not isinstance(data, str | os.PathLike) and (unused := options.keys() & OF_FILES):
                raise UsageError(Option(min(unused)), " is for files, and the data is in memory.")
            options["source"] = stack.enter_context(_source_of(data))
        if isinstance(config, str | Path):
            config = Config.load(config)
        folder = folder or Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="workbench-"))
        )
        listed = isinstance(tokenizers, list | tuple | set | Iterator | ValuesView)
        entries = _entries(list(tokenizers) if listed else [tokenizers], folder)
        tokenizing = {name: options.pop(name) for name in TOKENIZING if name in options}
        yield Config.of(config or Config(), entries, **options).with_tokenizer_options(tokenizing)


def _entries(tokenizers: list[TokenizerLike], folder: Path) -> list[Any]:
    """Each as `Config.of` takes it. Loaded ones that have the same name are numbered."""
    entries: list[Any] = []
    specs = [item if isinstance(item, dict) else {"spec": item} for item in tokenizers]
    taken = [str(s.get("name") or s.get("spec")) for s in specs if _is_named(s.get("spec"))]
    for number, (tokenizer, values) in enumerate(zip(tokenizers, specs, strict=True)):
        if _is_named(spec := values.get("spec")):
            path = os.fspath(spec) if isinstance(spec, os.PathLike) else None
            entries.append(values | {"spec": path} if path else tokenizer)
            continue
        options = {name: value for name, value in values.items() if name != "spec"}
        entry = entry_for(spec, folder / f"tokenizer-{number}").replace(**options)
        names = chain([entry.label], (f"{entry.label} {n}" for n in count(2)))
        taken.append(next(name for name in names if name not in taken))
        entries.append(entry.replace(name=taken[-1]))
    return entries


def _is_named(spec: Any) -> bool:
    return spec is None or isinstance(spec, str | os.PathLike | TokenizerConfig)


@contextmanager
def _progress(show: ShowProgress) -> Iterator[OnProgress]:
    if callable(show):
        yield show
        return
    is_interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    line = ProgressLine(is_interactive, _PROGRESS_DELAY) if show is None else ProgressLine(show)

    def update(progress: Progress) -> None:
        line.update(progress)

    try:
        yield update
    finally:
        line.clear()


def _tell(*notices: str) -> None:
    for notice in notices:
        logging.getLogger("workbench").warning("%s", notice)
