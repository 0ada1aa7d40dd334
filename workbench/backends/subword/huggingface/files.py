"""Read a Hugging Face tokenizer from the files that models come with."""

import json
import re
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError, library_errors
from workbench.paths import is_bundle

MAIN_FILES = ("tokenizer.json", "vocab.txt", "vocab.json")
_TEMPLATE_FILES = {
    "default": "chat_template.jinja",
    "tool_use": "additional_chat_templates/tool_use.jinja",
}
SETTINGS_FILES = (
    "tokenizer_config.json",
    "special_tokens_map.json",
    "config.json",
    *_TEMPLATE_FILES.values(),
)
VOCABULARY_FILES = ("vocab.txt", "vocab.json", "merges.txt", "added_tokens.json")
FILES_BESIDE = (*SETTINGS_FILES, "merges.txt", "added_tokens.json")
# In a bundle's settings: special token names that we added for transformers, and ignore ourselves.
IMPLIED_KEY = "implied_by_model_class"
ROLES = ("bos", "eos", "pad", "unk", "cls", "sep", "mask")
_ROBERTA_SPECIALS = ("<s>", "</s>", "<pad>", "<unk>", "<mask>")
# Other classes read the same files by rules of their own, which live in code.
_WORDPIECE_CLASSES = ("Bert", "DistilBert", "Electra", "MobileBert")
_BYTE_LEVEL_CLASSES = ("GPT2", "Roberta", "Bart")


