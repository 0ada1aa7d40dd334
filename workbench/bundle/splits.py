"""Which split each record goes to, and the vocabulary that the train split gives."""

from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa

from workbench.backends.cut import Cut, distinct
from workbench.backends.word_counts import WordCounts
from workbench.bundle.plan import Plan
from workbench.bundle.staged import Encoded, Staged
from workbench.data.sampling import draws
from workbench.errors import WorkbenchError
from workbench.formats.options import SPLIT_NAME
from workbench.tokens.spans import Ints, Mask, bounds_of

TRAIN = "train"
MAX_SPLITS = 32


def split_of_each(plan: Plan, encoded: Encoded, records: Ints) -> dict[str, Mask]:
    """The dataset's own splits; then the seeded shares are taken out of train."""
    splits = {TRAIN: np.ones(len(records), bool)}
    if plan.split_field:
        names, index = distinct(encoded.table["split"].cast(pa.large_string()))
        splits = {}
        for number, name in enumerate(names):
            if not SPLIT_NAME.fullmatch(name.lower()) or number == MAX_SPLITS:
                raise WorkbenchError(
                    f'Record {records[index == number][0]} has "{name[:40]}" in '
                    f"{plan.split_field}, "
                    f"which can't name a split. There may be {MAX_SPLITS} names, of letters, "
                    "digits and _, starting with a letter, and not all."
                )
            splits[name.lower()] = splits.get(name.lower(), False) | (index == number)
    drawn, edge = draws(records, plan.options.seed), 0.0
    for name, share in sorted(plan.options.splits.items()) if TRAIN in splits else ():
        edge += share
        taken = splits[TRAIN] & (drawn < edge)
        splits[TRAIN], splits[name] = splits[TRAIN] & ~taken, splits.get(name, False) | taken
    return {name: chosen for name, chosen in splits.items() if chosen.any()}


def count_train_words(
    plan: Plan, shards: Iterable[Staged], store_splits: Collection[str] = ()
) -> WordCounts:
    """Record by record, so that the order first seen does not depend on where shards end.

    `store_splits` are those of the store that is appended to.
    """
    own = plan.dataset.source.splits
    is_lone = len(own) == 1 and not plan.options.split_by and TRAIN not in store_splits
    train = own[0] if is_lone else TRAIN
    counts, seen = WordCounts(), False
    for staged in shards:
        encoded = staged.load()
        records = encoded.table["record"].to_numpy() + staged.first_record
        chosen = split_of_each(plan, encoded, records).get(train)
        if chosen is not None:
            cuts, seen = [encoded.cut(field) for field in range(len(plan.fields))], True
            counts.add(_by_record(cuts), chosen)
    if not (store_splits or seen):
        raise WorkbenchError(
            'No record is in a split called "train", which is the one that a vocabulary '
            "is fitted on."
        )
    return counts


def _by_record(cuts: list[Cut]) -> Cut:
    if len(cuts) == 1:
        return cuts[0]
    firsts = bounds_of(np.array([len(cut.pieces) for cut in cuts]))
    index = np.concatenate([cut.indices + first for cut, first in zip(cuts, firsts, strict=False)])
    rows = np.concatenate([np.repeat(np.arange(len(cut.lengths)), cut.lengths) for cut in cuts])
    pieces = pa.concat_arrays([cut.pieces for cut in cuts])
    lengths = np.sum([cut.lengths for cut in cuts], axis=0)
    return Cut(pieces, index[np.argsort(rows, kind="stable")].astype(np.int32), lengths)
