"""Train a subword tokenizer on a dataset, and hold some texts out to evaluate it on."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from workbench.backends.base import Affixes
from workbench.config import Config, TrainOptions
from workbench.config.split_names import is_train
from workbench.data import Batch, Dataset
from workbench.data.fields import SPLIT, as_json
from workbench.data.splits import Splitter, Splitting
from workbench.errors import Message, Option, WorkbenchError, library_errors
from workbench.paths import allowed, atomic_path
from workbench.pipeline.loop import read_batches
from workbench.progress import OnProgress, Progress, no_progress

HELD_OUT = "held_out.jsonl"
_UNKNOWN = "<unk>"
_MAX_HELD_OUT_BYTES = 20 << 20


@dataclass
class Trained:
    folder: Path
    vocab_size: int
    trained_on: int  # texts: a record has one for each text field
    held_out: int
    notices: list[str]

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    config: Config,
    options: TrainOptions,
    folder: Path,
    on_progress: OnProgress = no_progress,
) -> Trained:
    """Write tokenizer.json, its settings for `transformers`, and the records that were held out."""
    folder = allowed(folder)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise WorkbenchError(f"{folder} exists already, and is left alone. Name a new folder.")
    dataset, notices = Dataset(config.data), list[str]()
    source_splits = dataset.source.splits
    if source_splits and not dataset.options.split:
        if not (chosen := list(filter(is_train, source_splits))):
            raise WorkbenchError(
                f"{dataset.options.source} has no split train. Name those to train on with ",
                Option("split"),
                f": {', '.join(source_splits)}.",
            )
        if chosen != source_splits:
            dataset = Dataset(dataset.options.replace(split=",".join(chosen)))
            notices.append(
                Message(
                    f"Trained on the split {' and '.join(chosen)} alone. Choose others, or all, "
                    "with ",
                    Option("split"),
                    ".",
                )
            )
    splitter = Splitter(Splitting.from_options(config.export), dataset)
    specials = list(dict.fromkeys([options.pad_token, options.eos_token, *options.special_tokens]))
    tokenizer, trainer = _untrained(options, specials)
    with (
        library_errors(f"{folder} can't be written", only=(OSError,)),
        atomic_path(folder.resolve()) as draft,
    ):
        draft.mkdir(parents=True)
        texts = TrainingTexts(
            dataset, splitter, options.held_out, options.seed, draft / HELD_OUT, on_progress
        )
        with library_errors("Training failed"):
            tokenizer.train_from_iterator(texts, trainer)
        left_out = [
            name for name in splitter.seen if not (is_train(name) or name in dataset.source.splits)
        ]
        if left_out and not (texts.trained_on or texts.held_out):
            raise WorkbenchError(
                f"No record is in train: they are in {', '.join(left_out)}. To train on them all "
                "the same, use ",
                Option("split_by", SPLIT),
                ".",
            )
        if not (texts.trained_on and texts.held_out):
            raise WorkbenchError(
                "There are too few different texts to train on some and hold others out. Give "
                "more data, or another share with ",
                Option("held_out"),
                ".",
            )
        _save(tokenizer, options, draft)
        if folder.exists():
            folder.rmdir()
    if left_out:
        notices.append(f"Not trained on the records that an export puts in {', '.join(left_out)}.")
    notices += dataset.notices()
    return Trained(folder, tokenizer.get_vocab_size(), texts.trained_on, texts.held_out, notices)


def _untrained(options: TrainOptions, specials: list[str]) -> tuple[Any, Any]:
    from tokenizers import Tokenizer, decoders, models, normalizers, trainers
    from tokenizers import pre_tokenizers as pre

    common = {"vocab_size": options.vocab_size, "show_progress": False}
    if options.model == "bpe":
        if options.vocab_size < 256 + len(specials):
            raise WorkbenchError(
                f"Byte-level BPE needs {256 + len(specials)} tokens for the bytes and the "
                "special tokens alone. Raise ",
                Option("vocab_size"),
                ".",
            )
        tokenizer, words = Tokenizer(models.BPE()), pre.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
        alphabet = pre.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(special_tokens=specials, initial_alphabet=alphabet, **common)
    elif options.model == "wordpiece":
        tokenizer, words = Tokenizer(models.WordPiece(unk_token=_UNKNOWN)), pre.BertPreTokenizer()
        tokenizer.normalizer = normalizers.BertNormalizer(clean_text=False, lowercase=False)
        tokenizer.decoder = decoders.WordPiece()
        # Each character takes two tokens, with and without ##, whatever the size asked for.
        letters = max(1, (options.vocab_size - len(specials) - 1) // 2)
        trainer = trainers.WordPieceTrainer(
            special_tokens=[*specials, _UNKNOWN], limit_alphabet=letters, **common
        )
    else:
        tokenizer, words = Tokenizer(models.Unigram()), pre.Metaspace()
        tokenizer.decoder = decoders.Metaspace()
        trainer = trainers.UnigramTrainer(
            special_tokens=[*specials, _UNKNOWN], unk_token=_UNKNOWN, **common
        )
    # Metaspace comes first, or it would put its marker before every digit.
    digits = [pre.Digits(individual_digits=True)] if options.split_digits else []
    tokenizer.pre_tokenizer = pre.Sequence(
        [*digits, words] if options.model == "bpe" else [words, *digits]
    )
    return tokenizer, trainer


def _save(tokenizer: Any, options: TrainOptions, folder: Path) -> None:
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "eos_token": options.eos_token,
        "pad_token": options.pad_token,
        **({} if options.model == "bpe" else {"unk_token": _UNKNOWN}),
    }
    (folder / "tokenizer_config.json").write_bytes(json.dumps(settings, indent=2).encode())


@dataclass
class TrainingTexts:
    """The texts to train on. A text is held out by its hash, so all its copies are too."""

    dataset: Dataset
    splitter: Splitter
    share: float
    seed: int
    path: Path
    on_progress: OnProgress
    trained_on: int = 0
    held_out: int = 0
    _held: set[int] = field(default_factory=set)

    def __iter__(self) -> Iterator[list[str]]:
        field_affixes = list(map(Affixes.of, self.dataset.selection.preparations.values()))
        fields = self.splitter.splitting.fields
        with self.path.open("wb") as file:
            for batch in read_batches(self.dataset, fields, "Counting words", self.on_progress):
                columns = self._to_learn_from(batch).texts.values()
                records = zip(*(column.to_pylist() for column in columns), strict=True)
                data = (
                    f.cut(text)[1]
                    for record_texts in records
                    for f, text in zip(field_affixes, record_texts, strict=True)
                )
                texts = [text for text in data if not self._holds_out(text, file)]
                yield from (texts[start : start + 256] for start in range(0, len(texts), 256))
        self.on_progress(Progress("Choosing the tokens"))

    def _to_learn_from(self, batch: Batch) -> Batch:
        """The records of train, and of the splits that were asked for by name."""
        asked = self.dataset.source.splits
        splits = self.splitter.of_batch(batch)
        masks = [chosen for name, chosen in splits.items() if is_train(name) or name in asked]
        wanted = np.any([np.zeros(len(batch), bool), *masks], axis=0)
        return batch if wanted.all() else batch.take(np.flatnonzero(wanted))

    def _holds_out(self, text: str, file: BinaryIO) -> bool:
        key = zlib.crc32(text.encode(), self.seed)
        if key < self.share * (1 << 32) and file.tell() < _MAX_HELD_OUT_BYTES:
            self._held.add(key)
            file.write(as_json({"text": text}) + b"\n")
        is_held = key in self._held
        self.held_out += is_held
        self.trained_on += not is_held
        return is_held
