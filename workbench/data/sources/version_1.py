"""A folder as release 0.1.0 read it, to check the bundles that it made against their input."""

import re
from collections.abc import Collection

from workbench.data.options import DataOptions
from workbench.data.readers.file import File
from workbench.data.sources.file_splits import Splits
from workbench.data.sources.files import Files

_CLEAR, _VAGUE = "train|test|validation|valid|val|dev", "training|testing|eval|heldout|holdout"
_AS_WORDS = [re.compile(f"(?<![a-z])({words})(?:set|data)?(?![a-z])") for words in (_CLEAR, _VAGUE)]
_WHOLE_NAME = re.compile(rf"split=(.+)|({_CLEAR}|{_VAGUE})(?:[\d_-]|of)*(?:\..*)?")
_SAME = {"training": "train", "testing": "test"}


class FilesOfVersion1(Files):
    def __init__(self, options: DataOptions, names: Collection[str]) -> None:
        """`names` are the files that were read. Today more kinds of file count as data."""
        self._names = names
        super().__init__(options)

    def _checked(self, files: dict[str, File], is_folder: bool) -> dict[str, File]:
        return {name: file for name, file in files.items() if name in self._names} or files

    def _splits(self, names: list[str]) -> Splits:
        return Splits(splits_in_version_1(names, self.options.split))


def splits_in_version_1(names: list[str], chosen: str | None) -> dict[str, str]:
    """Each file's split; empty where all were read as one."""
    told = {name: _splits_in(name) for name in names}
    kinds = set[str]().union(*told.values())
    if all(len(own) == 1 for own in told.values()) and (len(kinds) > 1 or chosen in kinds):
        return {name: min(own) for name, own in told.items()}
    return {}


def _splits_in(name: str) -> set[str]:
    """The innermost whole name counted, and else the innermost word."""
    parts = name.lower().split("/")
    whole = list(filter(None, map(_WHOLE_NAME.fullmatch, parts)))
    named = [part[1] for part in whole if part[1]] or [part[2] for part in whole]
    plain = [part for part in reversed(parts) if not re.fullmatch(r"\w+=.*", part)]
    words = (pattern.findall(part) for part in plain for pattern in _AS_WORDS)
    return {_SAME.get(word, word) for word in named[-1:] or next(filter(None, words), [])}
