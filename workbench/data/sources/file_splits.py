"""The split of each file of a folder, from the names of the files and the folders above them."""

import posixpath
import re
from collections import defaultdict
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from workbench.config.data import DataOptions
from workbench.config.split_names import (
    CLEAR_WORDS,
    SAME_SPLIT,
    SPLIT_NAME,
    TRAIN,
    VAGUE_WORDS,
    is_train,
    plain_name,
    split_words,
)
from workbench.data.readers.archive import is_archive
from workbench.data.sources.folders import PARTITION
from workbench.errors import Option, WorkbenchError

_WORDS = (*CLEAR_WORDS, *VAGUE_WORDS)
_WHOLE_NAME = re.compile(rf"({'|'.join(_WORDS)})(?:[\d_-]|of)*(?:\..*)?")
_HUB_SHARD = re.compile(r"(?:.*/)?(\w+)-\d{5}-of-\d{5}[^/]*")
_SAVED_SHARD = re.compile(r"(?:.*/)?(\w+)/data-\d{5}-of-\d{5}\.arrow")  # by save_to_disk


class FileSplits(NamedTuple):
    of_file: dict[str, str]  # empty if all files are read as one split
    lone: str | None = None  # in that case, the split that all their names mention
    notices: tuple[str, ...] = ()


class _NameEvidence(NamedTuple):
    """The splits that one file or folder name mentions."""

    splits: frozenset[str] = frozenset()
    is_whole_name: bool = False  # as in test/ or test-1.jsonl, and not in blood_test.txt
    folder: str = ""


def splits_of(names: list[str], options: DataOptions) -> FileSplits:
    splits = _by_names(names, options)
    source = _of_name(PurePosixPath(options.source).name)
    if splits.of_file or splits.lone or not source.is_whole_name:
        return splits
    # The source is itself a folder such as new/test.
    lone = min(source.splits)
    return FileSplits(dict.fromkeys(names, lone)) if options.split == lone else FileSplits({}, lone)


def _by_names(names: list[str], options: DataOptions) -> FileSplits:
    # Ignore the folders that hold every file, as eval does in eval/train.jsonl and eval/test.jsonl.
    shared = len(PurePosixPath(posixpath.commonpath(list(map(posixpath.dirname, names)))).parts)
    told = _by_hub_names(names, shared, options) or _by_paths(names, shared)
    if shared and not _tells_apart(told):
        told = _by_paths(names, 0)
    kinds = set[str]().union(*(evidence.splits for evidence in told.values()))
    unclear = [name for name, evidence in told.items() if len(evidence.splits) != 1]
    if not unclear and not options.split:
        _refuse_held_out_in_train(told, options)
    if not unclear and (len(kinds) > 1 or options.split in kinds):
        of_file = {name: min(evidence.splits) for name, evidence in told.items()}
        return FileSplits(of_file, notices=_subsets(names))
    if options.split == "all" or all(evidence.splits == kinds for evidence in told.values()):
        return FileSplits({}, None if unclear else min(kinds))

    telling = [name for name, evidence in told.items() if evidence.splits]
    are_few_words = 10 * len(telling) <= len(names) and not any(
        told[name].is_whole_name or (told[name].folder and kinds != {TRAIN}) for name in telling
    )
    # Among documents, blood_test.txt is a title. Among shards, it may be the held-out data.
    if are_few_words and (kinds == {TRAIN} or (options.unit == "file" and TRAIN not in kinds)):
        return FileSplits(
            {}, notices=(f"All files are read as one split, including {telling[0]}.",)
        )
    remedy = "Unpack the archive, and rename" if is_archive(options.source) else "Rename"
    raise WorkbenchError(
        f"{options.source} has files for {', '.join(sorted(kinds))}, such as {telling[0]}, but "
        f"the name {unclear[0]} mentions "
        f"{' and '.join(sorted(told[unclear[0]].splits)) or 'no split'}. {remedy} it or leave it "
        "out with a glob. Or read all the files as one split with ",
        Option("split", "all"),
        ".",
    )


def _tells_apart(told: dict[str, _NameEvidence]) -> bool:
    kinds = {evidence.splits for evidence in told.values()}
    return len(kinds) > 1 and all(len(splits) == 1 for splits in kinds)


def _by_hub_names(names: list[str], shared: int, options: DataOptions) -> dict[str, _NameEvidence]:
    """The splits by `datasets`' naming of shards, if every file is named that way."""
    shards = {name: _SAVED_SHARD.fullmatch(name) or _HUB_SHARD.fullmatch(name) for name in names}
    splits = {name: shard[1].lower() for name, shard in shards.items() if shard}
    kinds = set(splits.values())
    if len(splits) < len(names) or not all(map(SPLIT_NAME.fullmatch, kinds)):
        return {}
    if len(kinds) == 1 and options.split not in kinds:
        return {}
    if not any(map(split_words, kinds)):  # such as wiki and books, which may be parts of one corpus
        is_in_data = all(name.rpartition("/")[0] == "data" for name in names)
        if not is_in_data or options.split == "all":
            return {}
    above = {
        name: _of_folders(name[: shard.start(1)].rstrip("/"), shared)
        for name, shard in shards.items()
        if shard
    }
    if _tells_apart(above) or any(evidence.is_whole_name for evidence in above.values()):
        return {}  # a split's folder counts first
    return {
        name: _NameEvidence(frozenset([SAME_SPLIT.get(s, s)]), True) for name, s in splits.items()
    }


