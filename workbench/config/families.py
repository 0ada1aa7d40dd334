"""The tokenizer families, which of them a SPEC names, and a tokenizer's entry in a config."""

import pkgutil
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from workbench.config import stored_defaults
from workbench.config.base import Flag, Options
from workbench.config.stored_defaults import PLUG_IN
from workbench.errors import WorkbenchError, did_you_mean, library_errors
from workbench.paths import CONFIG_FILE, allowed, allowed_folder, is_bundle

PLUGIN_GROUP = "workbench.tokenizers"
WELL_KNOWN = (
    "openai-community/gpt2",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "google-t5/t5-small",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "answerdotai/ModernBERT-base",
    "EleutherAI/pythia-70m",
)


@dataclass(frozen=True)
class Family:
    usage: str  # "name", "name:ARGUMENT", or the files that it reads
    stored_name: str  # fingerprints hold it, so it never changes
    where: str
    about: str

    @property
    def backend(self) -> type[Any]:
        target = f"workbench.backends{self.where}" if self.where[0] == "." else self.where
        with library_errors(f"The tokenizer family {self.usage} can't be imported"):
            backend: type[Any] = pkgutil.resolve_name(target)
        return backend


NAMED = [
    Family("whitespace", "Whitespace", ".word.simple:Whitespace", "runs between whitespace"),
    Family("regex:PATTERN", "Regex", ".word.simple:Regex", "each match is a token"),
    Family("bytes", "Bytes", ".subword.units:Bytes", "UTF-8 bytes"),
    Family("chars", "Chars", ".subword.units:Chars", "code points"),
    Family("graphemes", "Graphemes", ".word.simple:Graphemes", "characters as a reader sees them"),
    Family("words", "Words", ".word.simple:Words", "Unicode word boundaries"),
    Family("script", "Script", ".word.simple:Script", "runs of one Unicode script"),
    Family("tfds", "Tfds", ".word.tfds:Tfds", "the TensorFlow Datasets tokenizer"),
    Family("keras", "Keras", ".word.keras:Keras", "the legacy Keras text tokenizer"),
    Family(
        "spacy:LANG_OR_PIPELINE",
        "Spacy",
        ".word.spacy:Spacy",
        "a spaCy language or installed pipeline",
    ),
    Family(
        "hf:HUB_ID[@REVISION]",
        "HuggingFace",
        ".subword.huggingface.tokenizer:HuggingFaceHub",
        "a model on the Hub",
    ),
    Family(
        "tiktoken:NAME", "Tiktoken", ".subword.tiktoken:Tiktoken", "an OpenAI encoding or model"
    ),
    Family("tf-text:NAME", "TfText", ".word.tf_text:TfText", "a tensorflow-text tokenizer"),
]
# In a folder, the first of these that is there is read.
FILES = [
    Family(
        "tokenizer.json",
        "HuggingFace",
        ".subword.huggingface.tokenizer:HuggingFace",
        "a Hugging Face tokenizer",
    ),
    Family(
        "vocab.txt",
        "HuggingFace",
        ".subword.huggingface.tokenizer:HuggingFace",
        "a WordPiece vocabulary",
    ),
    Family(
        "vocab.json",
        "HuggingFace",
        ".subword.huggingface.tokenizer:HuggingFace",
        "byte-level BPE, with its merges.txt",
    ),
    Family(
        "*.model", "SentencePiece", ".subword.sentencepiece:SentencePiece", "a SentencePiece model"
    ),
    Family("*.tiktoken", "Tiktoken", ".subword.tiktoken:Tiktoken", "tiktoken ranks"),
    Family("*.subwords", "TfdsSubwords", ".subword.tfds:TfdsSubwords", "a TFDS subword vocabulary"),
]


@cache
def named_families() -> dict[str, Family]:
    """Ours, and those that installed packages add. A plug-in can't take one of our names."""
    families = {family.usage.partition(":")[0]: family for family in NAMED}
    for plugin in entry_points(group=PLUGIN_GROUP):
        family = Family(plugin.name, PLUG_IN + plugin.name, plugin.value, "a plug-in")
        families.setdefault(plugin.name, family)
    return families


def is_path_spec(spec: str) -> bool:
    return spec.partition(":")[0] not in named_families()


def family_of(spec: str) -> tuple[Family, str]:
    """The family, and the argument for its backend. Nothing is loaded or fetched."""
    if is_path_spec(spec):
        return _family_of_path(spec)
    name, _, argument = spec.partition(":")
    family = named_families()[name]
    if family in NAMED and bool(argument) != (":" in family.usage):
        raise WorkbenchError(f'"{spec}" is not a tokenizer. Write it as {family.usage}.')
    return family, argument


