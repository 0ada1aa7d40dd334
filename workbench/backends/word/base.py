"""The base class of tokenizers that split text into words, and fit a vocabulary afterwards."""

import hashlib
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from workbench.backends.base import Affixes, Encoding, Ids, Tokenizer, TokenRoles, text_column
from workbench.backends.vocabulary import DROPPED, PADDING_ID, Vocabulary, without
from workbench.backends.word.batch import WordBatch, WordCounts, distinct
from workbench.config.base import Options
from workbench.config.tokenizers import WordOptions
from workbench.errors import WorkbenchError, library_errors
from workbench.paths import allowed
from workbench.tokens import WHITESPACE, Ints, Kind, kind_of
from workbench.tokens.columns import IS_WHITESPACE, Characters, byte_lengths, row_sums
from workbench.tokens.spans import Mask, Span, byte_offsets, covered, lost_spans
from workbench.tokens.trace import Trace

RESHAPING = {"lower", "strip_whitespace", "drop_whitespace", "drop_punctuation"}


class Reserved:
    def __init__(self, by_priority: list[str], absorbs_space: bool) -> None:
        self.pattern = re.compile("|".join(map(re.escape, by_priority)) or "(?!)")
        self._absorbs_space = absorbs_space

    def spans(self, text: str, cut: Callable[[str], "Iterable[Span] | Ints"]) -> Ints:
        parts = []
        for start, end, token_end in self._sections(text):
            spans = cut(text[start:end])
            if not isinstance(spans, np.ndarray):
                spans = np.fromiter(chain.from_iterable(spans), np.int64)
            parts += [spans.reshape(-1, 2) + start, np.array([[end, token_end]])]
        return np.concatenate(parts[:-1])

    def words(self, text: str, cut: Callable[[str], list[str]]) -> list[str]:
        words = []
        for start, end, token_end in self._sections(text):
            words += [*cut(text[start:end]), text[end:token_end]]
        return words

    def _sections(self, text: str) -> Iterator[tuple[int, int, int]]:
        """The start and end of each run of plain text, and the end of the reserved token after."""
        cursor = 0
        for token in self.pattern.finditer(text):
            yield min(cursor, token.start()), *token.span()
            cursor = token.end() + (self._absorbs_space and text.startswith(" ", token.end()))
        yield cursor, len(text), len(text)


