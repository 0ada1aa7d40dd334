"""Which split each record is in. Exports, training and vocabulary fitting all use this one rule.

A record's split comes from its file or dataset, or from one of its fields. Shares are then set
aside from train by a seeded hash of the text. So copies of a text stay together, and a record's
split does not depend on what else is read.
"""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.config import ExportOptions
from workbench.config.split_names import SPLIT_NAME, TRAIN, is_train, split_named_by
from workbench.data.fields import SPLIT, as_label, spellings
from workbench.data.sampling import draws
from workbench.data.shards import Batch
from workbench.errors import Message, Option, QuestionError, WorkbenchError
from workbench.tokens.columns import text_bytes
from workbench.tokens.spans import Ints, Mask

if TYPE_CHECKING:
    from workbench.data.dataset import Dataset

MAX_SPLITS = 32
# These fields give the splits where their values name some.
_FIELDS = spellings("split", "data_split", "dataset_split", "subset", "partition", "set", "fold")


@dataclass(frozen=True)
class Splitting:
    """The export options that decide the splits."""

    by: str | None = None
    shares: Mapping[str, float] = field(default_factory=dict)
    seed: int = 0

    @classmethod
    def from_options(cls, options: ExportOptions) -> "Splitting":
        return cls(options.split_by, options.splits, options.seed)

    def of(self, dataset: "Dataset") -> "Splitting":
        """With the field spelled as the dataset has it."""
        if self.by is None or self.by == SPLIT:
            return self
        by = dataset.field(self.by, "split_by") if self.by else SPLIT
        return Splitting(by, self.shares, self.seed)

    @property
    def fields(self) -> tuple[str, ...]:
        """The fields that have to be read to decide the splits."""
        return (self.by,) if self.by else _FIELDS

    def may_hold_out(self, dataset: "Dataset") -> bool:
        """Whether the records may fall into more than one split."""
        if self.shares or self.by not in (None, SPLIT) or len(dataset.source.splits) > 1:
            return True
        return self.by is None and any(name in _FIELDS for name in dataset.paths)

    def evidence(self, batch: Batch) -> dict[str, pa.Array]:
        """What a `Splitter` needs of each record, as columns. Any worker can make these."""
        columns = {}
        if self.by not in (None, SPLIT):
            columns["split"] = _labels(batch, str(self.by))
        elif (file_split := batch.split) is not None:
            columns["split"] = pa.repeat(file_split, len(batch))
        if self.by is None:
            present = (name for name in _FIELDS if batch.has(name) and name not in batch.texts)
            for name in present:
                values = _labels(batch, name)
                if name.lower() == "split" or any(map(split_named_by, values.unique().to_pylist())):
                    columns[f"split field {name}"] = values
        if self.shares:
            columns["split draw"] = pa.array(draws(_text_keys(batch), self.seed))
        return columns