def _family_of_path(spec: str) -> tuple[Family, str]:
    path = allowed(spec)
    kinds = ", ".join(family.usage for family in FILES)
    if (path / "config.cfg").is_file():
        return named_families()["spacy"], str(allowed_folder(path).resolve())
    if path.is_dir():
        for family in FILES:
            found = [file for file in path.iterdir() if fnmatch(file.name.lower(), family.usage)]
            if len(found) > 1:
                raise WorkbenchError(f"{spec} has several {family.usage} files. Name one of them.")
            if found:
                return family, str(allowed(found[0]))
        raise WorkbenchError(f"{spec} holds no tokenizer. These are looked for: {kinds}.")
    if path.is_file():
        for family in FILES:
            if Path(family.usage).suffix == _extension(path):
                return family, str(path)
        raise WorkbenchError(f"{spec} is not a kind of tokenizer file. The kinds are: {kinds}.")
    raise WorkbenchError(
        f'There is no tokenizer or file "{spec}".{_nearest(spec)} The choices are: '
        f"{', '.join(family.usage for family in named_families().values())}, or a path."
    )


def _extension(path: Path) -> str:
    """Mistral puts a version after it, as in tokenizer.model.v3."""
    return Path(re.sub(r"\.v\d\w*$", "", path.name.lower())).suffix


def _nearest(spec: str) -> str:
    _, colon, argument = spec.partition(":")
    if models := [f"hf:{model}" for model in WELL_KNOWN if spec in (model, model.split("/")[1])]:
        return f" Did you mean {models[0]}?"
    return did_you_mean(spec.lower(), [known + colon + argument for known in named_families()])


class TokenizerConfig(Options):
    """One tokenizer in a config: a SPEC, a name, and the options of the SPEC's family.

    The options are checked on loading, so a config opens even if one tokenizer's file is missing.
    """

    model_config = ConfigDict(extra="allow")

    spec: Annotated[str, Flag(label="Spec")] = Field(min_length=1)
    """The tokenizer, such as spacy:en, hf:openai-community/gpt2 or a path."""
    name: str | None = Field(default=None, min_length=1)
    """The name to show. Default: the SPEC."""

    @property
    def label(self) -> str:
        return self.name or self.spec

    @property
    def options(self) -> dict[str, Any]:
        return {key: value for key, value in (self.model_extra or {}).items() if value is not None}

    def with_paths(self, move: Callable[[str], str]) -> "TokenizerConfig":
        """The same tokenizer under the same name, with `move` applied to each path."""
        changes = {"spec": move(self.spec)} if is_path_spec(self.spec) else {}
        if vocabulary := self.options.get("vocabulary"):
            changes["vocabulary"] = move(str(vocabulary))
        named = {"name": self.label} if changes.get("spec", self.spec) != self.spec else {}
        return self.replace(**changes, **named)

    def unbundled(self) -> "TokenizerConfig":
        """If the SPEC is a bundle, the entry of the tokenizer inside it. Otherwise this entry."""
        if not (is_path_spec(self.spec) and is_bundle(folder := allowed(self.spec))):
            return self
        with library_errors(f"The bundle {self.spec} has no readable {CONFIG_FILE}"):
            stored = tomllib.loads(allowed(folder / CONFIG_FILE).read_text(encoding="utf-8"))
            inner = self.parse(stored["tokenizers"][0], self.spec)
        moved = inner.with_paths(lambda path: str(folder.resolve() / path))
        return moved.with_stored_defaults().replace(name=self.label, **self.options)

    def with_all_options(self) -> "TokenizerConfig":
        """A copy to store, with the value of every option, so that a later default can't
        change it."""
        return self._with_options({}, Options.all_values)

    def with_stored_defaults(self) -> "TokenizerConfig":
        """For an entry that was read from a file: fill in the stored default of each missing
        option."""
        with suppress(WorkbenchError):  # loading says what is wrong
            family, _ = family_of(self.spec)
            return self._with_options(
                stored_defaults.of_tokenizer(family.stored_name), Options.non_defaults
            )
        return self

    def _with_options(
        self, defaults: dict[str, Any], listed: Callable[[Options], dict[str, Any]]
    ) -> "TokenizerConfig":
        with suppress(WorkbenchError):
            if self.unbundled() is self:  # a bundle's options are in the bundle
                model = self.options_model
                known = {name: defaults[name] for name in model.model_fields if name in defaults}
                options = listed(model.parse(known | self.options, self.label))
                # Leaving this one unset is not the same as False: an export may still ask about it.
                options["parse_special"] = self.options.get("parse_special")
                given = {name: value for name, value in options.items() if value is not None}
                return TokenizerConfig(spec=self.spec, name=self.name, **given)
        return self

    @property
    def backend(self) -> type[Any]:
        family, _ = family_of(self.unbundled().spec)
        return family.backend

    def accelerated(self, is_on: bool) -> "TokenizerConfig":
        return self.replace(accelerate=is_on) if self.has_option("accelerate") else self

    @property
    def options_model(self) -> type[Options]:
        model: type[Options] = self.backend.options_model
        return model

    def has_option(self, name: str) -> bool:
        return name in self.options_model.model_fields

    def checked_options(self) -> Options:
        return self.options_model.parse(self.unbundled().options, self.label)
