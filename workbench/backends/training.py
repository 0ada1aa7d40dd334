"""Train a subword tokenizer on a dataset, keeping some records back to judge it on."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import Field

from workbench.backends.training_texts import TrainingTexts
from workbench.confinement import allowed
from workbench.data import Dataset
from workbench.data.split_names import is_train
from workbench.data.splits import Splitter, Splitting
from workbench.errors import WorkbenchError, library_faults
from workbench.options import Options
from workbench.progress import OnProgress, quietly

HELD_OUT = "held_out.jsonl"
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
    """The share of the texts that is not trained on, up to 20 MB."""
    seed: int = Field(default=0, ge=0, lt=1 << 32)


@dataclass
class Trained:
    folder: Path
    vocab_size: int
    trained_on: int  # texts: a record has one for each text field
    held_out: int
    notices: list[str]


def train(
    dataset: Dataset,
    splitting: Splitting,
    options: TrainOptions,
    folder: Path,
    on_progress: OnProgress = quietly,
) -> Trained:
    """Write tokenizer.json, its settings for `transformers`, and the records that were held out."""
    folder = allowed(folder)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise WorkbenchError(f"{folder} exists already, and is left alone. Name a new folder.")
    notices = []
    own = dataset.source.splits
    if own and not dataset.options.split:
        if not (chosen := list(filter(is_train, own))):
            raise WorkbenchError(
                f"{dataset.options.source} has no split train. Name those to train on with "
                f"--split: {', '.join(own)}."
            )
        if chosen != own:
            dataset = Dataset(dataset.options.but(split=",".join(chosen)))
            notices.append(
                f"Trained on the split {' and '.join(chosen)} alone. "
                "Choose others, or all, with --split."
            )
    splitter = Splitter(splitting, dataset)
    specials = list(dict.fromkeys([options.pad_token, options.eos_token, *options.special_tokens]))
    tokenizer, trainer = _untrained(options, specials)
    draft = folder.resolve().with_name(f".{folder.name}.{uuid4().hex}")
    try:
        with library_faults("Training failed"):
            draft.mkdir(parents=True)
            texts = TrainingTexts(
                dataset, splitter, options.held_out, options.seed, draft / HELD_OUT, on_progress
            )
            tokenizer.train_from_iterator(texts, trainer)
            left_out = [
                name
                for name in splitter.seen
                if not (is_train(name) or name in dataset.source.splits)
            ]
            if left_out and not (texts.trained_on or texts.held_out):
                raise WorkbenchError(
                    f"No record is in train: they are in {', '.join(left_out)}. To train on them "
                    "all the same, use --split-by _split."
                )
            if not (texts.trained_on and texts.held_out):
                raise WorkbenchError(
                    "There are too few different texts to train on some and hold others out. "
                    "Give more data, or another share with --held-out."
                )
            _save(tokenizer, options, draft)
            if folder.exists():
                folder.rmdir()
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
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
