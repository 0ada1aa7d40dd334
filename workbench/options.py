"""The base of every options model: strict, immutable, with errors in plain words."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from workbench.errors import WorkbenchError, did_you_mean


class Options(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as invalid:
            problem = invalid.errors()[0]
        option = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            known = cls._names_beside(problem["loc"])
            choices = f" The options are: {', '.join(known)}." if known else " It takes none."
            nearest = did_you_mean(str(problem["loc"][-1]), known)
            raise WorkbenchError(f'{where} has no option "{option}".{nearest}{choices}')
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise WorkbenchError(": ".join(filter(None, [where, option, reason])) + ".")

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

    def chosen(self) -> dict[str, Any]:
        """The values that differ from the defaults, as plain data."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude_none=True)

    def in_full(self) -> dict[str, Any]:
        """Every value that is set, defaults included, as plain data for a stored file."""
        return self.model_dump(mode="json", exclude_none=True)

    def but(self, **changes: Any) -> Self:
        return self.parse({**self.model_dump(), **changes}, "The config")