def _by_paths(names: list[str], shared: int) -> dict[str, _NameEvidence]:
    """The outermost folder that mentions a split takes precedence over the file's own name."""
    folders = {name: _of_folders(name.rpartition("/")[0], shared) for name in names}
    files = {name: _of_name(name.rpartition("/")[2]) for name in names}
    for name, split in _pairs_among(names).items():
        if not (files[name].splits or folders[name].splits):
            files[name] = _NameEvidence(frozenset([split]), True)

    if _tells_apart(folders):
        return folders

    # If blood_test/ holds both a train and a test, it is a subset and not a split.
    inner = {
        name: _of_folders(name.rpartition("/")[0], evidence.folder.count("/") + 1)
        for name, evidence in folders.items()
        if evidence.folder and not evidence.is_whole_name
    }
    inside: dict[str, set[str]] = defaultdict(set)
    for name, evidence in inner.items():
        named = evidence if evidence.is_whole_name else files[name]
        inside[folders[name].folder] |= named.splits if named.is_whole_name else set()
    for name, evidence in inner.items():
        if len(inside[folders[name].folder]) > 1:
            folders[name] = evidence
        elif evidence.is_whole_name:
            files[name] = evidence
    if _tells_apart(folders):
        return folders

    def together(folder: _NameEvidence, file: _NameEvidence) -> _NameEvidence:
        if folder.is_whole_name or not file.splits:
            return folder
        return file._replace(splits=folder.splits | file.splits)  # two that differ are unclear

    return {name: together(folders[name], files[name]) for name in names}


@lru_cache(maxsize=1024)
def _of_folders(path: str, shared: int) -> _NameEvidence:
    """The split of a `split=NAME` folder, or else of the outermost one below the first `shared`."""
    parts, found = path.split("/"), []
    for depth in range(shared, len(parts)):
        partition = PARTITION.fullmatch(parts[depth].lower())
        if partition and partition[1] == "split":
            return _NameEvidence(frozenset([SAME_SPLIT.get(partition[2], partition[2])]), True)
        if not partition and (evidence := _of_name(parts[depth])).splits:
            found.append(evidence._replace(folder="/".join(parts[: depth + 1])))
    return found[0] if found else _NameEvidence()


def _of_name(name: str) -> _NameEvidence:
    if whole := _WHOLE_NAME.fullmatch(plain_name(name)):
        return _NameEvidence(frozenset([SAME_SPLIT.get(whole[1], whole[1])]), True)
    return _NameEvidence(frozenset(split_words(name)))


def _pairs_among(names: list[str]) -> dict[str, str]:
    """Find pairs such as wikitrain.txt and wikitest.txt. A lone contest.txt mentions no split."""
    by_lower, pairs = {name.lower(): name for name in names}, dict[str, str]()
    for lower, name in by_lower.items():
        if TRAIN in lower:
            for word in _WORDS[1:]:
                other = by_lower.get(lower.replace(TRAIN, word))
                if other and word != "training":
                    pairs |= {name: TRAIN, other: SAME_SPLIT.get(word, word)}
    return pairs


def _refuse_held_out_in_train(told: dict[str, _NameEvidence], options: DataOptions) -> None:
    """train/dev.jsonl may be held out, unless test/ has a dev.jsonl too."""
    in_train, elsewhere = dict[str, list[str]](), set[str]()
    for name, evidence in told.items():
        parts = name.removeprefix(f"{evidence.folder}/").split("/")
        if evidence.folder and is_train(min(evidence.splits)):
            in_train[name] = parts
        elif evidence.folder:
            elsewhere.update(parts)
    says = {part: _of_name(part) for parts in in_train.values() for part in parts}
    names_train = any(evidence.splits == {TRAIN} for evidence in says.values())
    for name, parts in sorted(in_train.items()):
        is_plainly_train = told[name].is_whole_name
        for part in parts:
            if not (held_out := says[part].splits - {TRAIN}):
                continue
            # train/blood_test.txt is a title, but not beside a wiki_train.txt.
            is_title = options.unit == "file" or (is_plainly_train and not names_train)
            if (is_title and not says[part].is_whole_name) or (
                is_plainly_train and part in elsewhere
            ):
                continue
            splits = ",".join(dict.fromkeys(min(one.splits) for one in told.values()))
            raise WorkbenchError(
                f"{options.source} has {name}, whose folder says train and whose name says "
                f"{min(held_out)}. Move it, or go by the folders with ",
                Option("split", splits),
                ".",
            )


def _subsets(names: list[str]) -> tuple[str, ...]:
    tops = sorted({name.partition("/")[0] for name in names if "/" in name})
    tops = [top for top in tops if not (split_words(top) or PARTITION.fullmatch(top))]
    joined = (
        f"The folders {', '.join(tops[:8])} are joined in each split. Name one to read it alone."
    )
    return (joined,) if len(tops) > 1 else ()
