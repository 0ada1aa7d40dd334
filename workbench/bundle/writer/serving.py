"""The lines in a bundle's README that give its ids at serving time."""

import re
from typing import Any

from workbench.backends import Affixes
from workbench.backends.subword.huggingface.tokenizer import TEXT_MODEL_FILE
from workbench.bundle.writer.plan import Plan
from workbench.config import Preparation
from workbench.tokens import WHITESPACE


def serving_code(plan: Plan) -> str:
    content = _content_ids(plan.tokenizer, plan.field_affixes[0])
    if plan.chat and "tokenizers" in plan.tokenizer.libraries:
        return """from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(f"{bundle}/tokenizer")

def encode(messages):
    return tokenizer.apply_chat_template(messages, return_dict=False)"""
    if content is None or plan.chat:
        return (
            "import workbench  # its library alone can't do what these options do\n\n"
            "encode = workbench.open_bundle(bundle).encode"
        )
    imports, steps = _preparing(plan.dataset.selection.preparations[plan.fields[0]])
    steps.append("ids = content_ids(text)")
    before, after = map(list, plan.added_ids)
    if before:
        steps.append(f"ids = ids if ids[:1] == {before} else {before} + ids")
    if after:
        closed = f"ids[{len(before)}:][-1:] == {after}"
        steps.append(f"ids = ids if {closed} else ids + {after}")
    body = "".join(f"    {step}\n" for step in steps)
    start = "".join(f"import {module}\n" for module in imports)
    folder = 'folder = f"{bundle}/tokenizer"'
    return f"{folder}\n{start}{content}\n\ndef encode(text):\n{body}    return ids"


def _preparing(preparation: Preparation) -> tuple[list[str], list[str]]:
    steps = []
    if preparation.normal_form:
        steps.append(f'unicodedata.normalize("{preparation.normal_form}", text)')
    steps += [f"regex.sub({old!r}, {new!r}, text)" for old, new in preparation.replacements.items()]
    if preparation.fold_whitespace:
        steps.append(f'regex.sub({f"[{WHITESPACE}]+"!a}, " ", text).strip(" ")')
    if preparation.lower:
        steps.append("text.lower()")
    if preparation.prefix or preparation.suffix:
        steps.append(f"{preparation.prefix!r} + text + {preparation.suffix!r}")
    modules = sorted({m[0] for step in steps if (m := re.match("unicodedata|regex", step))})
    return modules, [f"text = {step}" for step in steps]


def _content_ids(tokenizer: Any, affixes: Affixes) -> str | None:
    """Python that defines `content_ids(text)` from the files in `folder`, without the workbench.

    None where the family's own library can't give our ids.
    """
    if tokenizer.fits_on_data:
        return _word_ids(tokenizer)
    parse_special = getattr(tokenizer.options, "parse_special", False)
    if tokenizer.reads_special_tokens(affixes) and not parse_special:
        return None  # no library reads special tokens in the affixes alone
    match tokenizer.family:
        case "HuggingFace":
            return _huggingface_ids(tokenizer, parse_special)
        case "Tiktoken":
            return _tiktoken_ids(tokenizer, parse_special)
        case "SentencePiece" if not tokenizer.reads_special_tokens(affixes):
            return """from sentencepiece import SentencePieceProcessor

content_ids = SentencePieceProcessor(f"{folder}/tokenizer.model").encode"""
        case "TfdsSubwords":
            return """import tensorflow_datasets as tfds  # this class needs TensorFlow

encoder = tfds.deprecated.text.SubwordTextEncoder.load_from_file(f"{folder}/tokenizer")
content_ids = encoder.encode"""
        case "Bytes":
            return "def content_ids(text):\n    return list(text.encode())"
        case "Chars":
            return "def content_ids(text):\n    return list(map(ord, text))"
    return None