class WordTokenizer(Tokenizer):
    """A subclass says where the words are. This class adds the options, vocabulary and byte
    spans."""

    options_model: ClassVar[type[Options]] = WordOptions
    options: WordOptions
    fits_on_data = True
    lowers_first = False  # the library lower-cases the text, not the tokens
    absorbs_space = False  # one space after a token is never a token itself
    keeps_whitespace = False  # its tokens, joined with nothing, give the text

    def __init__(self, argument: str, options: WordOptions) -> None:
        super().__init__(argument, options)
        self.vocabulary = (
            Vocabulary.load(allowed(options.vocabulary)) if options.vocabulary else None
        )
        self.reserved = list(dict.fromkeys(map(self._before_cutting, options.reserved_tokens)))
        if self.vocabulary:
            self._require_fit(self.vocabulary)

    def _require_fit(self, given: Vocabulary) -> None:
        if lacking := [token for token in self.reserved if given.id_of(token) is None]:
            why = f"lacks the reserved token {lacking[0]}"
        elif given.size > (self.options.max_size or given.size):
            why = f"has {given.size:,} ids, which is over max_size"
        else:
            return
        raise WorkbenchError(
            f"{self.options.vocabulary} is used as it is, and {why}. To fit a new vocabulary, "
            "name the tokenizer by its own SPEC."
        )

    @abstractmethod
    def spans(self, text: str) -> "Iterable[Span] | Ints":
        """The character ranges of the words, in order."""

    def words(self, text: str) -> list[str]:
        """The words at those ranges. Override it where the library gives them faster."""
        return [text[start:end] for start, end in self.spans(text)]

    def letters(self) -> Mask | None:
        """If a word is simply a run of certain characters, a table of those. That is much
        faster."""
        return None

    def words_of_batch(self, texts: pa.Array) -> WordBatch:
        """Split the texts into words, before `as_piece` applies the options.

        Empty words are ignored.
        """
        if self.options.lower and self.lowers_first:
            texts = pa.array(map(str.lower, texts.to_pylist()), pa.large_string())
        if not self.reserved and (letters := self.letters()) is not None:
            runs, is_word, bounds = Characters(texts).runs(letters)
            if self.keeps_whitespace:
                return WordBatch.of(runs, np.diff(bounds))
            return WordBatch.of(runs.filter(is_word), row_sums(is_word, bounds))
        cut = partial(self._around_reserved.words, cut=self.words) if self.reserved else self.words
        rows = pa.array(map(cut, texts.to_pylist()), pa.large_list(pa.large_string()))
        return WordBatch.of(rows.flatten(), rows.value_lengths().to_numpy())

    def as_piece(self, word: str) -> str:
        """The word after the options are applied. Empty if they drop it."""
        if word in self.reserved:
            return word
        options = self.options
        if options.strip_whitespace:
            word = word.strip(WHITESPACE)
        if options.drop_whitespace and not word.strip(WHITESPACE):
            return ""
        if options.drop_punctuation and kind_of(word) is Kind.PUNCTUATION:
            return ""
        return word.lower() if options.lower and not self.lowers_first else word

    @property
    def drops_punctuation(self) -> bool:
        return self.options.drop_punctuation

    @property
    def _reshapes(self) -> bool:
        is_overridden = type(self).as_piece is not WordTokenizer.as_piece
        return is_overridden or any(getattr(self.options, name) for name in RESHAPING)

    @cached_property
    def always_dropped(self) -> Mask | None:
        """A table of the characters that it always drops. None if that depends on their
        neighbours."""
        kept = self.letters()
        if kept is None or self._reshapes or self.options.lower or self.reserved:
            return None
        return ~(kept | IS_WHITESPACE | self.keeps_whitespace)

    def fit(self, texts: Iterable[str]) -> None:
        """Fit the vocabulary on these texts, so that tokens get ids.

        Example:
            >>> import workbench
            >>> tokenizer = workbench.load_tokenizer("whitespace")
            >>> tokenizer.fit(["to be or not to be"])
            >>> tokenizer.encode("to see").ids.tolist()
            [3, 1]
        """
        counts = WordCounts()
        counts.add(self.split_batch(text_column(texts)))
        self.vocabulary = self.build_vocabulary(counts)

    def build_vocabulary(self, counts: WordCounts) -> Vocabulary:
        return Vocabulary.of(self.ranked(counts)[: self._room_for_words()], 2, unknown_id=1)

    def ranked(self, counts: WordCounts, *, ties_as_seen: bool = False) -> pa.Array:
        """The words that may get an id: the reserved tokens, then by count."""
        words = counts.ranked(self.options.min_count, ties_as_seen=ties_as_seen)
        reserved = pa.array(self.reserved, pa.large_string())
        return pa.concat_arrays([reserved, without(words, reserved)]) if self.reserved else words

    def _room_for_words(self) -> int | None:
        if self.options.max_size is None:
            return None
        if self.options.max_size < len(self.reserved) + 2:
            raise WorkbenchError(
                f"{self.name}: max_size leaves no room for the reserved tokens. "
                f"Set it to {len(self.reserved) + 2} or more."
            )
        return self.options.max_size - 2

    @property
    def fitted(self) -> Vocabulary:
        if self.vocabulary is None:
            raise WorkbenchError(f"{self.name} has no vocabulary yet. Fit one with fit(texts).")
        return self.vocabulary

    @property
    def vocab_size(self) -> int:
        return self.fitted.size

    def vocab_size_with(self, distinct_words: int) -> int:
        if self.vocabulary:
            return self.vocab_size
        return self.build_vocabulary(WordCounts()).size + distinct_words

    @property
    def roles(self) -> TokenRoles:
        unknown = self.vocabulary.unknown_id if self.vocabulary else None
        return TokenRoles(pad=PADDING_ID, unknown=unknown)

    def piece(self, token_id: int) -> str:
        return self.fitted.word(token_id)

    def save(self, folder: Path) -> dict[str, Any]:
        return {"vocabulary": str(self.vocabulary.save(folder))} if self.vocabulary else {}

    @property
    def special_token_ids(self) -> frozenset[int]:
        return frozenset(n for n in map(self.id_of, self.reserved) if n is not None)

    def id_of(self, piece: str) -> int | None:
        # A reserved token may have been lower-cased.
        is_reserved = piece in self.options.reserved_tokens
        return self.fitted.id_of(self._before_cutting(piece) if is_reserved else piece)

    @property
    def is_capped(self) -> bool:
        return self.options.max_size is not None

    @property
    def leaves_out_words(self) -> bool:
        return self.is_capped or self.options.min_count > 1

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in super().settings().items() if key != "vocabulary"}

    def fingerprint_with_vocabulary(self, fingerprint: str) -> str:
        words = self.vocabulary.as_json() if self.vocabulary else b""
        return hashlib.sha256(fingerprint.encode() + words).hexdigest()

    def _encode(self, text: str, affixes: Affixes) -> Encoding:
        trace = Trace.of(text).through(self._before_cutting)
        with library_errors(f"{self.name} failed on this text"):
            spans = self._around_reserved.spans(trace.text, self.spans)
        found = [trace.text[start:end] for start, end in zip(*spans.T.tolist(), strict=True)]
        words, index = distinct(pa.array(found, pa.large_string()))
        pieces = [self.as_piece(word) for word in words]
        if self.options.strip_whitespace:
            spans += np.array([self._margins(word) for word in words], int).reshape(-1, 2)[index]

        kinds = np.array([Kind.SPECIAL if p in self.reserved else kind_of(p) for p in pieces], "u1")
        ids = self.fitted.look_up(pieces).astype(np.int64) if self.vocabulary else None
        kept = np.array([bool(piece) for piece in pieces], bool)[index]
        if ids is not None:
            kinds[ids == self.fitted.unknown_id] = Kind.UNKNOWN
            kept &= ids[index] != DROPPED
        spans, index = spans[kept], index[kept].astype(np.int64)
        first, last = trace.starts[spans[:, 0]], trace.ends[spans[:, 1] - 1]
        offsets = byte_offsets(text)
        return Encoding(
            self.name,
            text,
            None if ids is None else ids[index],
            offsets[first],
            offsets[last],
            kinds[index],
            pieces,
            index,
            lost_spans(text, covered(first, last, len(text))),
            self.drops_punctuation,
        )

    def _encode_batch(self, texts: pa.Array, affixes: Affixes) -> Ids:
        cut = self.split_batch(texts)
        ids = self.fitted.look_up(cut.pieces.to_pylist())
        cut = cut.only(ids != DROPPED)
        return Ids(ids[cut.indices], cut.lengths)

    def split_batch(self, texts: "Sequence[str] | pa.Array") -> WordBatch:
        """`encode_batch` up to the point where it needs a vocabulary."""
        with library_errors(f"{self.name} failed"):
            cut = self.words_of_batch(pa.array(texts, pa.large_string()))
        if self._reshapes:
            pieces = pa.array(map(self.as_piece, cut.pieces.to_pylist()), pa.large_string())
            cut = cut._replace(pieces=pieces)
        return cut.only(byte_lengths(cut.pieces) > 0)

    def _decode(self, ids: list[int]) -> str:
        return self.joined(map(self.piece, ids))

    def decode_tokens(self, encoding: Encoding) -> str:
        return self.joined(encoding.pieces) if encoding.ids is None else self.decode(encoding.ids)

    def joined(self, pieces: Iterable[str]) -> str:
        options = self.options
        has_spaces = self.keeps_whitespace and not (
            options.strip_whitespace or options.drop_whitespace
        )
        return ("" if has_spaces else " ").join(pieces)

    def _before_cutting(self, text: str) -> str:
        return text.lower() if self.options.lower and self.lowers_first else text

    def _margins(self, word: str) -> tuple[int, int]:
        if word in self.reserved:
            return 0, 0
        return len(word) - len(word.lstrip(WHITESPACE)), len(word.rstrip(WHITESPACE)) - len(word)

    def reserved_by_priority(self) -> list[str]:
        return sorted(self.reserved, key=len, reverse=True)

    @cached_property
    def _around_reserved(self) -> Reserved:
        return Reserved(self.reserved_by_priority(), self.absorbs_space)


def locate(words: Iterable[str], text: str) -> Iterator[Span]:
    """Find the ranges of words that a library took from `text` in order, without changing them."""
    end = 0
    for word in words:
        start = text.index(word, end)
        end = start + len(word)
        yield start, end
