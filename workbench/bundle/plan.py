"""An export's config with every open choice settled, and checked before any work is done."""

from functools import cached_property
from typing import NamedTuple

from workbench.backends import Frame, SubwordTokenizer, Tokenizer, TokenizerConfig, WordTokenizer
from workbench.config import Config, absolute
from workbench.data import Batch, Dataset
from workbench.data.fields import SPLIT
from workbench.errors import UsageError, WorkbenchError
from workbench.formats import ExportOptions, format_named
from workbench.formats.base import INPUT_IDS, RECORD

_MEGATRON_NARROW_LIMIT = 65_500  # Megatron's own threshold for uint16


class QuestionError(WorkbenchError):
    """The export needs an answer that no default can give safely."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


class Columns(NamedTuple):
    """The names of one text field's columns."""

    ids: str
    starts: str
    ends: str
    pieces: str
    text: str


class Markers(NamedTuple):
    before: tuple[int, ...]
    after: tuple[int, ...]


def tokenizer_to_export(config: Config) -> TokenizerConfig:
    """A word tokenizer gets its closing and opening tokens by having them reserved."""
    entry, options = config.tokenizer(config.export.tokenizer).unbundled(), config.export
    markers = [token for token in (options.bos_token, options.eos_token) if token]
    if markers and issubclass(entry.backend, WordTokenizer) and "vocabulary" not in entry.options:
        reserved = [*entry.options.get("reserved_tokens", ()), *markers]
        return entry.but(reserved_tokens=list(dict.fromkeys(reserved)))
    return entry


