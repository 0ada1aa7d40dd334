"""An export's config with every open choice settled, and checked before any work is done."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from workbench.backends import Affixes, Tokenizer, load_entry
from workbench.bundle.formats import format_named
from workbench.bundle.formats.base import INPUT_IDS, LABELS, RECORD, TEXT_START
from workbench.chat import Chat, for_chat
from workbench.config import TokenizerConfig
from workbench.config.export import ExportOptions
from workbench.config.file import Config
from workbench.data import Dataset
from workbench.data.fields import spellings
from workbench.data.splits import Splitter, Splitting
from workbench.errors import Option, UsageError
from workbench.paths import absolute
from workbench.pipeline.special_tokens import (
    SpecialIds,
    SpecialTokenChoice,
    edge_tokens,
    with_reserved_tokens,
)

_MEGATRON_NARROW_LIMIT = 65_500  # Megatron's own threshold for uint16


class Columns(NamedTuple):
    """The names of one text field's columns."""

    ids: str
    starts: str
    ends: str
    pieces: str
    text: str


def tokenizer_to_export(config: Config) -> TokenizerConfig:
    entry = config.tokenizer(config.export.tokenizer)
    return (
        for_chat(entry.unbundled())
        if config.data.chat
        else with_reserved_tokens(entry, config.export)
    )


