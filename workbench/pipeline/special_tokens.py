"""Which special tokens an export puts around each record."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import numpy as np

from workbench.backends import Affixes, Ids, Tokenizer
from workbench.backends.word.batch import hashes
from workbench.config import TokenizerConfig
from workbench.config.export import ExportOptions
from workbench.errors import Option, QuestionError
from workbench.tokens.spans import Ints, Mask, bounds_of

UNNAMED = -2  # stands for a token that has no id yet
_OF = r"[_\u2581 ]?of[\w\u2581 ]+"  # as in <|endoftext|> and <start_of_turn>
_OPENING = re.compile(rf"(?i)[\W_]*(s|go|cls|[bs]o[st]|(im_)?(start|begin)(seq|{_OF})?)[\W_]*")
_CLOSING = re.compile(rf"(?i)</s>|[\W_]*(sep|stop|eo[dmst](_id)?|(im_)?end(seq|{_OF})?)[\W_]*")
_PLAIN_WORDS = ("s", "go", "start", "begin", "stop", "end")


class SpecialIds(NamedTuple):
    before: tuple[int, ...]
    after: tuple[int, ...]

    def lacking_in(self, rows: Ids) -> Mask:
        """For each row and each special token, whether the row still lacks it."""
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


def with_reserved_tokens(entry: TokenizerConfig, options: ExportOptions) -> TokenizerConfig:
    """Reserve the export's BOS and EOS tokens in a word tokenizer, so that they get ids."""
    entry = entry.unbundled()
    tokens = [token for token in (options.bos_token, options.eos_token) if token]
    if tokens and entry.has_option("reserved_tokens") and "vocabulary" not in entry.options:
        reserved = [*entry.options.get("reserved_tokens", ()), *tokens]
        return entry.replace(reserved_tokens=list(dict.fromkeys(reserved)))
    return entry


def edge_tokens(tokenizer: Tokenizer, affixes: Affixes) -> SpecialIds:
    """The ids that count as a record's own opening or closing token, such as <start> and <end>.

    Others, such as [UNK], [MASK] or a reserved <url>, are content even at the ends.
    """
    specials, pieces = tokenizer.roles, {n: tokenizer.piece(n) for n in tokenizer.special_token_ids}

    def side(roles: tuple[int | None, ...], affix: str, names: re.Pattern[str]) -> tuple[int, ...]:
        return tuple(
            token_id
            for token_id, piece in pieces.items()
            if token_id in roles
            or piece.lower() in affix.lower()
            or (names.fullmatch(piece) and piece not in _PLAIN_WORDS)
        )

    return SpecialIds(
        side((specials.bos, *specials.before), affixes.prefix, _OPENING),
        side((specials.eos, *specials.after), affixes.suffix, _CLOSING),
    )


def edge_ids(rows: Ids) -> tuple[Ints, Ints]:
    """Each row's first and last id; -1 for an empty row."""
    first, last = np.full((2, len(rows.lengths)), -1)
    bounds, filled = bounds_of(rows.lengths), rows.lengths > 0
    first[filled] = rows.values[bounds[:-1][filled]]
    last[filled] = rows.values[bounds[1:][filled] - 1]
    return first, last


@dataclass(frozen=True)
class SpecialTokenChoice:
    tokenizer: Tokenizer
    options: ExportOptions

    def added_ids(self) -> SpecialIds:
        return self._placed(self._id_for)

    def for_counting(self) -> SpecialIds:
        """The ids for a comparison, which only counts them. It never asks for a missing one."""

        def id_for(role: str) -> int:
            if self.tokenizer.needs_vocabulary:
                word = getattr(self.options, f"{role}_token")
                return int(hashes([word])[0]) if word else UNNAMED
            try:
                return self._id_for(role)
            except QuestionError:
                return UNNAMED

        return self._placed(id_for)

    def _placed(self, id_for: Callable[[str], int]) -> SpecialIds:
        sides = zip(("bos", "eos"), self._of_template, strict=True)
        return SpecialIds(
            *((id_for(role),) if self._wants(role) else of_template for role, of_template in sides)
        )

    def ask_if_unnamed(self) -> None:
        """For a word tokenizer, before its vocabulary is fitted."""
        for role in ("bos", "eos"):
            if self._wants(role) and not getattr(self.options, f"{role}_token"):
                self._ask_for(role)

    @property
    def _of_template(self) -> SpecialIds:
        if self.options.add not in (None, "template"):
            return SpecialIds((), ())
        return SpecialIds(self.tokenizer.roles.before, self.tokenizer.roles.after)

    def _wants(self, role: str) -> bool:
        options = self.options
        if options.add:
            return role in options.add
        if getattr(options, f"{role}_token"):
            return True
        runs_together = options.overflow == "pack" or options.format == "bin"
        return role == "eos" and runs_together and not self._of_template.after

    def _id_for(self, role: str) -> int:
        tokenizer, name = self.tokenizer, getattr(self.options, f"{role}_token")
        if name is None:
            specials = tokenizer.roles
            of_template = specials.before[:1] if role == "bos" else specials.after[-1:]
            known = [n for n in (getattr(specials, role), *of_template) if n is not None]
            return int(known[0]) if known else self._ask_for(role)
        if (token_id := tokenizer.id_of(name)) is None:
            raise QuestionError(
                f'{tokenizer.name} has no token "{name}". Name another with ',
                Option(f"{role}_token"),
                f".{self._choices}",
            )
        return token_id

    def _ask_for(self, role: str) -> NoReturn:
        why = "" if self.options.add else "Records would run together, and "
        raise QuestionError(
            f"{why}{self.tokenizer.name} has no {role.upper()} token. Name one with ",
            Option(f"{role}_token"),
            ", or go without one with ",
            Option("add", "none"),
            f".{self._choices}",
        )

    @property
    def _choices(self) -> str:
        special_tokens = list(self.tokenizer.special_tokens)[:8]
        return f" Its special tokens: {' '.join(special_tokens)}" if special_tokens else ""
