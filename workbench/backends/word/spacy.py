"""`spacy:LANG_OR_PIPELINE`: spaCy's rule-based tokenizers."""

import gc
import pkgutil
import re
import sys
from pathlib import Path
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.backends.base import Step
from workbench.backends.word.base import WordTokenizer, locate
from workbench.backends.word.batch import WordBatch
from workbench.config.tokenizers import SpacyOptions
from workbench.errors import WorkbenchError, did_you_mean
from workbench.paths import allowed_folder
from workbench.tokens import Ints
from workbench.tokens.columns import IS_WHITESPACE, Characters

MAX_PUNCTUATION_RUN = 20_000
_MOST_STRINGS = 130_000
_LONGEST_CACHED = 200
_WORTH_CACHING = 5000  # characters in one text
_LONG_RUN = re.compile(rf"(?<![^\w\s])(?:[^\w\s]|_){{{MAX_PUNCTUATION_RUN + 1}}}")
_SHORT = 2  # characters
_WINDOW = 32
_DOTS = r"\.\.+$"  # it matches any length, but also matches every tail of a match


class Spacy(WordTokenizer):
    options_model = SpacyOptions
    options: SpacyOptions
    libraries = ("spacy",)
    absorbs_space = True

    def __init__(self, argument: str, options: SpacyOptions) -> None:
        super().__init__(argument, options)
        self._is_language = argument in languages()
        self._start_afresh()

    def _start_afresh(self) -> None:
        from spacy.tokenizer import Tokenizer

        self.nlp = _load(self.argument)
        self._tokenizer = self.nlp.tokenizer
        self.has_rules = isinstance(self._tokenizer, Tokenizer)
        if self.options.special_cases and not self.has_rules:
            raise WorkbenchError(f"spaCy's {self.argument} tokenizer has no rules to add cases to.")
        for string, tokens in self.options.special_cases.items():
            self._tokenizer.add_special_case(string, [{"ORTH": token} for token in tokens])
        if self.has_rules:
            self._tokenizer.max_cache_size = _MOST_STRINGS
            if self._tokenizer.suffix_search:
                self._tokenizer.suffix_search = Suffixes(
                    self._tokenizer.suffix_search.__self__
                ).search
        # These take half the time, and no token depends on them.
        self.nlp.vocab.lex_attr_getters = {}
        self._own_strings, self._cached = len(self.nlp.vocab.strings), set[str]()

    def _doc(self, text: str) -> Any:
        if len(text) > MAX_PUNCTUATION_RUN and (run := _LONG_RUN.search(text)):
            raise WorkbenchError(
                f"spaCy takes minutes on the run of over {MAX_PUNCTUATION_RUN:,} punctuation marks "
                f"at character {run.start():,}. Shorten it with a replacement, or filter it out."
            )
        return self._tokenizer(text)

    def _bound_memory(self) -> None:
        """Reload spaCy when its string store gets large. `memory_zone` would disable its cache."""
        if max(len(self.nlp.vocab.strings) - self._own_strings, len(self._cached)) > _MOST_STRINGS:
            self._start_afresh()
            gc.collect()

    def spans(self, text: str) -> Ints:
        self._bound_memory()
        if self.has_rules and len(text) > _WORTH_CACHING:
            self._fill_cache(pa.array([text], pa.large_string()))
        doc = self._doc(text)
        if not self.has_rules and doc.text != text:
            return np.array(list(locate((t.text for t in doc if not t.is_space), text)), int)
        spans: Ints = doc.to_array(["IDX", "LENGTH"]).astype(np.int64).cumsum(axis=1)
        return spans

    def words(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self.spans(text).tolist()]

    def words_of_batch(self, texts: pa.Array) -> WordBatch:
        if self.reserved or not self.has_rules:
            return super().words_of_batch(texts)
        self._bound_memory()
        self._fill_cache(texts)
        hashes = [self._doc(text).to_array("ORTH") for text in texts.to_pylist()]
        cut = WordBatch.of(
            pa.array(np.concatenate([np.empty(0, "u8"), *hashes])),
            np.array(list(map(len, hashes)), int),
        )
        words = map(self.nlp.vocab.strings.__getitem__, cut.pieces.to_pylist())
        return cut._replace(pieces=pa.array(words, pa.large_string()))

    def _fill_cache(self, texts: pa.Array) -> None:
        """Tokenize repeated words alone first. spaCy stops caching at a text's first special
        case."""
        runs, is_blank, _ = Characters(texts).runs(IS_WHITESPACE)
        words, counts = runs.filter(~is_blank).value_counts().flatten()
        is_short = pc.binary_length(words).to_numpy() < _LONGEST_CACHED
        new = set(words.filter(is_short & (counts.to_numpy() > 1)).to_pylist()) - self._cached
        self._cached |= new
        for word in new:
            self._tokenizer(word)

    def explain(self, text: str) -> list[Step]:
        rules = self._tokenizer.explain(text) if self.has_rules else []
        return [Step(rule, [token]) for rule, token in rules]

    def definition(self) -> bytes:
        return bytes(self.nlp.lang.encode() + self._tokenizer.to_bytes(exclude=["vocab"]))

    def save(self, folder: Path) -> dict[str, Any]:
        self._start_afresh()  # or the words of the data would be saved with it
        self.nlp.to_disk(folder / "spacy")
        return super().save(folder) | ({} if self._is_language else {"spec": str(folder / "spacy")})


