"""`spacy:LANG_OR_PIPELINE`: spaCy's rule-based tokenizers."""

import gc
import pkgutil
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import field_validator

from workbench.backends.base import Step
from workbench.backends.cut import Cut
from workbench.backends.spacy_suffixes import Suffixes
from workbench.backends.word import WordOptions, WordTokenizer, locate
from workbench.confinement import allowed_folder
from workbench.data.columns import IS_WHITESPACE, Characters
from workbench.errors import WorkbenchError, did_you_mean
from workbench.tokens import Ints

MAX_PUNCTUATION_RUN = 20_000
_MOST_STRINGS = 130_000
_LONGEST_CACHED = 200
_WORTH_CACHING = 5000  # characters in one text
_LONG_RUN = re.compile(rf"(?<![^\w\s])(?:[^\w\s]|_){{{MAX_PUNCTUATION_RUN + 1}}}")


class SpacyOptions(WordOptions):
    special_cases: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (pydantic copies it)
    """Strings with the tokens to cut them into, such as gimme = ["gim", "me"]."""

    @field_validator("special_cases")
    @classmethod
    def _spell_their_string(cls, cases: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        for string, tokens in cases.items():
            if "".join(tokens) != string or not all((string, *tokens)):
                raise ValueError(f'the tokens of "{string}" must spell it, and none may be empty')
        return cases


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

        self.nlp = _load(self._argument)
        self._tokenizer = self.nlp.tokenizer
        self._has_rules = isinstance(self._tokenizer, Tokenizer)
        if self.options.special_cases and not self._has_rules:
            raise WorkbenchError(
                f"spaCy's {self._argument} tokenizer has no rules to add cases to."
            )
        for string, tokens in self.options.special_cases.items():
            self._tokenizer.add_special_case(string, [{"ORTH": token} for token in tokens])
        if self._has_rules:
            self._tokenizer.max_cache_size = _MOST_STRINGS
            if self._tokenizer.suffix_search:
                self._tokenizer.suffix_search = Suffixes(
                    self._tokenizer.suffix_search.__self__
                ).search
        self.nlp.vocab.lex_attr_getters = {}  # half the time, and no token depends on them
        self._own_strings, self._cached = len(self.nlp.vocab.strings), set[str]()

    def _doc(self, text: str) -> Any:
        if len(text) > MAX_PUNCTUATION_RUN and (run := _LONG_RUN.search(text)):
            raise WorkbenchError(
                f"spaCy takes minutes on the run of over {MAX_PUNCTUATION_RUN:,} punctuation marks "
                f"at character {run.start():,}. Shorten it with a replacement, or filter it out."
            )
        return self._tokenizer(text)

    def _bound_memory(self) -> None:
        """Its store of strings grows without end. A memory zone would switch off its cache."""
        if max(len(self.nlp.vocab.strings) - self._own_strings, len(self._cached)) > _MOST_STRINGS:
            self._start_afresh()
            gc.collect()

    def spans(self, text: str) -> Ints:
        self._bound_memory()
        if self._has_rules and len(text) > _WORTH_CACHING:
            self._fill_cache(pa.array([text], pa.large_string()))
        doc = self._doc(text)
        if not self._has_rules and doc.text != text:
            return np.array(list(locate((t.text for t in doc if not t.is_space), text)), int)
        spans: Ints = doc.to_array(["IDX", "LENGTH"]).astype(np.int64).cumsum(axis=1)
        return spans

    def words(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self.spans(text).tolist()]

    def words_of_batch(self, texts: pa.Array) -> Cut:
        if self.reserved or not self._has_rules:
            return super().words_of_batch(texts)
        self._bound_memory()
        self._fill_cache(texts)
        hashes = [self._doc(text).to_array("ORTH") for text in texts.to_pylist()]
        cut = Cut.of(
            pa.array(np.concatenate([np.empty(0, "u8"), *hashes])),
            np.array(list(map(len, hashes)), int),
        )
        words = map(self.nlp.vocab.strings.__getitem__, cut.pieces.to_pylist())
        return cut._replace(pieces=pa.array(words, pa.large_string()))

    def _fill_cache(self, texts: pa.Array) -> None:
        """After a text's first special case, even a line end, spaCy caches none of its words."""
        runs, is_blank, _ = Characters(texts).runs(IS_WHITESPACE)
        words, counts = runs.filter(~is_blank).value_counts().flatten()
        is_short = pc.binary_length(words).to_numpy() < _LONGEST_CACHED
        new = set(words.filter(is_short & (counts.to_numpy() > 1)).to_pylist()) - self._cached
        self._cached |= new
        for word in new:
            self._tokenizer(word)

    def explain(self, text: str) -> list[Step]:
        rules = self._tokenizer.explain(text) if self._has_rules else []
        return [Step(rule, [token]) for rule, token in rules]

    def definition(self) -> bytes:
        return bytes(self.nlp.lang.encode() + self._tokenizer.to_bytes(exclude=["vocab"]))

    def words_code(self) -> str | None:
        if not self._has_rules:
            return None
        return """import spacy

nlp = spacy.load(f"{folder}/spacy")
words = lambda text: [token.text for token in nlp.tokenizer(text)]"""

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
