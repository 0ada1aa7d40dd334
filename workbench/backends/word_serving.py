"""A word tokenizer with its options as a few lines of plain Python, for a bundle's README."""

import re
from typing import Any

from workbench.tokens import WHITESPACE


def word_serving_code(tokenizer: Any) -> str | None:
    words, options = tokenizer.words_code(), tokenizer.options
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
