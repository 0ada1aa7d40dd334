"""The options of comparing and training, and of where any job runs."""

from typing import Annotated, Literal

from pydantic import Field

from workbench.config.base import Flag, Options
from workbench.config.tokenizers import Token


class CompareOptions(Options):
    by: Annotated[str | None, Flag(metavar="FIELD", label="Slice by", common=True)] = None
    """Also give the metrics for each value of this field. Each value is a slice."""
    aligned_by: Annotated[str | None, Flag(metavar="FIELD", label="Parallel text, aligned by")] = (
        None
    )
    """For parallel text: the field that has the same value in a text and its translations."""
    reference: Annotated[str | None, Flag(metavar="SLICE")] = None
    """For parallel text: the slice to compare the others with. Default: en, or else the first."""
    context_length: Annotated[int, Flag(common=True)] = Field(default=1024, ge=1)
    """The model's context length, in tokens."""
    width: Annotated[int, Flag(label="Embedding size")] = Field(default=1024, ge=1)
    """The model's embedding size, for counting embedding parameters."""
    sample_seed: Annotated[int, Flag("--seed")] = Field(default=0, ge=0)
    """The seed of the sample and of the confidence intervals."""
    full: bool = False
    """Measure round trips, boundaries and words on every record, and not on a sample."""


class TrainOptions(Options):
    model: Annotated[Literal["bpe", "wordpiece", "unigram"], Flag(common=True)] = "bpe"
    """Byte-level BPE as in GPT-2, WordPiece as in BERT, or Unigram as in T5."""
    vocab_size: Annotated[int, Flag(common=True)] = Field(default=8000, ge=64, le=2_000_000)
    """Largest vocabulary size, counting special tokens."""
    eos_token: Annotated[Token, Flag(metavar="TOKEN", label="EOS token")] = "<|endoftext|>"
    """The end-of-sequence token."""
    pad_token: Annotated[Token, Flag(metavar="TOKEN")] = "<|pad|>"
    """The padding token."""
    special_tokens: Annotated[tuple[Token, ...], Flag("--special-token", "TOKEN")] = ()
    """Further special tokens."""
    split_digits: bool = False
    """Make each digit a token of its own."""
    held_out: Annotated[float, Flag(metavar="SHARE")] = Field(default=0.1, gt=0, lt=1)
    """The share of the texts to hold out for evaluation, up to 20 MB."""
    seed: int = Field(default=0, ge=0, lt=1 << 32)
    """The seed that decides which texts are held out."""


class WorkerOptions(Options):
    """Where the shards are processed. The result never depends on it."""

    workers: int | None = Field(default=None, ge=1)
    """The number of workers. Default: one for each core."""
    scheduler: Annotated[str | None, Flag(metavar="ADDRESS")] = None
    """Run on the Dask cluster with this scheduler."""
