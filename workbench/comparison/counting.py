"""The tallies of one batch that cover every record: the corpus's own, and each tokenizer's."""

import re
import time
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.backends import Frame, Ids, SubwordTokenizer, Tokenizer, WordTokenizer
from workbench.backends.cut import distinct
from workbench.backends.vocabulary import DROPPED
from workbench.chat import Chat
from workbench.comparison.findings import Finding
from workbench.comparison.losses import subword_losses, vocabulary_losses, word_losses
from workbench.comparison.tally import GROUPS, Counts, Tally, first_of_each, hashes
from workbench.config import Config
from workbench.data import Batch
from workbench.data.columns import row_sums, text_bytes, word_counts
from workbench.data.fields import as_label
from workbench.markers import MarkerChoice, Markers
from workbench.tokens import Ints, Kind, kind_of
from workbench.tokens.spans import bounds_of


@dataclass
class Sliced:
    """A batch, with each record's slice."""

    batch: Batch
    frames: list[Frame]
    by: str | None
    aligned_by: str | None

    @cached_property
    def labels_and_slices(self) -> tuple[list[str], Ints]:
        if self.by is None:
            return [""], np.zeros(len(self.batch), np.int64)
        labels, index = self._distinct(self.by)
        return labels, index

    @cached_property
    def alignment(self) -> Ints | None:
        """A key for each record, which its translations share; 0 where it has none."""
        if self.aligned_by is None:
            return None
        keys, index = self._distinct(self.aligned_by)
        return np.where([bool(key) for key in keys], hashes(keys), 0)[index]

    def _distinct(self, field: str) -> tuple[list[str], Ints]:
        values = pa.array(map(as_label, self.batch.values(field)), pa.large_string())
        labels, index = distinct(values)
        return labels, index.astype(np.int64)

    def per_record(self, **amounts: "Ints | int") -> dict[str, Counts]:
        slices = self.labels_and_slices[1]
        if not slices.any():
            return {
                n: Counts.of(slices[:1], 0, np.broadcast_to(a, len(slices)).sum())
                for n, a in amounts.items()
            }
        return {name: Counts.of(slices, 0, amount) for name, amount in amounts.items()}


def count_corpus(sliced: Sliced) -> Tally:
    import pyarrow.compute as pc

    batch, (labels, slices) = sliced.batch, sliced.labels_and_slices
    columns = list(batch.texts.values())
    sizes = np.sum([np.diff(text_bytes(texts)[1]) for texts in columns], axis=0)
    counts = sliced.per_record(
        bytes=sizes,
        characters=np.sum([pc.utf8_length(texts).to_numpy() for texts in columns], axis=0),
        words=np.sum([word_counts(texts) for texts in columns], axis=0),
    )
    counts["records by group"] = Counts.of(slices, batch.numbers % GROUPS)
    return Tally(labels, counts, examples=first_of_each(slices, batch.numbers, labels))


def markers_of(tokenizer: Any, config: Config) -> Markers:
    """What the config's export would add, numbered as the tallies number tokens."""
    if config.data.chat:
        return Markers((), ())
    choice = MarkerChoice(tokenizer, config.export)
    return choice.foreseen(lambda word: int(_keys_and_kinds(tokenizer, [word])[0][0]))


def count_tokens(
    tokenizer: Tokenizer, sliced: Sliced, markers: Markers, chat: Chat | None
) -> Tally:
    batch, (labels, slices) = sliced.batch, sliced.labels_and_slices
    count = _words if isinstance(tokenizer, WordTokenizer) else _subwords
    tally, rows = count(tokenizer, sliced)  # type: ignore[arg-type]
    tokens = np.sum([row.lengths for row in rows], axis=0)
    has_text = np.any([np.diff(text_bytes(texts)[1]) > 0 for texts in batch.texts.values()], axis=0)
    causes = Counter(
        {"empty text": int((~has_text).sum()), "some text": int((has_text & (tokens == 0)).sum())}
    )
    tally.labels = labels
    tally.findings["empty_records"] = Finding.of(
        (tokens == 0).astype(np.int64), batch.numbers, causes
    )
    tally.counts["tokens by group"] = Counts.of(slices, batch.numbers % GROUPS, tokens)
    every_length = np.concatenate([row.lengths + markers.lacking_in(row).sum(1) for row in rows])
    tally.counts["lengths"] = Counts.of(np.tile(slices, len(rows)), every_length)
    if sliced.alignment is not None:
        tally.counts["aligned"] = Counts.of(slices, sliced.alignment, tokens)
    if chat:
        _conversations(chat, sliced, tokens, tally)
    return tally


def _subwords(tokenizer: SubwordTokenizer, sliced: Sliced) -> tuple[Tally, list[Ids]]:
    batch, slices, started = sliced.batch, sliced.labels_and_slices[1], time.perf_counter()
    columns = list(batch.texts.values())
    rows = [tokenizer.encode_batch(t, frame=f) for t, f in zip(columns, sliced.frames, strict=True)]
    tally = Tally(seconds=time.perf_counter() - started)
    values, lengths = (np.concatenate(parts) for parts in zip(*rows, strict=True))
    tally.counts["ids"] = used = Counts.of_tokens(np.tile(slices, len(rows)), lengths, values)
    tally.digests = [zlib.crc32(values.data) << 32 | zlib.crc32(lengths.data)]
    tally.findings |= vars(subword_losses(tokenizer, columns, rows, batch.numbers))
    tally.findings["special_strings"] = _special_strings(tokenizer, sliced)
    tally.findings["control_ids"] = _control_ids(tokenizer, sliced, rows, used.keys)
    return tally, rows


