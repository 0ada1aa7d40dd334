"""Bundles and configs of format version 1: the rules that they were made with, and what has
changed."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workbench.backends import WordTokenizer
from workbench.backends.version_1 import defaults_ignored_in_version_1, has_special_pieces
from workbench.bundle.manifest import ExportRun
from workbench.bundle.writer.plan import Plan
from workbench.config.data import DataOptions
from workbench.data import Dataset
from workbench.data.fields import SPLIT
from workbench.data.readers.file import File
from workbench.data.sampling import draws
from workbench.data.sources.file_splits import FileSplits
from workbench.data.sources.files import Files
from workbench.data.splits import Splitter, Splitting
from workbench.errors import Message, WorkbenchError
from workbench.pipeline.special_tokens import SpecialIds, edge_tokens
from workbench.tokens import Ints

SPECIAL_PIECES = "The text of a special token is now encoded as ordinary pieces"
_CLEAR, _VAGUE = "train|test|validation|valid|val|dev", "training|testing|eval|heldout|holdout"
_AS_WORDS = [re.compile(f"(?<![a-z])({words})(?:set|data)?(?![a-z])") for words in (_CLEAR, _VAGUE)]
_WHOLE_NAME = re.compile(rf"split=(.+)|({_CLEAR}|{_VAGUE})(?:[\d_-]|of)*(?:\..*)?")
_SAME = {"training": "train", "testing": "test"}
_PLACE_OF_A_ROW = re.compile(r"Skipped record \d+|.*?, (line|row|item|example) \d+")


class PlanOfVersion1(Plan):
    """A plan with the rules of version 1, for verifying its bundles."""

    cuts_text = False

    @cached_property
    def splitting(self) -> Splitting:
        today = Splitting.from_options(self.config.export).of(self.dataset)
        return replace(today, by=today.by or SPLIT)

    def splitter(self) -> Splitter:
        return _SplitterOfVersion1(self.splitting, self.dataset)

    def edge_tokens(self, field: int) -> SpecialIds:
        every = () if self.chat else tuple(self.tokenizer.special_token_ids)
        return SpecialIds(every, every)


class _SplitterOfVersion1(Splitter):
    def _is_drawn_from(self, split: str) -> bool:
        return split == "train"

    def _draws(self, evidence: Mapping[str, pa.Array], records: Ints) -> NDArray[np.float64]:
        return draws(records, self.splitting.seed)

    def _refuse_mixing(self, splits: object) -> None:
        """Version 1 allowed this."""


def notices_for_an_old_config(plan: Plan) -> list[str]:
    if plan.config.version > 1:
        return []
    rules = [*changed_rules(plan), *_of_reading(plan.dataset)]
    return [Message("This will differ from an export by release 0.1.0. ", rule) for rule in rules]


def _of_reading(dataset: Dataset) -> Iterator[str]:
    files = dataset.source.data_files()
    if new := [file for file in files if file.inner or file.compression in ("xz", "lz4", "brotli")]:
        yield f"Files such as {new[0].name} are now read."
    if any(file.format and file.format.reader == "csv" for file in files):
        cells = [cell for row in dataset.preview if len(row) == 1 for cell in row.values()]
        marks = ";|" if files[0].extension == ".csv" else ",;|"
        has_marks = any(sum(mark in cell for cell in cells) > 0.3 * len(cells) for mark in marks)
        if has_marks and not dataset.options.separator:
            yield "A table of one column now keeps what looks like a separator in its text."


def changed_rules(plan: Plan) -> Iterator[str]:
    """A sentence for each changed rule that affects this config and data."""
    options, tokenizer, data = plan.options, plan.tokenizer, plan.config.data
    if options.splits:
        yield (
            "Records are now set aside by their text and not by their number, so other records "
            f"are in {' and '.join(options.splits)}, and a text may have changed its split."
        )
    yield from _of_splits(plan)
    if has_special_pieces(tokenizer) and (plan.chat or not tokenizer.options.parse_special):
        yield f"{SPECIAL_PIECES}, so records that have such text get other ids."
    if options.overflow in ("truncate", "split") and not plan.chat and _had_false_ends(plan):
        yield (
            "A token such as the unknown one is no longer taken for a record's opening or closing "
            "token, so records that start or end with one are cut differently."
        )
    if options.text and options.overflow == "split":
        yield "Each row of a split record now has its own part of the text, and not all of it."
    if defaults_ignored_in_version_1(tokenizer):
        yield "A plug-in's default options now apply in an export, so words may get other ids."
    if data.limit and len(plan.dataset.source.splits) > 1:
        yield "A limit now counts for each split, so every split has records."


def _of_splits(plan: Plan) -> Iterator[str]:
    data = plan.config.data
    if plan.options.split_by:
        return
    try:
        dataset = Dataset(data) if isinstance(plan, PlanOfVersion1) else plan.dataset
        first, _ = dataset.head(1 << 20, Splitting().fields)
        splitter = Splitter(Splitting(), dataset)
        splitter.of_batch(first)
    except WorkbenchError as refusal:
        yield Message("An export now stops at this: ", refusal.message)
        return
    source = dataset.source
    if isinstance(source, Files) and source.split_of != splits_in_version_1(
        source.names, data.split
    ):
        yield "The names of files and folders now give other splits: the outermost folder counts."
    if not source.splits and splitter.field:
        yield f'The field "{splitter.field}" now names each record\'s split.'


def _had_false_ends(plan: Plan) -> bool:
    tokenizer = plan.tokenizer
    if isinstance(tokenizer, WordTokenizer):
        affixes = "".join(pair.prefix + pair.suffix for pair in plan.field_affixes)
        added = (plan.options.bos_token, plan.options.eos_token)
        return any(token not in affixes and token not in added for token in tokenizer.reserved)
    before, after = edge_tokens(tokenizer, plan.field_affixes[0])
    return not all(plan.added_ids) and bool(tokenizer.special_token_ids - {*before, *after})


def changed_readers(dataset: Dataset) -> Iterator[str]:
    """Changes to the readers that may explain a difference. The old readers are not kept."""
    files = dataset.source.data_files()
    readers = {file.format.reader for file in files if file.format}
    if readers & {"csv", "xlsx"}:
        yield "A table's separator and title rows are no longer guessed where that may lose text."
    if any(file.extension == ".json" for file in files):
        yield "An array inside a JSON object is now taken for the records only if that is clear."
    if dataset.options.encoding != "utf-8":
        yield "A UTF-8 file among others is no longer read in their encoding."


class FilesOfVersion1(Files):
    def __init__(self, options: DataOptions, names: Collection[str]) -> None:
        """`names` are the files that were read. Today more kinds of file count as data."""
        self._names = names
        super().__init__(options)

    def _checked(self, files: dict[str, File], is_folder: bool) -> dict[str, File]:
        return {name: file for name, file in files.items() if name in self._names} or files

    def _splits(self, names: list[str]) -> FileSplits:
        return FileSplits(splits_in_version_1(names, self.options.split))


def splits_in_version_1(names: list[str], chosen: str | None) -> dict[str, str]:
    """Each file's split; empty where all were read as one."""
    told = {name: _splits_in(name) for name in names}
    kinds = set[str]().union(*told.values())
    if all(len(splits) == 1 for splits in told.values()) and (len(kinds) > 1 or chosen in kinds):
        return {name: min(splits) for name, splits in told.items()}
    return {}


def _splits_in(name: str) -> set[str]:
    """The innermost part that was just a split's name counted, or else the innermost such word."""
    parts = name.lower().split("/")
    whole = list(filter(None, map(_WHOLE_NAME.fullmatch, parts)))
    named = [part[1] for part in whole if part[1]] or [part[2] for part in whole]
    plain = [part for part in reversed(parts) if not re.fullmatch(r"\w+=.*", part)]
    words = (pattern.findall(part) for part in plain for pattern in _AS_WORDS)
    return {_SAME.get(word, word) for word in named[-1:] or next(filter(None, words), [])}


def without_quoted_data(run: ExportRun) -> ExportRun:
    """Remove the quotes of skipped rows that version 1 stored, and keep their places."""
    if run.version > 1:
        return run
    places = (_PLACE_OF_A_ROW.match(sentence) for sentence in run.skipped_rows)
    notices = [text for text in run.notices if not text.startswith(("Skipped ", "Read past "))]
    return run.replace(skipped_rows=[place[0] for place in places if place], notices=notices)
