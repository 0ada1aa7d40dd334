"""The base class of every options model."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from workbench.errors import Option, UsageError, WorkbenchError, did_you_mean


@dataclass(frozen=True)
class Flag:
    """How an option is offered, where its name and type do not say enough. Use it in `Annotated`.

    With no Flag, `max_length: int` is the flag `--max-length N` and the control "Max length".
    """

    name: str = ""
    metavar: str | tuple[str, str] = ""
    label: str = ""  # of its control in the app
    choices: Collection[str] = ()  # for a str that is checked against a table
    words: Mapping[str, Any] | None = None  # what to type on the command line for each value
    common: bool = False  # --help describes it, and not only --help-all
    hidden: bool = False  # it has no flag of its own
    from_file: bool = False  # a long text, for which the flag takes the path of a file


@dataclass(frozen=True)
class OptionInfo:
    """All that the command line, the app and the reference need to know about one option."""

    name: str  # its key in a config, and its keyword in Python
    attribute: str
    type: Any  # without None
    is_optional: bool
    default: Any
    summary: str  # the first line of its help
    help: str
    offered: Flag

    @property
    def flag(self) -> str:
        return self.offered.name or "--" + self.name.replace("_", "-")

    @property
    def full_help(self) -> str:
        """With the default, unless that is off, empty or described in the help."""
        if self.default in (None, "", (), {}) or self.default is False:
            return self.help
        shown = (
            {True: "on", "\n": "a line break"}.get(self.default) if self.type is not int else None
        )
        return f"{self.help} Default: {shown or self.default}."

    @property
    def label(self) -> str:
        return self.offered.label or self.name.replace("_", " ").capitalize()

    @property
    def choices(self) -> list[str]:
        is_literal = get_origin(self.type) is Literal
        return list(get_args(self.type) if is_literal else self.offered.choices)


class Options(BaseModel):
    """An immutable set of options. Each attribute's docstring is that option's help.

    For a common option, --help shows only the first line of it.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
        defer_build=True,  # so that --help does not wait for the validators
    )

    @classmethod
    def describe(cls) -> dict[str, OptionInfo]:
        """Its options, by name."""
        described = {}
        for attribute, declared in cls.model_fields.items():
            is_union = get_origin(declared.annotation) in (Union, UnionType)
            types = get_args(declared.annotation) if is_union else (declared.annotation,)
            name = declared.alias or attribute
            described[name] = OptionInfo(
                name,
                attribute,
                types[0],
                is_optional=NoneType in types,
                default=declared.default,
                summary=(declared.description or "").partition("\n")[0],
                help=" ".join((declared.description or "").split()),
                offered=next((m for m in declared.metadata if isinstance(m, Flag)), Flag()),
            )
        return described

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str | None = None) -> Self:
        """Validate `values`. `where` names their file; without it, they are a call's arguments."""
        try:
            return cls.model_validate(values)
        except WorkbenchError as error:  # from one of our validators
            if where is None:
                raise UsageError(error.message) from None
            raise WorkbenchError(f"{where}: ", error.message) from None
        except ValidationError as invalid:
            problem = invalid.errors()[0]
        location = problem["loc"]
        key = ".".join(map(str, location))
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] == "extra_forbidden":
            known = cls._names_beside(location)
            choices = f" The options are: {', '.join(known)}." if known else " It takes none."
            nearest = did_you_mean(str(location[-1]), known)
            raise WorkbenchError(
                f'{where or "The config"} has no option "{key}".{nearest}{choices}'
            )
        if where is None and location:
            raise UsageError("Invalid value for ", Option(str(location[0])), f": {reason}.")
        raise WorkbenchError(": ".join(filter(None, [where, key, reason])) + ".")

    @classmethod
    def _names_beside(cls, location: tuple[int | str, ...]) -> list[str]:
        """The options that the table holding `location` may have."""
        schema = root = cls.model_json_schema()
        for step in (*location[:-1], None):
            if "$ref" in schema:
                schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
            if step is not None:
                inner = schema.get("items") or schema.get("additionalProperties")
                schema = inner or schema["properties"][step]
        return list(schema["properties"])

    def non_defaults(self) -> dict[str, Any]:
        """The values that differ from the defaults, as plain data."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude_none=True)

    def all_values(self) -> dict[str, Any]:
        """Every value that is not None, as plain data for a stored file."""
        return self.model_dump(mode="json", exclude_none=True)

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some values changed."""
        return self.parse({**self.model_dump(), **changes})