def _special_strings(tokenizer: SubwordTokenizer, sliced: Sliced) -> Finding:
    counts, causes = np.zeros(len(sliced.batch), np.int64), Counter[str]()
    for texts, frame in zip(sliced.batch.texts.values(), sliced.frames, strict=True):
        for row, spelled in tokenizer.spelled_in(texts, frame).items():
            counts[row] += len(spelled)
            causes.update(spelled)
    return Finding.of(counts, sliced.batch.numbers, causes)


def _control_ids(
    tokenizer: SubwordTokenizer, sliced: Sliced, rows: list[Ids], used: Ints
) -> Finding:
    """Control tokens that the data gave, though it was read as text."""
    found = tokenizer.marker_ids.intersection(used.tolist()) - {tokenizer.specials.unknown}
    counts, causes = np.zeros(len(sliced.batch), np.int64), Counter[str]()
    for token_id in () if getattr(tokenizer.options, "parse_special", False) else sorted(found):
        piece = tokenizer.piece(token_id)
        for ids, frame in zip(rows, sliced.frames, strict=True):
            own = row_sums(ids.values == token_id, bounds_of(ids.lengths))
            own -= tokenizer.spelled(frame.prefix).count(piece) + tokenizer.spelled(
                frame.suffix
            ).count(piece)
            counts, causes[piece] = counts + own, causes[piece] + int(own.sum())
    return Finding.of(counts, sliced.batch.numbers, causes)


def _words(tokenizer: WordTokenizer, sliced: Sliced) -> tuple[Tally, list[Ids]]:
    """With no vocabulary, a word's hash stands in for its id."""
    batch, slices, started = sliced.batch, sliced.labels_and_slices[1], time.perf_counter()
    columns = list(batch.texts.values())
    cuts = list(map(tokenizer.cut_batch, columns))
    tally = Tally(seconds=time.perf_counter() - started)
    losses = word_losses(tokenizer, columns, cuts, batch.numbers)
    keyed = [_keys_and_kinds(tokenizer, cut.pieces.to_pylist()) for cut in cuts]
    if tokenizer.vocabulary:
        losses += vocabulary_losses(tokenizer, cuts, [ids for ids, _ in keyed], batch.numbers)
    tally.findings |= vars(losses)
    rows, parts, digest = [], [], 0
    for cut, (keys, kinds) in zip(cuts, keyed, strict=True):
        _, indices, lengths = cut.only(keys != DROPPED)
        rows.append(row := Ids(keys[indices], lengths))
        used = Counts.of_tokens(slices, lengths, indices)
        parts.append((used.slices, keys[used.keys], kinds[used.keys], used.counts))
        digest = zlib.crc32(row.lengths.data, zlib.crc32(row.values.data, digest))
    own_slices, keys, kinds, counts = map(np.concatenate, zip(*parts, strict=True))
    tally.counts |= {
        "ids": Counts.of(own_slices, keys, counts),
        "kinds": Counts.of(own_slices, kinds, counts),
    }
    tally.digests = [digest]
    return tally, rows


def _keys_and_kinds(tokenizer: WordTokenizer, pieces: list[str]) -> tuple[Any, Any]:
    kinds = np.array([Kind.SPECIAL if p in tokenizer.reserved else kind_of(p) for p in pieces], int)
    if not tokenizer.vocabulary:
        return hashes(pieces), kinds
    ids = tokenizer.vocabulary.look_up(pieces).astype(np.int64)
    return ids, np.where(ids == tokenizer.vocabulary.unknown_id, Kind.UNKNOWN, kinds)


def _conversations(chat: Chat, sliced: Sliced, content: Ints, tally: Tally) -> None:
    """Lengths are then those of the rendered conversations."""
    batch, encoded = sliced.batch, chat.encode_batch(sliced.batch.conversations)
    slices, lengths = sliced.labels_and_slices[1][encoded.kept], encoded.ids.lengths
    tally.counts |= {
        "lengths": Counts.of(slices, lengths),
        "content": Counts.of(slices, 0, content[encoded.kept]),
        "with loss": Counts.of(slices, 0, row_sums(encoded.has_loss, bounds_of(lengths))),
        "answer starts": Counts.of(slices, encoded.last_answers[:, 0]),
        "answer ends": Counts.of(slices, encoded.last_answers[:, 1]),
    }
    refused = np.zeros(len(batch), np.int64)
    refused[[position for position, _ in encoded.refused]] = 1
    causes = Counter(re.sub(r"message \d+", "a message", cause) for _, cause in encoded.refused)
    left_out = np.array([rendered.left_out for rendered in encoded.rendered], np.int64)
    tally.findings["chat_template"] = Finding.of(refused, batch.numbers, causes)
    tally.findings["left_out"] = Finding.of(left_out, batch.numbers[encoded.kept])
