"""Staged shards read back. Words get their ids here, many shards at a time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.backends import WordTokenizer
from workbench.backends.cut import Cut
from workbench.backends.vocabulary import Vocabulary
from workbench.bundle.plan import Plan
from workbench.bundle.staged import Encoded, Staged
from workbench.execution import MOSTLY_NATIVE, Workers

_BYTES_A_WORD = 24  # of shards at hand, for each word of the vocabulary that a look-up hashes


class Loaded(NamedTuple):
    encoded: Encoded
    first_record: int
    cuts: Sequence[Cut] = ()  # for a word tokenizer, one for each text field
    word_ids: Sequence[NDArray[np.int32]] = ()  # of each cut's pieces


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
