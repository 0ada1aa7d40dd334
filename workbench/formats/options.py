"""What an export writes, and how."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from workbench.data.split_names import SPLIT_NAME, is_train
from workbench.options import Options

FORMATS = {
    "parquet": "Shards that pandas, DuckDB and datasets open as they are",
    "sqlite": "One file that can be appended to and queried",
    "bin": "Megatron's .bin and .idx; the .bin alone is nanoGPT's flat stream",
    "tfds": "A TensorFlow Datasets folder",
    "jsonl": "A line of JSON for each row",
    "docbin": "spaCy's DocBin",
}


class ExportOptions(Options):
    tokenizer: str | None = None
    """The name of the tokenizer to export, where the config has several."""
    format: str = "parquet"
    add: Literal["template", "none", "eos", "bos-eos"] | None = None
    """The special tokens around each record. By default the tokenizer's own template."""
    eos_token: str | None = Field(default=None, min_length=1)
    """The token that ends a record, where the tokenizer names none."""
    bos_token: str | None = Field(default=None, min_length=1)
    """The token that opens a record, where the tokenizer names none."""
    offsets: bool = False
    """Write each token's UTF-8 byte offsets."""
    text: bool = False
    """Write the text itself, as it was tokenized. Each row of a split record gets its part."""
    pieces: bool = False
    """Write each token's string."""
    max_length: int | None = Field(default=None, ge=1)
    """The most ids in a row, special tokens included."""
    overflow: Literal["truncate", "drop", "split", "pack"] | None = None
    """What to do about max_length. Packing joins records, and cuts rows of exactly that length."""
    stride: int = Field(default=0, ge=0)
    """When splitting, how many tokens each row shares with the one before."""
    splits: dict[str, float] = {}  # noqa: RUF012 (pydantic copies it)
    """Shares of the records to set aside, such as validation = 0.01. The rest are train."""
    split_by: str | None = None
    """A field that names each record's split. By default, one called split. _split ignores that."""
    seed: int = Field(default=0, ge=0)
    """Decides which records are set aside."""
    train_on: Literal["all", "last"] = "all"
    """For conversations: which of the assistant's turns carry loss."""
    compress: bool = False
    """For sqlite: keep the ids in zstd blocks, which is smaller and slower to read."""

    @field_validator("format")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in FORMATS:
            raise ValueError(f'"{name}" is not one of: {", ".join(FORMATS)}')
        return name

    @field_validator("splits")
    @classmethod
    def _leave_some_to_train_on(cls, splits: dict[str, float]) -> dict[str, float]:
        for name, share in splits.items():
            if is_train(name) or not SPLIT_NAME.fullmatch(name):
                raise ValueError(f'"{name}" can\'t be set aside. Use a name such as validation')
            if not share > 0 or sum(splits.values()) >= 1:
                raise ValueError("each share must be above 0, and all together below 1")
        return splits

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if (self.max_length is None) != (self.overflow is None):
            raise ValueError(
                "max_length and overflow (truncate, drop, split or pack) go together: give both"
            )
        if self.stride and self.overflow != "split":
            raise ValueError("stride is for overflow = split")
        return self
