"""The options of each tokenizer family.

Those of WordOptions and AcceleratedOptions have flags. The others are set with `--set`.
"""

from datetime import date
from typing import Annotated

from pydantic import Field, field_validator

from workbench.config.base import Flag, Options

Token = Annotated[str, Field(min_length=1)]


class WordOptions(Options):
    reserved_tokens: Annotated[tuple[Token, ...], Flag("--reserved", "TOKEN")] = ()
    """Strings that are never split and always have an id, such as <start>."""
    lower: Annotated[bool, Flag(hidden=True)] = False
    """Lower-case the tokens."""
    strip_whitespace: bool = False
    """Strip whitespace from both ends of each token, and drop tokens that become empty."""
    drop_whitespace: bool = False
    """Drop tokens that are only whitespace."""
    drop_punctuation: bool = False
    """Drop tokens that are only punctuation."""
    min_count: int = Field(default=1, ge=1)
    """How often a word must occur to get an id."""
    max_size: int | None = Field(default=None, ge=3)
    """Largest vocabulary size, counting padding and unknown."""
    vocabulary: Annotated[str | None, Flag(hidden=True)] = None
    """The path of a bundle's vocabulary.json. It is used as it is, and none is fitted."""


class ScriptOptions(WordOptions):
    keep_whitespace: bool = False
    """Make runs of whitespace tokens too."""


class TfdsOptions(WordOptions):
    alphanum_only: bool = True
    """Keep only runs of letters and digits. When off, the runs between them are tokens too."""


class KerasOptions(WordOptions):
    lower: Annotated[bool, Flag(hidden=True)] = True
    """Lower-case the text."""
    filters: str = '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n'
    """Characters that are treated as spaces."""
    num_words: int | None = Field(default=None, ge=2)
    """Ids stay below this number, so at most num_words - 1 words are kept."""
    oov_token: Annotated[str | None, Flag(label="OOV token")] = None
    """The name of the unknown token. Without one, Keras drops unknown words."""


class SpacyOptions(WordOptions):
    special_cases: dict[str, tuple[str, ...]] = {}
    """Strings with the tokens to split them into, such as gimme = ["gim", "me"]."""

    @field_validator("special_cases")
    @classmethod
    def _check_cases(cls, cases: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        for string, tokens in cases.items():
            if "".join(tokens) != string or not all((string, *tokens)):
                raise ValueError(
                    f'the tokens of "{string}" must join to that string, and none may be empty'
                )
        return cases


class SubwordOptions(Options):
    parse_special: Annotated[
        bool,
        Flag(
            "--special-strings", label="Parse special tokens", words={"text": False, "tokens": True}
        ),
    ] = False
    """Whether the text of a special token in the data is read as that token, or as plain text."""
    chat_template: Annotated[str | None, Flag(metavar="FILE", from_file=True)] = None
    """A Jinja chat template to use in place of the tokenizer's own."""
    chat_date: Annotated[date | None, Flag(hidden=True)] = None
    """The date that the chat template sees as today."""
    parse_arguments: bool = False
    """Parse the arguments of tool calls from JSON text before the chat template gets them."""


class AcceleratedOptions(SubwordOptions):
    accelerate: bool = True
    """Encode large batches with the fast engine. It is checked against the reference library."""


class HuggingFaceOptions(AcceleratedOptions):
    added_tokens: tuple[Token, ...] = ()
    """New tokens that are never split, such as <tool>."""
    pad_token: Token | None = None
    """The padding token. It is added if the vocabulary lacks it."""
    lower: bool | None = None
    """For a vocab.txt: lower-case the text. Default: from its settings, or else from its words."""


class TiktokenOptions(AcceleratedOptions):
    pattern: str | None = None
    """For a rank file: the pre-tokenizer's regex, or the name of an encoding that has the same."""
    special_tokens: dict[str, int] = {}
    """For a rank file: the special tokens with their ids."""
