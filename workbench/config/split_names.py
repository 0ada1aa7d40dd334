"""The words that name splits."""

import re

TRAIN = "train"
# A split's name becomes a file or table name. `datasets` and SQLite each reserve some.
SPLIT_NAME = re.compile(r"(?!all$|sqlite_)[a-z][a-z0-9_]{0,39}")
CLEAR_WORDS = ("train", "test", "validation", "valid", "val", "dev")
# These count only in a name that has no clear word.
VAGUE_WORDS = ("training", "testing", "evaluation", "eval", "heldout", "holdout")
SAME_SPLIT = {"training": "train", "testing": "test"}
_CLEAR, _VAGUE = (
    re.compile(f"(?<![a-z])(?:news)?({'|'.join(words)})(?:set|data)?(?![a-z])")  # WMT's newstest
    for words in (CLEAR_WORDS, VAGUE_WORDS)
)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def plain_name(name: str) -> str:
    """In lower case, and with held-out as one word."""
    return re.sub(r"(h[eo]ld)[-_ ]out", r"\1out", name.lower())


def split_words(name: str) -> set[str]:
    """The splits that a name mentions. wiki_train and wikiTrain mention train; HumanEval has
    none."""
    plain, apart = plain_name(name), _CAMEL_CASE.sub("_", name).lower()
    found = _CLEAR.findall(apart) or _CLEAR.findall(plain) or _VAGUE.findall(plain)
    return {SAME_SPLIT.get(word, word) for word in found}


def split_named_by(value: str) -> str | None:
    """The split that a field's value such as "Test" or "train_sft" names, if it names one."""
    name = value.strip().lower().replace("-", "_")
    if not (SPLIT_NAME.fullmatch(name) and split_words(name)):
        return None
    return SAME_SPLIT.get(name, name)


def is_train(split: str) -> bool:
    """Also for train_sft, and not for train_dev."""
    return split == TRAIN or split_words(split) == {TRAIN}
