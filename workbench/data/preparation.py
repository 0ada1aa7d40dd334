"""Changes to a text field before it is tokenized. All are off by default."""

import re
import unicodedata
from functools import cache
from typing import Literal

from pydantic import field_validator

from workbench.data.patterns import UserPattern
from workbench.options import Options
from workbench.tokens import WHITESPACE

_BLANKS = re.compile(f"[{WHITESPACE}]+")
_compiled = cache(UserPattern)


class Preparation(Options):
    """The steps run in the order written here, so the prefix and suffix stay as they are given."""

    normal_form: Literal["NFC", "NFD", "NFKC", "NFKD"] | None = None
    """A Unicode normal form."""
    replace: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    """Regexes with their replacements, applied in turn."""
    fold_whitespace: bool = False
    """Make each run of whitespace one space, and drop it at both ends."""
    lower: bool = False
    """Lower-case the text."""
    prefix: str = ""
    """Text to put before each record, such as "<start> "."""
    suffix: str = ""
    """Text to put after each record."""

    @field_validator("replace")
    @classmethod
    def _are_regexes(cls, replacements: dict[str, str]) -> dict[str, str]:
        for pattern in replacements:
            _compiled(pattern)
        return replacements

    def apply(self, text: str) -> str:
        if self.normal_form:
            text = unicodedata.normalize(self.normal_form, text)
        for pattern, replacement in self.replace.items():
            text = _compiled(pattern).replace(text, replacement)
        if self.fold_whitespace:
            text = _BLANKS.sub(" ", text).strip(" ")
        return self.prefix + (text.lower() if self.lower else text) + self.suffix