class Plan:
    def __init__(self, config: Config, tokenizer: Tokenizer | None = None) -> None:
        """`tokenizer`, where given, is `tokenizer_to_export(config)` already loaded."""
        self.config = config = config.with_paths(absolute)
        self.entry = tokenizer_to_export(config)
        self.format = format_named(config.export.format)
        self.options: ExportOptions = config.export.but(**self.format.implied, tokenizer=None)
        self.dataset = Dataset(config.data)
        self.fields = self.dataset.fields
        self.tokenizer = tokenizer or self.entry.load()
        self.notices: list[str] = []
        self.kept = self._kept_fields()
        self._check_options()

    @cached_property
    def frames(self) -> list[Frame]:
        preparations = self.dataset.selection.preparations.values()
        return [Frame(preparation.prefix, preparation.suffix) for preparation in preparations]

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
    def split_field(self) -> str | None:
        if self.options.split_by:
            return self.dataset.field(self.options.split_by, "--split-by")
        return SPLIT if self.dataset.source.splits else None

    @property
    def fits_vocabulary(self) -> bool:
        return isinstance(self.tokenizer, WordTokenizer) and "vocabulary" not in self.entry.options

    def _kept_fields(self) -> dict[str, str]:
        """The other fields to carry, each with the name of its column."""
        fields = self.dataset.kept_fields
        if fields and (holder := self._holds_ids_only):
            if self.config.data.keep:
                raise UsageError(f"{holder} can't carry other fields. Leave out --keep.")
            self.notices.append(
                f"{holder} can't carry other fields: {', '.join(fields)} is left out."
            )
            return {}
        taken = {RECORD, "row", "length", *(name for columns in self.columns for name in columns)}
        return {field: f"field_{field}" if field.lower() in taken else field for field in fields}

    @property
    def _holds_ids_only(self) -> str | None:
        if self.options.overflow == "pack":
            return "Packed rows"
        return None if self.format.holds_more_than_ids else f"The {self.options.format} format"

    def _check_options(self) -> None:
        options = self.options
        if (holder := self._holds_ids_only) and (options.offsets or options.text or options.pieces):
            raise UsageError(f"{holder} can't carry offsets, text or pieces, only ids.")
        if len(self.fields) > 1 and options.overflow in ("split", "pack"):
            raise UsageError(
                f"With {options.overflow}, the columns of several text fields would no longer line "
                "up. Export one field, or truncate or drop."
            )
        if options.compress and options.format != "sqlite":
            raise UsageError("--compress is for the sqlite format.")
        if options.format == "docbin":
            if "spacy" not in self.tokenizer.libraries or len(self.fields) > 1:
                raise UsageError("A DocBin holds one text field, cut by a spacy: tokenizer.")
            if options.max_length or self.config.export.add not in (None, "none", "template"):
                raise UsageError("A DocBin holds whole texts: no max_length and no special tokens.")
        if (
            self._wants("eos")
            and not options.eos_token
            and isinstance(self.tokenizer, WordTokenizer)
        ):
            self._ask_for("eos")
        if (
            self._wants("bos")
            and not options.bos_token
            and isinstance(self.tokenizer, WordTokenizer)
        ):
            self._ask_for("bos")
        if not self.fits_vocabulary:
            self.markers  # noqa: B018 (so that it fails now, not after hours)

    # Special tokens

    def _wants(self, role: str) -> bool:
        options = self.options
        if options.add:
            return role in options.add
        if getattr(options, f"{role}_token"):
            return True
        runs_together = not self.format.separates_rows or options.overflow == "pack"
        has_separator = (
            not isinstance(self.tokenizer, WordTokenizer) and self.tokenizer.specials.after
        )
        return role == "eos" and runs_together and not has_separator

    @cached_property
    def markers(self) -> Markers:
        specials, options = self.tokenizer.specials, self.options
        template = options.add in (None, "template")
        before, after = (specials.before, specials.after) if template else ((), ())
        if self._wants("bos"):
            before = (self._marker("bos", specials.bos, specials.before[:1]),)
        if self._wants("eos"):
            after = (self._marker("eos", specials.eos, specials.after[-1:]),)
        return Markers(before, after)

    def _marker(self, role: str, known: int | None, of_template: tuple[int, ...]) -> int:
        name = getattr(self.options, f"{role}_token")
        if name is None:
            found = known if known is not None else next(iter(of_template), None)
            return self._ask_for(role) if found is None else found
        token_id = self.tokenizer.id_of(name)
        if token_id is None:
            raise QuestionError(
                f'{self.tokenizer.name} has no token "{name}".{self._choices()}', f"{role}_token"
            )
        return token_id

    def _ask_for(self, role: str) -> int:
        why = "" if self.options.add else "Records would run together, and "
        raise QuestionError(
            f"{why}{self.tokenizer.name} names no {role.upper()} token. Name one with "
            f"--{role}-token, or go without with --add none.{self._choices()}",
            f"{role}_token",
        )

    def _choices(self) -> str:
        controls = list(getattr(self.tokenizer, "controls", ()))[:8]
        return f" Its special tokens: {' '.join(controls)}" if controls else ""

    def ask_about_special_strings(self, first: Batch) -> None:
        """Text already rendered for chat means them as tokens; a page about tokenizers does not."""
        tokenizer = self.tokenizer
        if not isinstance(tokenizer, SubwordTokenizer) or "parse_special" in self.entry.options:
            return
        found = [
            [
                token
                for text, frame in zip(texts, self.frames, strict=True)
                for token in tokenizer.spelled(frame.cut(text)[1])
            ]
            for texts in zip(*(column.to_pylist() for column in first.texts.values()), strict=True)
        ]
        spelled = [tokens[0] for tokens in found if tokens]
        if len(spelled) >= max(5, len(found) / 10):
            raise QuestionError(
                f"{len(spelled):,} of the first {len(found):,} records spell a special token such as "
                f"{spelled[0]}. Say what those are with --special-strings tokens or "
                "--special-strings text.",
                "parse_special",
            )

    @property
    def vocabulary_grows(self) -> bool:
        """Whether appending gives new words new ids."""
        tokenizer = self.tokenizer
        return (
            self.fits_vocabulary
            and isinstance(tokenizer, WordTokenizer)
            and not tokenizer.is_capped
        )

    @property
    def id_type(self) -> str:
        has_no_limit = self.vocabulary_grows and self.format.can_append
        fits = not has_no_limit and self.tokenizer.vocab_size < _MEGATRON_NARROW_LIMIT
        return "uint16" if fits and self.format.narrows_ids else "int32"