def _huggingface_ids(tokenizer: Any, parse_special: bool) -> str:
    model = ""
    if tokenizer.hides_special_pieces and not parse_special:
        model = f"""
# Its vocabulary has special tokens as pieces too, so use the copy in which those are hidden.
tokenizer.model = Tokenizer.from_file(f"{{folder}}/{TEXT_MODEL_FILE}").model"""
    return f"""from tokenizers import Tokenizer

tokenizer = Tokenizer.from_file(f"{{folder}}/tokenizer.json")
tokenizer.encode_special_tokens = {not parse_special}  # True reads special tokens as text{model}

def content_ids(text):
    return tokenizer.encode(text, add_special_tokens=False).ids"""


def _tiktoken_ids(tokenizer: Any, parse_special: bool) -> str:
    allowed_special = '"all"' if parse_special else "set()"
    return f"""import base64
import tiktoken

lines = map(str.split, open(f"{{folder}}/tokenizer.tiktoken"))
tokenizer = tiktoken.Encoding(
    "bundle",
    pat_str={tokenizer.pattern!r},
    mergeable_ranks={{base64.b64decode(token): int(rank) for token, rank in lines}},
    special_tokens={tokenizer.special_tokens!r},
)

def content_ids(text):
    return tokenizer.encode(text, allowed_special={allowed_special}, disallowed_special=())"""


def _words(tokenizer: Any) -> str | None:
    """Python that defines `words(text)`."""
    match tokenizer.family:
        case "Whitespace":
            return r"""words = re.compile(r"[\S\x1c-\x1f]+").findall"""
        case "Regex":
            matches = f"sorted(regex.finditer({tokenizer.argument!r}, text), key=regex.Match.start)"
            return f"import regex\nwords = lambda text: [match[0] for match in {matches}]"
        case "Graphemes":
            return f"import regex\nwords = regex.compile({tokenizer.pattern.pattern!r}).findall"
        case "Words":
            return f"import regex\nwords = regex.compile({tokenizer.pattern.pattern!r}).split"
        case "Tfds":
            pattern = r"\w+" if tokenizer.options.alphanum_only else r"\w+|\W+"
            return f'words = re.compile(r"{pattern}").findall'
        case "Keras":
            pattern = f"[^ {re.escape(tokenizer.options.filters)}]+"
            return f"words = re.compile({pattern!r}).findall"
        case "Spacy" if tokenizer.has_rules:
            return """import spacy

nlp = spacy.load(f"{folder}/spacy")
words = lambda text: [token.text for token in nlp.tokenizer(text)]"""
    return None


def _word_ids(tokenizer: Any) -> str | None:
    words, options = _words(tokenizer), tokenizer.options
    if words is None or options.drop_punctuation:
        return None
    steps = ["tokens = filter(None, words(text))"]
    if options.strip_whitespace:
        steps.append(f"tokens = filter(None, (t.strip({WHITESPACE!a}) for t in tokens))")
    if options.drop_whitespace:
        steps.append(f"tokens = (t for t in tokens if t.strip({WHITESPACE!a}))")
    if options.lower and not tokenizer.lowers_first:
        steps.append("tokens = map(str.lower, tokens)")

    whole = ["text = text.lower()"] if options.lower and tokenizer.lowers_first else []
    if tokenizer.reserved:
        reserved = "|".join(map(re.escape, tokenizer.reserved_by_priority()))
        pattern = f"({reserved})" + (" ?" if tokenizer.absorbs_space else "")
        whole += [
            f"parts = enumerate(re.split({pattern!r}, text))  # odd parts are reserved tokens",
            "tokens = [t for n, part in parts for t in ([part] if n % 2 else cut(part))]",
        ]
    else:
        whole += steps
    indent = "\n    "
    cut = f"\ndef cut(text):\n    {indent.join(steps)}\n    return tokens\n"
    return f"""import json
import re

{words}
vocabulary = json.load(open(f"{{folder}}/vocabulary.json", encoding="utf-8"))
id_of = {{word: n for n, word in enumerate(vocabulary["words"])}}
{cut if tokenizer.reserved else ""}
def content_ids(text):
    {indent.join(whole)}
    ids = (id_of.get(token, vocabulary["unknown_id"]) for token in tokens)
    return [token_id for token_id in ids if token_id is not None]"""
