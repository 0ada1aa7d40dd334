"""Which special tokens an export puts around each record."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import numpy as np

from workbench.backends import Frame, Ids, Tokenizer, TokenizerConfig, WordTokenizer
from workbench.errors import QuestionError
from workbench.formats import ExportOptions, format_named
from workbench.tokens.spans import Ints, Mask, bounds_of

UNNAMED = -2  # no token has it
_OF = r"[_\u2581 ]?of[\w\u2581 ]+"  # as in <|endoftext|> and <start_of_turn>
_OPENING = re.compile(rf"(?i)[\W_]*(s|go|cls|[bs]o[st]|(im_)?(start|begin)(seq|{_OF})?)[\W_]*")
_CLOSING = re.compile(rf"(?i)</s>|[\W_]*(sep|stop|eo[dmst](_id)?|(im_)?end(seq|{_OF})?)[\W_]*")
_PLAIN_WORDS = ("s", "go", "start", "begin", "stop", "end")


class Markers(NamedTuple):
    before: tuple[int, ...]
    after: tuple[int, ...]

    def lacking_in(self, rows: Ids) -> Mask:
        """For each row and marker, whether to add it: a row may have it there already."""
        before, after = self
        lacking = np.ones((len(rows.lengths), len(before) + len(after)), bool)
        first, last = edge_ids(rows)
        if len(before) == 1:
            lacking[:, 0] = first != before[0]
        if len(after) == 1:
            # Where BOS and EOS are one token, a record of just that token has only one of them.
            is_the_opening = (rows.lengths == 1) & ~lacking[:, : len(before)].all(1)
            lacking[:, -1] = (last != after[0]) | is_the_opening
        return lacking


def with_markers(entry: TokenizerConfig, options: ExportOptions) -> TokenizerConfig:
    """A word tokenizer gets its opening and closing tokens by having them reserved."""
    entry = entry.unbundled()
    markers = [token for token in (options.bos_token, options.eos_token) if token]
    if markers and issubclass(entry.backend, WordTokenizer) and "vocabulary" not in entry.options:
        reserved = [*entry.options.get("reserved_tokens", ()), *markers]
        return entry.but(reserved_tokens=list(dict.fromkeys(reserved)))
    return entry


def own_markers(tokenizer: Tokenizer, frame: Frame) -> Markers:
    """The ids that open or close a record where it starts or ends with one, as <end> does.

    Others, such as [UNK], [MASK] or a reserved <url>, are content wherever they stand.
    """
    specials, pieces = tokenizer.specials, {n: tokenizer.piece(n) for n in tokenizer.marker_ids}

    def side(roles: tuple[int | None, ...], affix: str, names: re.Pattern[str]) -> tuple[int, ...]:
        return tuple(
            token_id
            for token_id, piece in pieces.items()
            if token_id in roles
            or piece.lower() in affix.lower()
            or (names.fullmatch(piece) and piece not in _PLAIN_WORDS)
        )

    return Markers(
        side((specials.bos, *specials.before), frame.prefix, _OPENING),
        side((specials.eos, *specials.after), frame.suffix, _CLOSING),
    )


def edge_ids(rows: Ids) -> tuple[Ints, Ints]:
    """Each row's first and last id; -1 for an empty row."""
    first, last = np.full((2, len(rows.lengths)), -1)
    bounds, filled = bounds_of(rows.lengths), rows.lengths > 0
    first[filled] = rows.values[bounds[:-1][filled]]
    last[filled] = rows.values[bounds[1:][filled] - 1]
    return first, last


@dataclass(frozen=True)
class MarkerChoice:
    tokenizer: Tokenizer
    options: ExportOptions

    def markers(self) -> Markers:
        return self._placed(self._marker)

    def foreseen(self, number_of_word: Callable[[str], int]) -> Markers:
        """For counting, which need not wait until each is named and numbered."""

        def marker(role: str) -> int:
            if isinstance(self.tokenizer, WordTokenizer):
                word = getattr(self.options, f"{role}_token")
                return number_of_word(word) if word else UNNAMED
            try:
                return self._marker(role)
            except QuestionError:
                return UNNAMED

        return self._placed(marker)

    def _placed(self, marker: Callable[[str], int]) -> Markers:
        sides = zip(("bos", "eos"), self._of_template, strict=True)
        return Markers(*((marker(role),) if self._wants(role) else own for role, own in sides))

    def ask_if_unnamed(self) -> None:
        """For a word tokenizer, before its vocabulary is fitted."""
        for role in ("bos", "eos") if isinstance(self.tokenizer, WordTokenizer) else ():
            if self._wants(role) and not getattr(self.options, f"{role}_token"):
                self._ask_for(role)

    @property
    def _of_template(self) -> Markers:
        if isinstance(self.tokenizer, WordTokenizer) or self.options.add not in (None, "template"):
            return Markers((), ())
        return Markers(self.tokenizer.specials.before, self.tokenizer.specials.after)

    def _wants(self, role: str) -> bool:
        options = self.options
        if options.add:
            return role in options.add
        if getattr(options, f"{role}_token"):
            return True
        runs_together = (
            options.overflow == "pack" or not format_named(options.format).separates_rows
        )
        return role == "eos" and runs_together and not self._of_template.after

    def _marker(self, role: str) -> int:
        tokenizer, name = self.tokenizer, getattr(self.options, f"{role}_token")
        if name is None:
            specials = tokenizer.specials
            of_template = specials.before[:1] if role == "bos" else specials.after[-1:]
            known = [n for n in (getattr(specials, role), *of_template) if n is not None]
            return int(known[0]) if known else self._ask_for(role)
        if (token_id := tokenizer.id_of(name)) is None:
            raise QuestionError(
                f'{tokenizer.name} has no token "{name}".{self._choices}', f"{role}_token"
            )
        return token_id

    def _ask_for(self, role: str) -> NoReturn:
        why = "" if self.options.add else "Records would run together, and "
        raise QuestionError(
            f"{why}{self.tokenizer.name} names no {role.upper()} token. Name one with "
            f"--{role}-token, or go without with --add none.{self._choices}",
            f"{role}_token",
        )

    @property
    def _choices(self) -> str:
        controls = list(getattr(self.tokenizer, "controls", ()))[:8]
        return f" Its special tokens: {' '.join(controls)}" if controls else ""
