"""`script`: runs of one Unicode script, as tensorflow-text's UnicodeScriptTokenizer cuts them."""

from functools import cache

import numpy as np

from workbench.backends.word import WordOptions, WordTokenizer
from workbench.tokens import WHITESPACE, Ints
from workbench.tokens.spans import code_points, is_whitespace

_WITHOUT_WHITESPACE = str.maketrans("", "", WHITESPACE)


class ScriptOptions(WordOptions):
    keep_whitespace: bool = False
    """Make runs of whitespace tokens too."""


class Script(WordTokenizer):
    options_model = ScriptOptions
    options: ScriptOptions
    libraries = ("fonttools",)

    def __init__(self, argument: str, options: ScriptOptions) -> None:
        super().__init__(argument, options)
        self.keeps_whitespace = options.keep_whitespace

    def spans(self, text: str) -> Ints:
        script, blank = _script_of_each_code_point()[code_points(text)], is_whitespace(text)
        if self.keeps_whitespace:
            script, blank = np.where(blank, -script, script), np.zeros_like(blank)
        # Whitespace is of the Common script, so it parts two words but not "1 ." or "! ?".
        run = np.cumsum(np.diff(script, prepend=0) != 0)[~blank]
        positions = np.flatnonzero(~blank)
        starts = positions[np.diff(run, prepend=-1) != 0]
        return np.stack([starts, positions[np.diff(run, append=-1) != 0] + 1], axis=1)

    def as_piece(self, word: str) -> str:
        if not self.keeps_whitespace and word not in self.reserved:
            word = word.translate(_WITHOUT_WHITESPACE)
        return super().as_piece(word)


@cache
def _script_of_each_code_point() -> Ints:
    from fontTools.unicodedata import Scripts

    _, numbers = np.unique(Scripts.VALUES, return_inverse=True)
    return np.repeat(numbers + 1, np.diff([*Scripts.RANGES, 0x110000]))