def languages() -> list[str]:
    import spacy.lang

    return [module.name for module in pkgutil.iter_modules(spacy.lang.__path__) if module.ispkg]


def _load(name: str) -> Any:
    import spacy

    installed = spacy.util.get_installed_models()
    if name in languages():
        return spacy.blank(name)
    if name in installed:
        meta = spacy.util.get_model_meta(spacy.util.get_package_path(name))
    elif (allowed_folder(name) / "config.cfg").is_file():
        meta = spacy.util.get_model_meta(name)
    else:
        choices = [*languages(), *installed]
        raise WorkbenchError(
            f'spaCy has no language or installed pipeline "{name}".{did_you_mean(name, choices)} '
            "A language is a code such as en; a pipeline comes with: python -m spacy download NAME"
        )
    return spacy.load(name, exclude=[*meta.get("components", []), "vectors"])


class Suffixes:
    """spaCy's suffix search, with the same results in less time.

    spaCy tries a hundred rules at each position from the start of a word. That is a third of its
    time, and makes "!!!…" quadratic.
    """

    def __init__(self, rules: re.Pattern[str]) -> None:
        self.pattern = rules.pattern  # spaCy saves this
        self._search, self._window = rules.search, sys.maxsize
        if widths := _widths(rules):
            self._search = re.compile(_short_rules_last(widths), rules.flags).search
            if all(width <= _WINDOW // 2 or rule == _DOTS for rule, width in widths.items()):
                self._window = _WINDOW

    def search(self, word: str) -> re.Match[str] | None:
        if len(word) <= (window := self._window):
            return self._search(word)
        while True:
            start = max(0, len(word) - window)
            suffix = self._search(word, start)
            if not start or not suffix or len(word) - suffix.start() < window // 2:
                return suffix
            window *= 4


def _widths(rules: re.Pattern[str]) -> dict[str, int] | None:
    """The longest match of each rule. None unless every rule is anchored at the word's end."""
    widths = {}
    for rule in re.split(r"(?<=[^\\]\$)\|", rules.pattern):
        try:
            parsed = _parser.parse(rule)
        except re.error:
            return None
        is_anchored = len(parsed) and parsed[-1] == (_parser.AT, _parser.AT_END)
        if not is_anchored or re.search(r"\\\d", rule):  # a group's number would change
            return None
        widths[rule] = parsed.getwidth()[1]
    return widths


def _short_rules_last(widths: dict[str, int]) -> str:
    """Rules that match only a character or two are then tried only at the end of the word."""
    short = "|".join(rule for rule, width in widths.items() if width <= _SHORT) or "(?!)"
    long = [rule for rule, width in widths.items() if width > _SHORT]
    return "|".join([*long, f"(?!.{{{_SHORT + 1}}})(?:{short})"])
