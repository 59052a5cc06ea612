"""The base class and field types of every block of the workflow's config."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


class ConfigModel(BaseModel):
    """An immutable block of the config that rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _parse_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"got {value}; expected a number")
    # YAML parses 1e5 as a string, and `--config` parses every nested value as one.
    return float(value) if isinstance(value, str) else value


def _validate_distinct(items: list[Any]) -> list[Any]:
    if not items:
        raise ValueError("got an empty list; expected at least one entry")
    for index, item in enumerate(items):
        if item in items[:index]:
            raise ValueError(f"{item!r} is listed twice")
    return items


Distinct = AfterValidator(_validate_distinct)
Number = Annotated[float, BeforeValidator(_parse_number)]
Positive = Annotated[Number, Field(gt=0)]
Natural = Annotated[int, BeforeValidator(_parse_number), Field(ge=0)]
Count = Annotated[Natural, Field(ge=1)]