class Splitter:
    """Assigns splits to the batches of one pass, in order. It raises a question if one is
    unclear."""

    def __init__(self, splitting: Splitting, dataset: "Dataset") -> None:
        self.splitting = splitting.of(dataset)
        self.seen: dict[str, None] = {}  # the splits that have records so far
        self.named_by_data: set[str] = set()  # those among them that the data itself names
        self.field = ""  # the field that was found to name the splits, if `by` is not set
        # A value of that field that names no split; empty for a missing value.
        self._odd: str | None = None
        if self.splitting.by in (None, SPLIT):
            self._refuse_mixing(dataset.source.splits)

    def of_batch(self, batch: Batch) -> dict[str, Mask]:
        return self.masks(self.splitting.evidence(batch), batch.numbers)

    def masks(self, evidence: Mapping[str, pa.Array], records: Ints) -> dict[str, Mask]:
        """A mask of the records in each split. Splits with no records are left out."""
        splits = self._own_splits(evidence, records)
        self.named_by_data |= splits.keys()
        if len(self.named_by_data) > MAX_SPLITS:
            raise WorkbenchError(f"The data names over {MAX_SPLITS} splits, which is the limit.")
        self._refuse_mixing(splits)
        if self.splitting.shares:
            self._set_aside(splits, self._draws(evidence, records))
        splits = {name: chosen for name, chosen in splits.items() if chosen.any()}
        self.seen |= dict.fromkeys(splits)
        return splits

    def _is_drawn_from(self, split: str) -> bool:
        return is_train(split)

    def _draws(self, evidence: Mapping[str, pa.Array], records: Ints) -> NDArray[np.float64]:
        return np.asarray(evidence["split draw"])

    def _set_aside(self, splits: dict[str, Mask], drawn: NDArray[np.float64]) -> None:
        for train in list(filter(self._is_drawn_from, splits)):
            edge = 0.0
            for name, share in sorted(self.splitting.shares.items()):
                edge += share
                taken = splits[train] & (drawn < edge)
                splits[train], splits[name] = (
                    splits[train] & ~taken,
                    splits.get(name, False) | taken,
                )

    def _own_splits(self, evidence: Mapping[str, pa.Array], records: Ints) -> dict[str, Mask]:
        fields = {
            name.removeprefix("split field "): _groups(values)
            for name, values in evidence.items()
            if name.startswith("split field ")
        }
        if "split" not in evidence:
            return self._by_a_field(fields, len(records))
        splits: dict[str, Mask] = {}
        for value, chosen in _groups(evidence["split"]).items():
            name = value.lower().replace("-", "_").replace(" ", "_")
            if not SPLIT_NAME.fullmatch(name):
                raise WorkbenchError(
                    f'Record {records[chosen][0]} has "{value[:40]}" in '
                    f"{self.splitting.by or SPLIT}, which can't name a split. A name has letters, "
                    "digits and _, starts with a letter, and is not all."
                )
            splits[name] = splits.get(name, False) | chosen
        for name, values in fields.items():
            for value in filter(_is_held_out, values):
                if any(map(is_train, splits)):
                    raise QuestionError(
                        f"Record {records[values[value]][0]} is in a file of train, and its "
                        f'field "{name}" says {value}. Say which counts: ',
                        Option("split_by", name),
                        ", or ",
                        Option("split_by", SPLIT),
                        " for the files.",
                    )
        return splits

    def _by_a_field(self, fields: dict[str, dict[str, Mask]], count: int) -> dict[str, Mask]:
        """Where the source has no splits, a field such as "split" may name them."""
        telling = [name for name, values in fields.items() if any(map(split_named_by, values))]
        telling.sort(key=lambda name: not any(map(_is_held_out, fields[name])))
        self.field = self.field or next(iter(telling), "")
        name = next(iter([*telling, *fields]), "")
        splits: dict[str, Mask] = {}
        for value, chosen in fields.get(name, {"": np.ones(count, bool)}).items():
            if (split := split_named_by(value)) is None:
                self._odd = self._odd or value
            splits[split or TRAIN] = splits.get(split or TRAIN, False) | chosen
        has_held_out = not all(map(is_train, self.named_by_data | splits.keys()))
        if self.field and (self._odd or (self._odd is not None and has_held_out)):
            others = f'is "{self._odd[:40]}"' if self._odd else "is missing or empty"
            remedy = (
                Message("To take each value as a split, use ", Option("split_by", self.field))
                if self._odd
                else Message(
                    "Fill it in, or leave those records out with ",
                    Option("filters", [self.field + "!="]),
                )
            )
            raise QuestionError(
                f'The field "{self.field}" names the split of some records, and {others} in '
                "others. To ignore the field, use ",
                Option("split_by", SPLIT),
                ". ",
                remedy,
                ".",
            )
        return splits

    def _refuse_mixing(self, data_splits: Iterable[str]) -> None:
        for name in data_splits:
            if name in self.splitting.shares:
                raise WorkbenchError(
                    f"The data has a {name} split of its own, and records set aside from train "
                    f"would be mixed into it. Set none aside, or give them another name, such as "
                    f"{name}_2."
                )


def train_records(splits: Mapping[str, Mask]) -> Mask | None:
    """A mask of the records in train, or None if there are none."""
    masks = [chosen for name, chosen in splits.items() if is_train(name)]
    return np.any(masks, axis=0) if masks else None


def _is_held_out(value: str) -> bool:
    return (split := split_named_by(value)) is not None and not is_train(split)


def _labels(batch: Batch, name: str) -> pa.Array:
    return pa.array(map(as_label, batch.values(name)), pa.string())


def _groups(values: pa.Array) -> dict[str, Mask]:
    """A mask of the records for each distinct value.

    The field may be an id with a value for each record. So beyond the first 64 values, only those
    that name a split get their own mask.
    """
    encoded = values.dictionary_encode()
    index, names = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    most = 2 * MAX_SPLITS
    later = [number for number in range(most, len(names)) if split_named_by(names[number])][:most]
    groups = {names[n]: index == n for n in [*range(min(most, len(names))), *later]}
    if len(groups) < len(names):
        rest = ~np.any(list(groups.values()), axis=0)
        groups[names[index[rest][0]]] = rest
    return groups


def _text_keys(batch: Batch) -> Ints:
    """A hash of each record's prepared text, without its prefix and suffix."""
    keys = np.zeros(len(batch), np.int64)
    for name, texts in batch.texts.items():
        content, bounds = text_bytes(texts)
        how = batch.preparations[name]
        head, tail = len(how.prefix.encode()), len(how.suffix.encode())
        spans = pairwise(bounds.tolist())
        checksums = (zlib.crc32(content[start + head : end - tail]) for start, end in spans)
        keys += np.fromiter(checksums, np.int64, len(batch))
    return keys
