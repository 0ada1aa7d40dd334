"""Tokenizers that Python hands over already loaded: ours, or another library's.

Workers, bundles and reviews all load a tokenizer from its config entry. So an object is saved to
files, and the entry names those.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from workbench.backends.base import Tokenizer
from workbench.backends.loading import load_entry
from workbench.config import TokenizerConfig
from workbench.config.families import is_path_spec
from workbench.errors import Option, UsageError, WorkbenchError, library_errors

Encode = Callable[[str], Iterable[Any]]
Saved = tuple[dict[str, Any], Encode | None]  # its entry's values, and the object's own encoding
_PROBES = (
    "The quick owl didn't pay $3.50 (or 12,345.67 €)... at 9:05 p.m. e-mail: a@b.org",
    "Café İzmir STRAßE 한글 中文 मेरी किताब Привет 🦉",
    "two  spaces,\ta tab\nand a line",
)
_SPACY_REGEXES = {
    "prefix_search": "search",
    "suffix_search": "search",
    "infix_finditer": "finditer",
    "token_match": "match",
    "url_match": "match",
}


def entry_for(tokenizer: Any, folder: Path) -> TokenizerConfig:
    """Save the object into `folder`, which does not exist yet, and return its entry."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(tokenizer).__mro__}
    save = next((save for library, save in _SAVERS.items() if library in libraries), None)
    if not (save or isinstance(tokenizer, Tokenizer)):
        raise UsageError(
            f"A {type(tokenizer).__name__} is not a tokenizer. Give a SPEC such as spacy:en, a "
            "dict with a spec and options, or a tokenizer loaded by workbench, "
            f"{', '.join(_SAVERS)}."
        )
    folder.mkdir(parents=True)
    if isinstance(tokenizer, Tokenizer):
        return _of_ours(tokenizer, folder)
    assert save
    with library_errors(f"The {type(tokenizer).__name__} can't be saved"):
        values, encode = save(tokenizer, folder)
    entry = TokenizerConfig.parse({"spec": str(folder), **values}, "The tokenizer")
    if encode:
        _check_same_tokens(entry, encode)
    return entry


def _of_ours(tokenizer: Tokenizer, folder: Path) -> TokenizerConfig:
    entry = tokenizer.entry.replace(name=tokenizer.name)
    if tokenizer.vocabulary or is_path_spec(entry.spec):  # its files may have changed since
        return entry.replace(**tokenizer.save(folder))
    return entry


def _check_same_tokens(entry: TokenizerConfig, encode: Encode) -> None:
    """Files can't hold custom Python code, and some settings of an object are not saved."""
    loaded = load_entry(entry)
    for text in _PROBES:
        encoding = loaded.encode(text)
        ours: list[Any] = encoding.pieces
        if encoding.ids is not None:
            ours = [*loaded.roles.before, *encoding.ids.tolist(), *loaded.roles.after]
        with library_errors(f"{entry.label} failed"):
            theirs = list(encode(text))
        if ours != theirs:
            raise WorkbenchError(
                f"{entry.label} gives other tokens than its saved files do, so it has custom code "
                "or settings that files can't hold. Load it without those, or wrap it in a "
                "plug-in. To add BOS or EOS, use ",
                Option("add"),
                ".",
            )


def _save_transformers(tokenizer: Any, folder: Path) -> Saved:
    tokenizer.save_pretrained(folder)
    return {"name": tokenizer.name_or_path or type(tokenizer).__name__}, tokenizer.encode


def _save_tokenizers(tokenizer: Any, folder: Path) -> Saved:
    tokenizer.save(str(folder / "tokenizer.json"))  # it raises on a part written in Python
    return {"name": type(tokenizer.model).__name__}, None


def _save_tiktoken(encoding: Any, folder: Path) -> Saved:
    from workbench.backends.subword.tiktoken import rank_file

    (folder / "tokenizer.tiktoken").write_bytes(rank_file(encoding))
    rules = {"pattern": encoding._pat_str, "special_tokens": encoding._special_tokens}
    return {"name": encoding.name, **rules}, encoding.encode_ordinary


def _save_sentencepiece(processor: Any, folder: Path) -> Saved:
    (folder / "tokenizer.model").write_bytes(processor.serialized_model_proto())
    return {"name": "SentencePiece"}, processor.encode


def _save_spacy(nlp: Any, folder: Path) -> Saved:
    import spacy
    from spacy.language import Language

    if not isinstance(nlp, Language):  # it is a pipeline's tokenizer alone
        tokenizer, nlp = nlp, spacy.blank(nlp.vocab.lang or "xx")
        nlp.tokenizer = tokenizer
    for attribute, method in _SPACY_REGEXES.items():
        if (bound := getattr(nlp.tokenizer, attribute, None)) and not _is_saved_whole(
            bound, method
        ):
            raise WorkbenchError(
                f"spaCy saves only the pattern of {attribute}, so the saved tokenizer would give "
                f"other tokens. Set it to re.compile(PATTERN).{method}, with any flags inside the "
                "pattern, as in (?i)."
            )
    nlp.to_disk(folder, exclude=[*nlp.component_names, "vocab"])
    return {"name": f"spacy:{nlp.lang}"}, lambda text: [token.text for token in nlp.tokenizer(text)]


def _is_saved_whole(bound: Any, method: str) -> bool:
    regex = getattr(bound, "__self__", None)
    is_plain = isinstance(regex, re.Pattern) and regex.flags == re.compile(regex.pattern).flags
    return is_plain and bound.__name__ == method


_SAVERS: dict[str, Callable[[Any, Path], Saved]] = {
    "transformers": _save_transformers,
    "tokenizers": _save_tokenizers,
    "tiktoken": _save_tiktoken,
    "sentencepiece": _save_sentencepiece,
    "spacy": _save_spacy,
}
