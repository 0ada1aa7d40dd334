"""Train a subword tokenizer on a dataset, keeping some records back to judge it on."""

import json
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal
from uuid import uuid4

from pydantic import Field

from workbench.confinement import allowed
from workbench.data import Dataset
from workbench.data.fields import as_json
from workbench.errors import WorkbenchError, library_faults
from workbench.options import Options
from workbench.progress import OnProgress, Progress, quietly

HELD_OUT = "held_out.jsonl"
_MAX_HELD_OUT_BYTES = 20 << 20
_UNKNOWN = "<unk>"
_Token = Annotated[str, Field(min_length=1)]


class TrainOptions(Options):
    model: Literal["bpe", "wordpiece", "unigram"] = "bpe"
    """Byte-level BPE as GPT's, WordPiece as BERT's, or Unigram as T5's."""
    vocab_size: int = Field(default=8000, ge=64, le=2_000_000)
    """The most tokens, special ones included."""
    eos_token: _Token = "<|endoftext|>"
    pad_token: _Token = "<|pad|>"
    special_tokens: tuple[_Token, ...] = ()
    """Further special tokens."""
    split_digits: bool = False
    """Make each digit a token of its own."""
    held_out: float = Field(default=0.1, gt=0, lt=1)
    """The share of the records that is not trained on, up to 20 MB."""
    seed: int = Field(default=0, ge=0, lt=1 << 32)


@dataclass
class Trained:
    folder: Path
    vocab_size: int
    trained_on: int
    held_out: int
    notices: list[str]


def train(
    dataset: Dataset, options: TrainOptions, folder: Path, on_progress: OnProgress = quietly
) -> Trained:
    """Write tokenizer.json, its settings for `transformers`, and the records that were held out."""
    folder = allowed(folder)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise WorkbenchError(f"{folder} exists already, and is left alone. Name a new folder.")
    notices = []
    if not dataset.options.split and set(dataset.source.splits) > {"train"}:
        dataset = Dataset(dataset.options.but(split="train"))
        notices.append("Trained on the split train alone. Choose others, or all, with --split.")
    specials = list(dict.fromkeys([options.pad_token, options.eos_token, *options.special_tokens]))
    tokenizer, trainer = _untrained(options, specials)
    draft = folder.resolve().with_name(f".{folder.name}.{uuid4().hex}")
    try:
        with library_faults("Training failed"):
            draft.mkdir(parents=True)
            texts = _Texts(dataset, options, draft / HELD_OUT, on_progress)
            tokenizer.train_from_iterator(texts, trainer)
            if not (texts.trained_on and texts.held_out):
                raise WorkbenchError(
                    "There are too few different records to train on some and hold others out. "
                    "Give more data, or another share with --held-out."
                )
            _save(tokenizer, options, draft)
            if folder.exists():
                folder.rmdir()
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    notices += dataset.notices()
    return Trained(folder, tokenizer.get_vocab_size(), texts.trained_on, texts.held_out, notices)


@dataclass
class _Texts:
    """The texts to train on. A record is held out by its content, so its copies are too."""

    dataset: Dataset
    options: TrainOptions
    path: Path
    on_progress: OnProgress
    trained_on: int = 0
    held_out: int = 0
    _held: set[int] = field(default_factory=set)

    def __iter__(self) -> Iterator[list[str]]:
        with self.path.open("wb") as file:
            for batch in self.dataset.reported("Counting words", self.on_progress):
                records = zip(*(column.to_pylist() for column in batch.texts.values()), strict=True)
                texts = [text for own in records if not self._holds_out(own, file) for text in own]
                yield from (texts[start : start + 256] for start in range(0, len(texts), 256))
        self.on_progress(Progress("Choosing the tokens"))

    def _holds_out(self, record: tuple[str, ...], file: BinaryIO) -> bool:
        key = zlib.crc32("\0".join(record).encode(), self.options.seed)
        if key < self.options.held_out * (1 << 32) and file.tell() < _MAX_HELD_OUT_BYTES:
            self._held.add(key)
            file.writelines(as_json({"text": text}) + b"\n" for text in record)
        is_held = key in self._held
        self.held_out += is_held
        self.trained_on += not is_held
        return is_held


def _untrained(options: TrainOptions, specials: list[str]) -> tuple[Any, Any]:
    from tokenizers import Tokenizer, decoders, models, normalizers, trainers
    from tokenizers import pre_tokenizers as pre

    common = {"vocab_size": options.vocab_size, "show_progress": False}
    if options.model == "bpe":
        if options.vocab_size < 256 + len(specials):
            raise WorkbenchError(
                f"Byte-level BPE needs {256 + len(specials)} tokens for the bytes and the special "
                "tokens alone. Raise --vocab-size."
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
    digits = [pre.Digits(individual_digits=True)] * options.split_digits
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
