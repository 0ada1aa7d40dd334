"""The three ways from records to tokens: subword, word and chat. `encoder_for` chooses one.

Everything after it works on what the encoder returns, whichever it is.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.backends import Affixes, Encoding, Ids, SubwordTokenizer, WordTokenizer
from workbench.backends.loading import PicklableTokenizer
from workbench.backends.subword.fast_engine import MISMATCH, EngineError
from workbench.backends.vocabulary import DROPPED
from workbench.backends.word.batch import WordBatch, hashes
from workbench.chat import Chat
from workbench.config import Config, WorkerOptions
from workbench.data import Batch
from workbench.data.stats import SKIP_ADVICE
from workbench.errors import WorkbenchError
from workbench.pipeline.encoded import EncodedShard, ShardFacts, StagedShard
from workbench.pipeline.loop import record_error
from workbench.pipeline.lost_text import (
    LostText,
    lost_by_subwords,
    lost_by_vocabulary,
    lost_by_words,
)
from workbench.pipeline.workers import MOSTLY_NATIVE, Pool
from workbench.tokens import Ints, Kind, kind_of
from workbench.tokens.columns import as_lists, byte_lengths, from_lists

Tokens = TypeVar("Tokens", Ids, WordBatch)
Result = TypeVar("Result")
Finish = Callable[[EncodedShard, int], Result]  # takes a shard with ids, and its first record
# Each look-up hashes the whole vocabulary, so it takes this many bytes of shards for each word.
_LOOK_UP_BYTES_PER_WORD = 24


class OptionalColumns(NamedTuple):
    """The columns to make beside the tokens."""

    offsets: bool = False
    text: bool = False
    pieces: bool = False


class CountableTokens(NamedTuple):
    """A text field's tokens, in the form that a comparison counts."""

    rows: Ids  # each token's id, or the hash of a word that has no id yet
    indices: NDArray[np.int32]  # each token as a small number, which is faster to count
    describe: Callable[[Ints], tuple[Ints, NDArray[Any]]]  # from those numbers to ids and kinds


def encoder_for(
    tokenizer: PicklableTokenizer, affixes: list[Affixes], chat: Config | None = None
) -> "Encoder[Any]":
    """`affixes` has one item for each text field. `chat` is the config, for conversations."""
    if chat:
        return ChatEncoder(tokenizer, affixes, chat.export.train_on, chat.data.skip_bad_rows)
    if isinstance(tokenizer.get(), WordTokenizer):
        return WordEncoder(tokenizer, affixes)
    return SubwordEncoder(tokenizer, affixes)


