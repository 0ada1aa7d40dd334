"""Staged shards read back. Words are counted, and then get their ids many shards at a time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.backends import WordTokenizer
from workbench.backends.cut import Cut
from workbench.backends.fitting import TrainCounts
from workbench.backends.vocabulary import Vocabulary
from workbench.bundle.plan import Plan
from workbench.bundle.staged import Encoded, Staged
from workbench.errors import WorkbenchError
from workbench.execution import MOSTLY_NATIVE, Workers

_BYTES_A_WORD = 24  # of shards at hand, for each word of the vocabulary that a look-up hashes


class Loaded(NamedTuple):
    encoded: Encoded
    first_record: int
    cuts: Sequence[Cut] = ()  # for a word tokenizer, one for each text field
    word_ids: Sequence[NDArray[np.int32]] = ()  # of each cut's pieces


def count_words(plan: Plan, shards: Iterable[Staged]) -> tuple[TrainCounts, list[str]]:
    """The counts that a vocabulary is fitted from, and the splits that have records."""
    counted, splitter = TrainCounts(), plan.splitter()
    for staged in shards:
        encoded = staged.load()
        splits = splitter.masks(encoded.split_evidence, encoded.records + staged.first_record)
        counted.add([encoded.cut(field) for field in range(len(plan.fields))], splits)
    return counted, list(splitter.seen)


def fit_vocabulary(plan: Plan, tokenizer: WordTokenizer, shards: Iterable[Staged]) -> None:
    counted, splits = count_words(plan, shards)
    if not counted.has_train and len(splits) > 1:
        raise WorkbenchError(
            f"A vocabulary is fitted on the split train, and the splits are: {', '.join(splits)}. "
            "Export the one to fit on alone, and then the others with -t BUNDLE."
        )
    tokenizer.vocabulary = tokenizer.number(counted.counts)


def load_all(shards: Iterable[Staged], plan: Plan) -> Iterator[Loaded]:
    loaded = (Loaded(staged.load(), staged.first_record) for staged in shards)
    if not isinstance(plan.tokenizer, WordTokenizer):
        yield from loaded
        return
    vocabulary = plan.tokenizer.fitted
    groups = _groups(loaded, vocabulary.size * _BYTES_A_WORD)
    number = partial(_numbered, vocabulary, len(plan.fields))
    yield from chain.from_iterable(Workers(2).map(number, groups, threads_up_to=MOSTLY_NATIVE))


def _groups(shards: Iterable[Loaded], least_bytes: int) -> Iterator[list[Loaded]]:
    group, size = [], 0
    for shard in shards:
        group.append(shard)
        if (size := size + shard.encoded.table.nbytes) >= least_bytes:
            yield group
            group, size = [], 0
    if group:
        yield group


def _numbered(vocabulary: Vocabulary, fields: int, group: list[Loaded]) -> list[Loaded]:
    group = [shard._replace(cuts=list(map(shard.encoded.cut, range(fields)))) for shard in group]
    ids = iter(vocabulary.look_up_all([cut.pieces for shard in group for cut in shard.cuts]))
    return [shard._replace(word_ids=[next(ids) for _ in shard.cuts]) for shard in group]
