"""The table of tokenizer families, and which of them a SPEC names."""

import pkgutil
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from workbench.backends.base import Tokenizer
from workbench.confinement import allowed, allowed_folder
from workbench.errors import WorkbenchError, did_you_mean, library_faults
from workbench.stored_defaults import PLUG_IN

PLUGIN_GROUP = "workbench.tokenizers"


@dataclass(frozen=True)
class Family:
    usage: str  # "name", "name:ARGUMENT", or the files that it reads
    stored_name: str  # fingerprints hold it, so it never changes
    where: str
    about: str

    @property
    def backend(self) -> type[Tokenizer]:
        target = f"workbench.backends{self.where}" if self.where[0] == "." else self.where
        with library_faults(f"The tokenizer family {self.usage} can't be imported"):
            backend: type[Tokenizer] = pkgutil.resolve_name(target)
        return backend


NAMED = [
    Family("whitespace", "Whitespace", ".patterns:Whitespace", "runs between whitespace"),
    Family("regex:PATTERN", "Regex", ".patterns:Regex", "each match is a token"),
    Family("bytes", "Bytes", ".units:Bytes", "UTF-8 bytes"),
    Family("chars", "Chars", ".units:Chars", "code points"),
    Family("graphemes", "Graphemes", ".patterns:Graphemes", "characters as a reader sees them"),
    Family("words", "Words", ".patterns:Words", "Unicode word boundaries"),
    Family("script", "Script", ".script:Script", "runs of one Unicode script"),
    Family("tfds", "Tfds", ".tfds:Tfds", "the TensorFlow Datasets tokenizer"),
    Family("keras", "Keras", ".keras:Keras", "the legacy Keras text tokenizer"),
    Family(
        "spacy:LANG_OR_PIPELINE", "Spacy", ".spacy:Spacy", "a spaCy language or installed pipeline"
    ),
    Family(
        "hf:HUB_ID[@REVISION]", "HuggingFace", ".huggingface:HuggingFaceHub", "a model on the Hub"
    ),
    Family("tiktoken:NAME", "Tiktoken", ".tiktoken:Tiktoken", "an OpenAI encoding or model"),
    Family("tf-text:NAME", "TfText", ".tf_text:TfText", "a tensorflow-text tokenizer"),
]
# In a folder, the first of these that is there is read.
FILES = [
    Family("tokenizer.json", "HuggingFace", ".huggingface:HuggingFace", "a Hugging Face tokenizer"),
    Family("vocab.txt", "HuggingFace", ".huggingface:HuggingFace", "a WordPiece vocabulary"),
    Family(
        "vocab.json",
        "HuggingFace",
        ".huggingface:HuggingFace",
        "byte-level BPE, with its merges.txt",
    ),
    Family("*.model", "SentencePiece", ".sentencepiece:SentencePiece", "a SentencePiece model"),
    Family("*.tiktoken", "Tiktoken", ".tiktoken:Tiktoken", "tiktoken ranks"),
    Family("*.subwords", "TfdsSubwords", ".tfds:TfdsSubwords", "a TFDS subword vocabulary"),
]


@cache
def named_families() -> dict[str, Family]:
    """Ours, and those that installed packages add. A plug-in can't take one of our names."""
    families = {family.usage.partition(":")[0]: family for family in NAMED}
    for plugin in entry_points(group=PLUGIN_GROUP):
        family = Family(plugin.name, PLUG_IN + plugin.name, plugin.value, "a plug-in")
        families.setdefault(plugin.name, family)
    return families


def is_path(spec: str) -> bool:
    return spec.partition(":")[0] not in named_families()


def family_of(spec: str) -> tuple[Family, str]:
    """The family, and the argument for its backend. Nothing is loaded or fetched."""
    if is_path(spec):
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
    from workbench.backends.hub import WELL_KNOWN

    _, colon, argument = spec.partition(":")
    if models := [f"hf:{model}" for model in WELL_KNOWN if spec in (model, model.split("/")[1])]:
        return f" Did you mean {models[0]}?"
    return did_you_mean(spec.lower(), [known + colon + argument for known in named_families()])