@dataclass(frozen=True)
class Encoder(ABC, Generic[Tokens]):
    """It pickles, and loads its tokenizer once in each worker."""

    source: PicklableTokenizer
    affixes: list[Affixes]

    def encode(self, batch: Batch, wanted: OptionalColumns) -> tuple[Batch, EncodedShard]:
        """The records that were encoded, and their content tokens."""
        tokenizer, columns = self.source.get(), {"record": pa.array(batch.numbers)}
        fields: list[Tokens] = []
        with self._checked(batch):
            for number, texts in enumerate(batch.texts.values()):
                affixes = self.affixes[number]
                if wanted.offsets:
                    encodings = [tokenizer.encode(t, affixes=affixes) for t in texts.to_pylist()]
                    fields.append(self._from_encodings(encodings))
                    columns |= _offset_columns(number, texts, encodings)
                else:
                    fields.append(self._tokenize(texts, affixes))
                columns |= self._token_columns(number, fields[-1], wanted)
                if wanted.text:
                    columns[f"text{number}"] = texts
            lost_text = self._lost_text(batch, fields)
        return batch, EncodedShard(
            pa.record_batch(columns), ShardFacts(tokenizer.engine, lost_text)
        )

    def encode_to_count(self, batch: Batch) -> tuple[list[CountableTokens], LostText, float]:
        """Each text field's tokens, the text that they lose, and the seconds spent encoding."""
        with self._checked(batch):
            started = time.perf_counter()
            fields = list(map(self._tokenize, batch.texts.values(), self.affixes))
            seconds = time.perf_counter() - started
            countable, lost_text = self._countable(batch, fields)
            return countable, self._lost_text(batch, fields) + lost_text, seconds

    @abstractmethod
    def finish_all(
        self,
        finish: Finish[Result],
        shards: Iterable[StagedShard],
        wanted: OptionalColumns,
        pool: Pool,
    ) -> Iterator[Result]:
        """Call `finish` on each shard, once its tokens are ids. The results come in order."""

    @abstractmethod
    def _tokenize(self, texts: pa.Array, affixes: Affixes) -> Tokens: ...

    @abstractmethod
    def _from_encodings(self, encodings: list[Encoding]) -> Tokens: ...

    @abstractmethod
    def _token_columns(
        self, field: int, tokens: Tokens, wanted: OptionalColumns
    ) -> dict[str, pa.Array]: ...

    @abstractmethod
    def _lost_text(self, batch: Batch, fields: list[Tokens]) -> LostText: ...

    @abstractmethod
    def _countable(
        self, batch: Batch, fields: list[Tokens]
    ) -> tuple[list[CountableTokens], LostText]: ...

    @contextmanager
    def _checked(self, batch: Batch) -> Iterator[None]:
        """Find the record that a batch failed on, and report a failed check of the fast engine."""
        tokenizer = self.source.get()
        try:
            yield
        except WorkbenchError:
            for texts, affixes in zip(batch.texts.values(), self.affixes, strict=True):
                for number, text in zip(batch.numbers.tolist(), texts.to_pylist(), strict=True):
                    try:
                        tokenizer.encode(text, affixes=affixes)
                    except WorkbenchError as error:
                        raise record_error(number, error.message) from error
            raise
        if tokenizer.engine_mismatched:
            tokenizer.engine_mismatched = False  # it uses the reference library from now on
            raise EngineError(MISMATCH)


class SubwordEncoder(Encoder[Ids]):
    def finish_all(
        self,
        finish: Finish[Result],
        shards: Iterable[StagedShard],
        wanted: OptionalColumns,
        pool: Pool,
    ) -> Iterator[Result]:
        return pool.map(partial(_load_and_finish, finish), shards)

    def _tokenize(self, texts: pa.Array, affixes: Affixes) -> Ids:
        return self.source.get().encode_batch(texts, affixes=affixes)

    def _from_encodings(self, encodings: list[Encoding]) -> Ids:
        ids = np.concatenate([cast(Ints, encoding.ids) for encoding in encodings])
        return Ids(ids.astype(np.int32), np.array(list(map(len, encodings))))

    def _token_columns(
        self, field: int, tokens: Ids, wanted: OptionalColumns
    ) -> dict[str, pa.Array]:
        tokenizer = self.source.get()
        narrow = tokens.values.astype(np.min_scalar_type(tokenizer.vocab_size))
        columns = {f"tokens{field}": as_lists(narrow, tokens.lengths)}
        if wanted.pieces:
            used, indices = np.unique(tokens.values, return_inverse=True)
            pieces = pa.array(map(tokenizer.piece, used.tolist()), pa.large_string())
            columns[f"pieces{field}"] = as_lists(pieces.take(indices), tokens.lengths)
        return columns

    def _lost_text(self, batch: Batch, fields: list[Ids]) -> LostText:
        texts = list(batch.texts.values())
        return lost_by_subwords(self.source.get(), texts, fields, batch.numbers)

    def _countable(self, batch: Batch, fields: list[Ids]) -> tuple[list[CountableTokens], LostText]:
        tokenizer = cast(SubwordTokenizer, self.source.get())

        def describe(used: Ints) -> tuple[Ints, NDArray[Any]]:
            return used, tokenizer.table(used).kinds[used]

        return [CountableTokens(ids, ids.values, describe) for ids in fields], LostText()


