"""The words that name splits."""

import re

TRAIN = "train"
# It names files and tables. `datasets` and SQLite each keep some names for themselves.
SPLIT_NAME = re.compile(r"(?!all$|sqlite_)[a-z][a-z0-9_]{0,39}")
CLEAR_WORDS = ("train", "test", "validation", "valid", "val", "dev")
VAGUE_WORDS = ("training", "testing", "eval", "heldout", "holdout")  # count where no clear one is
SAME_SPLIT = {"training": "train", "testing": "test"}
_AS_WORDS = [
    re.compile(f"(?<![a-z])({'|'.join(words)})(?:set|data)?(?![a-z])")
    for words in (CLEAR_WORDS, VAGUE_WORDS)
]
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def split_words(name: str) -> set[str]:
    """The splits that words in a name tell: wiki_train and wikiTrain both tell train."""
    apart = _CAMEL_CASE.sub("_", name).lower()
    for pattern in _AS_WORDS:
        if found := pattern.findall(apart) or pattern.findall(name.lower()):
            return {SAME_SPLIT.get(word, word) for word in found}
    return set()


def split_named_by(value: str) -> str | None:
    """The split that a field's value such as "Test" or "train_sft" names, if it names one."""
    name = value.strip().lower().replace("-", "_")
    if not (SPLIT_NAME.fullmatch(name) and split_words(name)):
        return None
    return SAME_SPLIT.get(name, name)


def is_train(split: str) -> bool:
    """Also for train_sft, and not for train_dev."""
    return split == TRAIN or split_words(split) == {TRAIN}