class Plan:
    def __init__(
        self, config: Config, tokenizer: Tokenizer | None = None, dataset: Dataset | None = None
    ) -> None:
        """`tokenizer`, where given, is `tokenizer_to_export(config)` already loaded."""
        self.config = config = config.with_paths(absolute)
        self.entry = tokenizer_to_export(config)
        self.format = format_named(config.export.format)
        self.options: ExportOptions = config.export.replace(**self.format.implied, tokenizer=None)
        if config.data.chat:
            asked = config.export
            if asked.add not in (None, "none") or asked.eos_token or asked.bos_token:
                raise UsageError("A chat template places all special tokens itself. Add no others.")
            self.options = self.options.replace(add="none")
        self.dataset = dataset or Dataset(config.data)
        self.fields = self.dataset.fields
        self.tokenizer = tokenizer or load_entry(self.entry)
        self.fits_vocabulary = self.tokenizer.needs_vocabulary
        self.notices: list[str] = []
        self.chat = Chat(self.tokenizer, self.options.train_on) if config.data.chat else None
        if self.chat and self.chat.asks_the_date:  # so that the bundle can be made again
            self.entry = self.entry.replace(chat_date=self.chat.today.isoformat())
        self.extra_columns = self._kept_fields()
        self._check_options()

    @cached_property
    def field_affixes(self) -> list[Affixes]:
        return list(map(Affixes.of, self.dataset.selection.preparations.values()))

    @cached_property
    def columns(self) -> list[Columns]:
        others = [
            Columns(*(f"{field}_{part}" for part in Columns._fields)) for field in self.fields[1:]
        ]
        columns = [Columns(INPUT_IDS, "starts", "ends", "pieces", "text"), *others]
        if any(other.ids == INPUT_IDS for other in others):  # a second field called "input"
            columns[self.fields.index("input")] = Columns(
                *(f"field_input_{p}" for p in Columns._fields)
            )
        return columns

    @cached_property
    def splitting(self) -> Splitting:
        return Splitting.from_options(self.config.export).of(self.dataset)

    def splitter(self) -> Splitter:
        """A new one, for a pass over the records."""
        return Splitter(self.splitting, self.dataset)

    @property
    def other_fields(self) -> tuple[str, ...]:
        """The fields to read beside the text."""
        return (*self.extra_columns, *self.splitting.fields, *spellings("label", "labels"))

    @property
    def can_keep(self) -> bool:
        return not self._holds_ids_only

    @property
    def finds_labels(self) -> bool:
        """Whether a label field is exported even if it first appears late in the data."""
        return self.config.data.keep is None and self.can_keep

    @property
    def cuts_text(self) -> bool:
        return self.options.text and self.options.overflow == "split"

    def edge_tokens(self, field: int) -> SpecialIds:
        """The opening and closing tokens that a record keeps when it is cut, if it has them."""
        if self.chat:  # an end of turn after a cut answer would teach the model to stop early
            return SpecialIds((), ())
        return edge_tokens(self.tokenizer, self.field_affixes[field])

    @property
    def tokenizer_bundle(self) -> Path | None:
        """The bundle whose tokenizer this export uses, if it uses a bundle's."""
        named = self.config.tokenizer(self.config.export.tokenizer)
        return None if named.unbundled() is named else Path(named.spec)

    def _kept_fields(self) -> dict[str, str]:
        """The other fields to export, each with the name of its column."""
        fields = self.dataset.kept_fields
        if fields and (holder := self._holds_ids_only):
            if self.config.data.keep:
                raise UsageError(
                    f"{holder} can't hold other fields. Leave out ", Option("keep"), "."
                )
            self.notices.append(
                f"{holder} can't hold other fields: {', '.join(fields)} is left out."
            )
            return {}
        return self._columns_for(fields)

    def add_extra_columns(self, fields: Iterable[str]) -> None:
        self.extra_columns = self._columns_for(list(dict.fromkeys([*self.extra_columns, *fields])))

    def _columns_for(self, fields: list[str]) -> dict[str, str]:
        taken = {RECORD, "row", "length", *(name for columns in self.columns for name in columns)}
        if self.chat:
            taken.add(LABELS)
        if self.cuts_text and self.options.offsets:
            taken.add(TEXT_START)
        columns = {}
        for field in fields:
            columns[field] = field
            while columns[field].lower() in taken:  # SQLite ignores the case of names
                columns[field] = f"field_{columns[field]}"
            taken.add(columns[field].lower())
        return columns

    @property
    def _holds_ids_only(self) -> str | None:
        if self.options.overflow == "pack":
            return "Packed rows"
        return None if self.format.holds_more_than_ids else f"The {self.options.format} format"

    def _check_options(self) -> None:
        options = self.options
        if (holder := self._holds_ids_only) and (options.offsets or options.text or options.pieces):
            raise UsageError(f"{holder} can't hold offsets, text or pieces, only ids.")
        if len(self.fields) > 1 and options.overflow in ("split", "pack"):
            raise UsageError(
                f"With {options.overflow}, the columns of several text fields would no longer line "
                "up. Export one field, or truncate or drop."
            )
        if options.compress and options.format != "sqlite":
            raise UsageError(
                "Use ", Option("compress"), " only with ", Option("format", "sqlite"), "."
            )
        if options.format == "docbin":
            if "spacy" not in self.tokenizer.libraries or len(self.fields) > 1:
                raise UsageError("A DocBin holds one text field, from a spacy: tokenizer.")
            if options.max_length or self.config.export.add not in (None, "none", "template"):
                raise UsageError("A DocBin holds whole texts: no max_length and no special tokens.")
        if self.config.data.chat and options.format in ("bin", "docbin"):
            raise UsageError(
                f"The {options.format} format can't hold labels. Use parquet, sqlite, "
                "tfds or jsonl."
            )
        self.splitter()  # it refuses to mix a share into one of the data's own splits
        if self.fits_vocabulary:
            SpecialTokenChoice(self.tokenizer, options).ask_if_unnamed()
        else:
            self.added_ids  # noqa: B018 (so that it fails now, not after hours)

    @cached_property
    def added_ids(self) -> SpecialIds:
        return SpecialTokenChoice(self.tokenizer, self.options).added_ids()

    @property
    def asks_about_special_tokens(self) -> bool:
        return self.entry.has_option("parse_special") and "parse_special" not in self.entry.options

    @property
    def vocabulary_grows(self) -> bool:
        """Whether appending gives new words new ids."""
        return self.fits_vocabulary and not self.tokenizer.is_capped

    @property
    def id_type(self) -> str:
        has_no_limit = self.format.can_append and not self.tokenizer.is_capped
        fits = not has_no_limit and self.tokenizer.vocab_size < _MEGATRON_NARROW_LIMIT
        return "uint16" if fits and self.format.narrows_ids else "int32"