@dataclass(frozen=True)
class ChatEncoder(SubwordEncoder):
    train_on: str
    skip_bad_rows: bool

    def encode(self, batch: Batch, wanted: OptionalColumns) -> tuple[Batch, EncodedShard]:
        tokenizer = self.source.get()
        with self._checked(batch):
            chat = Chat(tokenizer, self.train_on).encode_batch(batch.conversations)
        refused = [(int(batch.numbers[position]), str(why)) for position, why in chat.refused]
        if refused and not self.skip_bad_rows:
            number, why = refused[0]
            raise record_error(number, why, " ", SKIP_ADVICE)
        batch = batch.take(chat.kept)
        columns = {
            "record": pa.array(batch.numbers),
            "has_loss": as_lists(chat.has_loss.view(np.uint8), chat.ids.lengths),
            "answer_start": pa.array(chat.last_answers[:, 0]),
            "answer_end": pa.array(chat.last_answers[:, 1]),
            **self._token_columns(0, chat.ids, wanted),
        }
        if wanted.text:
            columns["text0"] = chat.texts
        if wanted.offsets:
            encodings = [
                tokenizer.encode(one.text, affixes=Affixes(literal=one.literal))
                for one in chat.rendered
            ]
            columns |= _offset_columns(0, chat.texts, encodings)
        lost_text = lost_by_subwords(tokenizer, [chat.texts], [chat.ids], batch.numbers)
        counts = chat.counts() | {"refused_conversations": len(refused)}
        facts = ShardFacts(tokenizer.engine, lost_text, refused, counts)
        return batch, EncodedShard(pa.record_batch(columns), facts)