def read_json(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    with library_errors(f"{path} is not valid JSON"):
        return dict(json.loads(path.read_text(encoding="utf-8-sig")))


def read_settings(folder: Path) -> dict[str, Any]:
    """What the files beside a tokenizer say of its special tokens and its chat templates."""
    mapped = read_json(folder / "special_tokens_map.json")
    settings = mapped | read_json(folder / "tokenizer_config.json")
    settings |= {name: token for name, token in mapped.items() if settings[name] is None}
    if is_bundle(folder.parent) and _is_saved_by_version_1(settings):
        del settings["tokenizer_class"], settings["split_special_tokens"]
    for name, token in settings.get(IMPLIED_KEY, {}).items():
        if settings.get(name) == token:
            del settings[name]
    if isinstance(extra := settings.get("extra_special_tokens"), dict):
        settings |= extra
    for name, token in settings.items():
        if name.endswith("_token") and isinstance(token, dict):
            settings[name] = token["content"]
    model = read_json(folder / "config.json")
    settings |= {f"{role}_token_id": model.get(f"{role}_token_id") for role in ROLES}
    return settings | {
        "model_config": model,
        "chat_templates": _templates(folder, settings.get("chat_template")),
    }


def _is_saved_by_version_1(settings: dict[str, Any]) -> bool:
    """Release 0.1.0 always set split_special_tokens, and kept almost no other settings."""
    names = {name for name in settings if not name.endswith("_token")}
    return names - {"model_max_length", "chat_template"} == {
        "tokenizer_class",
        "split_special_tokens",
    }


def _templates(folder: Path, listed: Any) -> dict[str, str]:
    """A template in its own file takes precedence over those in tokenizer_config.json."""
    paths = {name: folder / file for name, file in _TEMPLATE_FILES.items()}
    if templates := {
        name: p.read_text(encoding="utf-8") for name, p in paths.items() if p.is_file()
    }:
        return templates
    if isinstance(listed, list):
        return {t["name"]: t["template"] for t in listed if t["name"] in _TEMPLATE_FILES}
    return {"default": listed} if listed else {}


def read_definition(path: Path, settings: dict[str, Any], lower: bool | None) -> str:
    """The text of a tokenizer.json: the file's own, or one built from a vocabulary file."""
    if path.suffix.lower() == ".txt":
        _require_class(path, settings, _WORDPIECE_CLASSES)
        return _with_added_tokens(_wordpiece(path, settings, lower), path, settings)
    if lower is not None:
        raise WorkbenchError(f'{path} has its own rules of case: "lower" is for a vocab.txt.')
    with library_errors(f"{path} is not valid JSON"):
        text = path.read_bytes().decode("utf-8-sig")
    if re.search(r'"model"\s*:\s*\{', text):  # parsing it here too would take as long as loading
        if (version := re.search(r'"version"\s*:\s*"(.*?)"', text)) and version[1] != "1.0":
            raise WorkbenchError(
                f"{path} is in format {version[1]}, which tokenizers 1.0 writes and "
                "tokenizers 0.x can't read. Use the file as the model's makers published it."
            )
        return text
    if (ids := read_json(path)) and all(isinstance(token_id, int) for token_id in ids.values()):
        _require_class(path, settings, _BYTE_LEVEL_CLASSES)
        return _with_added_tokens(_byte_level_bpe(path, ids, settings), path, settings)
    raise WorkbenchError(f"{path} is neither a tokenizer.json nor a vocab.json.")


def _require_class(path: Path, settings: dict[str, Any], known: tuple[str, ...]) -> None:
    name = settings.get("tokenizer_class")
    if name and name.removesuffix("Fast").removesuffix("Tokenizer") not in known:
        raise WorkbenchError(
            f"{path} belongs to a {name}, whose rules are not in its files. Save a tokenizer.json "
            "with transformers (AutoTokenizer's save_pretrained) and give that."
        )


def _wordpiece(path: Path, settings: dict[str, Any], lower: bool | None) -> Any:
    from tokenizers.implementations import BertWordPieceTokenizer

    lines = path.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
    vocabulary = {line.rstrip(): token_id for token_id, line in enumerate(lines)}
    if missing := {"[UNK]", "[CLS]", "[SEP]"} - set(vocabulary):
        raise WorkbenchError(f"{path} is not a WordPiece vocabulary: it lacks {min(missing)}.")
    if lower is None:
        cased = any(word != word.lower() for word in vocabulary if not word.startswith("["))
        lower = settings.get("do_lower_case", not cased)
    return BertWordPieceTokenizer(
        vocabulary,
        lowercase=lower,
        strip_accents=settings.get("strip_accents"),
        handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
    )


def _byte_level_bpe(path: Path, vocabulary: dict[str, int], settings: dict[str, Any]) -> Any:
    from tokenizers import processors
    from tokenizers.implementations import ByteLevelBPETokenizer

    merges = path.with_name("merges.txt")
    if not merges.is_file():
        raise WorkbenchError(f"{path} needs its merges.txt in the same folder.")
    if "Ġ" not in vocabulary or "a</w>" in vocabulary:
        raise WorkbenchError(f"{path} is not byte-level BPE as GPT-2's. Give its tokenizer.json.")
    lines = merges.read_text(encoding="utf-8-sig").split("\n")
    pairs = [tuple(line.split(" ")) for line in lines if line and not line.startswith("#version")]
    prefix_space = settings.get("add_prefix_space", False)
    tokenizer = ByteLevelBPETokenizer(vocabulary, pairs, add_prefix_space=prefix_space)
    tokenizer.add_special_tokens(["<|endoftext|>"] if "<|endoftext|>" in vocabulary else [])
    if all(token in vocabulary for token in _ROBERTA_SPECIALS):
        tokenizer.add_special_tokens(list(_ROBERTA_SPECIALS))
        tokenizer.post_processor = processors.RobertaProcessing(
            ("</s>", vocabulary["</s>"]), ("<s>", vocabulary["<s>"]), add_prefix_space=prefix_space
        )
    return tokenizer


def _with_added_tokens(tokenizer: Any, path: Path, settings: dict[str, Any]) -> str:
    from tokenizers import AddedToken

    listed = read_json(path.with_name("added_tokens.json"))
    added = {token_id: {"content": content} for content, token_id in listed.items()}
    added |= {int(key): token for key, token in settings.get("added_tokens_decoder", {}).items()}
    for token_id, token in sorted(added.items()):
        tokenizer.add_tokens([AddedToken(**token)])
        if tokenizer.token_to_id(token["content"]) != token_id:
            raise WorkbenchError(
                f"{path.parent} numbers the added token {token['content']} {token_id}, which does "
                "not follow its vocabulary. Give the model's tokenizer.json."
            )
    return str(tokenizer.to_str())
