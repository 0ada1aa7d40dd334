"""Which special tokens an export puts around each record."""

from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from workbench.backends import Tokenizer, WordTokenizer
from workbench.errors import QuestionError
from workbench.formats import ExportOptions, format_named


class Markers(NamedTuple):
    before: tuple[int, ...]
    after: tuple[int, ...]


@dataclass(frozen=True)
class MarkerChoice:
    tokenizer: Tokenizer
    options: ExportOptions

    def markers(self) -> Markers:
        before, after = self._of_template
        if self._wants("bos"):
            before = (self._marker("bos", self.tokenizer.specials.before[:1]),)
        if self._wants("eos"):
            after = (self._marker("eos", self.tokenizer.specials.after[-1:]),)
        return Markers(before, after)

    @property
    def count(self) -> int:
        """How many there are, which is known before they are named or numbered."""
        sides = zip(("bos", "eos"), self._of_template, strict=True)
        return sum(1 if self._wants(role) else len(own) for role, own in sides)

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

    def _marker(self, role: str, of_template: tuple[int, ...]) -> int:
        tokenizer, name = self.tokenizer, getattr(self.options, f"{role}_token")
        if name is None:
            known = [n for n in (getattr(tokenizer.specials, role), *of_template) if n is not None]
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