class WordEncoder(Encoder[WordBatch]):
    """Shards are staged as words, so the text is split once although the ids are known last."""

    @property
    def _tokenizer(self) -> WordTokenizer:
        return cast(WordTokenizer, self.source.get())

    def finish_all(
        self,
        finish: Finish[Result],
        shards: Iterable[StagedShard],
        wanted: OptionalColumns,
        pool: Pool,
    ) -> Iterator[Result]:
        # In this process, since the vocabulary may be too large to send to every worker.
        groups = _groups(shards, self._tokenizer.vocab_size * _LOOK_UP_BYTES_PER_WORD)
        with Pool(WorkerOptions(workers=2), MOSTLY_NATIVE) as threads:
            for results in threads.map(partial(self._finish_group, finish, wanted), groups):
                yield from results

    def _finish_group(
        self, finish: Finish[Result], wanted: OptionalColumns, group: list[tuple[EncodedShard, int]]
    ) -> list[Result]:
        words = [[shard.words(n) for n in range(len(self.affixes))] for shard, _ in group]
        ids = iter(
            self._tokenizer.fitted.look_up_all([of_field.pieces for of_field in chain(*words)])
        )
        return [
            finish(self._with_ids(shard, fields, [next(ids) for _ in fields], wanted), first_record)
            for (shard, first_record), fields in zip(group, words, strict=True)
        ]

    def _with_ids(
        self, shard: EncodedShard, fields: list[WordBatch], ids: list[Any], wanted: OptionalColumns
    ) -> EncodedShard:
        """`ids` has the id of each field's distinct words. Keras drops a word that has none."""
        columns = {}
        for number, (words, word_ids) in enumerate(zip(fields, ids, strict=True)):
            kept = words.only(word_ids != DROPPED)
            columns[f"tokens{number}"] = as_lists(word_ids[kept.indices], kept.lengths)
            if wanted.pieces:
                columns[f"pieces{number}"] = as_lists(kept.pieces.take(kept.indices), kept.lengths)
            if wanted.offsets:
                has_id = word_ids[words.indices] != DROPPED
                for name in (f"starts{number}", f"ends{number}"):
                    columns[name] = as_lists(from_lists(shard.table[name])[0][has_id], kept.lengths)
        lost_text = lost_by_vocabulary(self._tokenizer, fields, ids, shard.records)
        shard = shard.with_columns(columns)
        shard.facts = replace(shard.facts, lost_text=shard.facts.lost_text + lost_text)
        return shard

    def _tokenize(self, texts: pa.Array, affixes: Affixes) -> WordBatch:
        return self._tokenizer.split_batch(texts)

    def _from_encodings(self, encodings: list[Encoding]) -> WordBatch:
        words = [piece for encoding in encodings for piece in encoding.pieces]
        return WordBatch.of(pa.array(words, pa.large_string()), np.array(list(map(len, encodings))))

    def _token_columns(
        self, field: int, tokens: WordBatch, wanted: OptionalColumns
    ) -> dict[str, pa.Array]:
        # The distinct words belong to no one record, so they are all stored in the first row.
        words_per_row = np.zeros(len(tokens.lengths), np.int64)
        words_per_row[0] = len(tokens.pieces)
        return {
            f"words{field}": as_lists(tokens.pieces, words_per_row),
            f"tokens{field}": as_lists(tokens.indices, tokens.lengths),
        }

    def _lost_text(self, batch: Batch, fields: list[WordBatch]) -> LostText:
        return lost_by_words(self._tokenizer, list(batch.texts.values()), fields, batch.numbers)

    def _countable(
        self, batch: Batch, fields: list[WordBatch]
    ) -> tuple[list[CountableTokens], LostText]:
        countable, ids = [], []
        for words in fields:
            keys, kinds = _word_keys_and_kinds(self._tokenizer, words.pieces.to_pylist())
            _, indices, lengths = words.only(keys != DROPPED)
            rows = Ids(keys[indices], lengths)
            countable.append(CountableTokens(rows, indices, partial(_take_both, keys, kinds)))
            ids.append(keys)
        if self._tokenizer.needs_vocabulary:
            return countable, LostText()
        return countable, lost_by_vocabulary(self._tokenizer, fields, ids, batch.numbers)


def _word_keys_and_kinds(tokenizer: WordTokenizer, words: list[str]) -> tuple[Any, Any]:
    """Each word's id, or its hash while there is no vocabulary; and its kind."""
    kinds = np.array([Kind.SPECIAL if w in tokenizer.reserved else kind_of(w) for w in words], int)
    if not tokenizer.vocabulary:
        return hashes(words), kinds
    ids = tokenizer.vocabulary.look_up(words).astype(np.int64)
    return ids, np.where(ids == tokenizer.vocabulary.unknown_id, Kind.UNKNOWN, kinds)


def _take_both(keys: Ints, kinds: NDArray[Any], used: Ints) -> tuple[Ints, NDArray[Any]]:
    return keys[used], kinds[used]


def _load_and_finish(finish: Finish[Result], staged: StagedShard) -> Result:
    return finish(staged.load(), staged.first_record)


def _groups(
    shards: Iterable[StagedShard], least_bytes: int
) -> Iterator[list[tuple[EncodedShard, int]]]:
    group, size = [], 0
    for staged in shards:
        shard = staged.load()
        group.append((shard, staged.first_record))
        if (size := size + shard.table.nbytes) >= least_bytes:
            yield group
            group, size = [], 0
    if group:
        yield group


def _offset_columns(number: int, texts: pa.Array, encodings: list[Encoding]) -> dict[str, pa.Array]:
    return {
        f"starts{number}": pa.array(
            [one.starts.astype(np.int32) for one in encodings], pa.list_(pa.int32())
        ),
        f"ends{number}": pa.array(
            [one.ends.astype(np.int32) for one in encodings], pa.list_(pa.int32())
        ),
        f"bytes{number}": pa.array(byte_lengths(texts)),
    }
