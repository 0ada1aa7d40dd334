"""What an export writes, and how."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from workbench.config.base import Flag, Options
from workbench.config.split_names import SPLIT_NAME, is_train
from workbench.errors import Option, UsageError

FORMATS = {
    "parquet": "Shards that pandas, DuckDB and datasets open as they are",
    "sqlite": "One file that can be appended to and queried",
    "bin": "Megatron's .bin and .idx; the .bin alone is nanoGPT's flat stream",
    "tfds": "A TensorFlow Datasets folder",
    "jsonl": "One line of JSON per row",
    "docbin": "spaCy's DocBin",
}


class ExportOptions(Options):
    tokenizer: Annotated[str | None, Flag("-t", hidden=True)] = None
    """The name of the tokenizer to export, if the config has several."""
    format: Annotated[str, Flag(choices=FORMATS, common=True)] = "parquet"
    """The format of the data files."""
    add: Annotated[
        Literal["template", "none", "eos", "bos-eos"] | None, Flag(label="Special tokens to add")
    ] = None
    """The special tokens to add around each record. Default: those of the tokenizer's template,
    and EOS where records would otherwise run together."""
    eos_token: Annotated[str | None, Flag(metavar="TOKEN", label="EOS token")] = Field(
        default=None, min_length=1
    )
    """The token to add after each record. Default: the tokenizer's EOS token."""
    bos_token: Annotated[str | None, Flag(metavar="TOKEN", label="BOS token")] = Field(
        default=None, min_length=1
    )
    """The token to add before each record. Default: the tokenizer's BOS token."""
    offsets: bool = False
    """Also write the UTF-8 byte offsets of each token."""
    text: bool = False
    """Also write the prepared text. Each row of a split record gets its own part."""
    pieces: bool = False
    """Also write the string of each token."""
    max_length: Annotated[int | None, Flag(common=True)] = Field(default=None, ge=1)
    """Largest number of ids in a row. Special tokens count."""
    overflow: Annotated[Literal["truncate", "drop", "split", "pack"] | None, Flag(common=True)] = (
        None
    )
    """What to do with longer records.
    Packing joins all records, and cuts rows of equal length."""
    stride: int = Field(default=0, ge=0)
    """When a record is split, the number of tokens that each row repeats from the one before."""
    splits: Annotated[
        dict[str, float], Flag("--set-aside", "NAME=SHARE", "Set aside", common=True)
    ] = {}
    """Move a share of train to a new split.
    An example is validation=0.01."""
    split_by: Annotated[str | None, Flag(metavar="FIELD")] = None
    """The field that names each record's split. Default: a field such as split, if there is one.
    Give _split to ignore that field."""
    seed: int = Field(default=0, ge=0)
    """The seed that decides which records are set aside."""
    train_on: Literal["all", "last"] = "all"
    """For conversations: which assistant turns carry loss."""
    compress: bool = False
    """For sqlite: store the ids in zstd blocks. The file is smaller, and random reads slower."""

    @field_validator("format")
    @classmethod
    def _check_format(cls, name: str) -> str:
        if name not in FORMATS:
            raise ValueError(f'"{name}" is not one of: {", ".join(FORMATS)}')
        return name

    @field_validator("splits")
    @classmethod
    def _check_shares(cls, splits: dict[str, float]) -> dict[str, float]:
        for name, share in splits.items():
            if is_train(name) or not SPLIT_NAME.fullmatch(name):
                raise ValueError(f'"{name}" can\'t be set aside. Use a name such as validation')
            if not share > 0 or sum(splits.values()) >= 1:
                raise ValueError("each share must be above 0, and all together below 1")
        return splits

    @model_validator(mode="after")
    def _check_length_options(self) -> Self:
        if (self.max_length is None) != (self.overflow is None):
            raise UsageError(
                "Give both ",
                Option("max_length"),
                " and ",
                Option("overflow"),
                " (truncate, drop, split or pack), or neither.",
            )
        if self.stride and self.overflow != "split":
            raise UsageError(
                "Use ", Option("stride"), " only with ", Option("overflow", "split"), "."
            )
        return self


class OutputOptions(Options):
    """What to do about an earlier export in the same folder. A config does not store these."""

    overwrite: Annotated[bool, Flag(label="Replace it", common=True)] = False
    """Replace the bundle in the output folder."""
    append: Annotated[bool, Flag(label="Append to it")] = False
    """Add the records to the sqlite bundle in the output folder."""
    restart: Annotated[bool, Flag(label="Start over")] = False
    """Discard an unfinished export that had other options or input."""
