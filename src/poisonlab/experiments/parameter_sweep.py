"""The default kind of experiment: the arguments of `simulate`, in which each list is swept."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import product
from math import inf, isfinite, prod
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import ConfigDict, Field, create_model

from poisonlab.config_model import Count
from poisonlab.experiments.arguments import SimulateArguments
from poisonlab.experiments.base import make_key_error
from poisonlab.experiments.series import Series, SeriesExperiment
from poisonlab.validation import InputError, make_unknown_name_error

if TYPE_CHECKING:
    import pandas as pd

MAX_SERIES = 10_000
MAX_ROWS = 10**8
PLACEHOLDER = re.compile(r"\{(\w+)\}")
# A flat list is one value of these arguments.
LIST_ARGUMENTS = ("bounds", "checkpoints")
RESERVED_COLUMNS = (
    *("trial", "trials", "t", "cost", "regret", "target_pulls", "target_share", "played"),
    *("capped", "capped_trials", "verifications", "alarm", "alarm_share", "first_corruption"),
    *("injection_count", "caveat", "series", "value", "low", "high"),
)

# Their types are validated by `SimulateArguments`, once each list and placeholder is expanded.
_ARGUMENT_FIELDS: dict[str, Any] = dict.fromkeys(SimulateArguments.model_fields, (Any, None))


class ParameterSweep(create_model("Arguments", __base__=SeriesExperiment, **_ARGUMENT_FIELDS)):  # type: ignore[misc]
    """The arguments of `simulate`. Each list is swept, and so is each entry of `grid`."""

    kind: ClassVar = "simulate"
    model_config = ConfigDict(ser_json_inf_nan="constants")

    trials: Count = Field(default=100, description="The number of independent trials.")
    grid: dict[str, list[Any]] = Field(
        default={},
        description='The values of each placeholder, as in attack: "ace:margin={margin}".',
    )

    def dump_run_settings(self) -> dict[str, Any]:
        given_keys = self.model_fields_set & set(ParameterSweep.model_fields)
        return self.model_dump(mode="json", include=given_keys)

    @cached_property
    def templates(self) -> dict[str, Any]:
        """The arguments that the block gives, before expansion."""
        return {key: getattr(self, key) for key in _ARGUMENT_FIELDS if key in self.model_fields_set}

    @cached_property
    def swept_arguments(self) -> dict[str, list[Any]]:
        return {key: value for key, value in self.templates.items() if _is_swept(key, value)}

    @cached_property
    def swept_labels(self) -> dict[str, list[Any]]:
        """The values of each swept name, as its column holds them."""
        self._validate_grid()
        labels = {}
        for name, values in (self.swept_arguments | self.grid).items():
            key = ("grid", name) if name in self.grid else (name,)
            if not 1 <= len(values) <= MAX_SERIES:
                raise make_key_error(
                    key, f"got {len(values):,} values; expected 1 to {MAX_SERIES:,}"
                )
            column = labels[name] = _make_labels(name, values)
            if len(set(column)) < len(column):
                raise make_key_error(key, f"{max(column, key=column.count)!r} is listed twice")
        return labels

    def get_label(self, name: str, value: Any) -> Any:
        """Return the label of a swept name's value, as the config gives it, or else `value`."""
        values = (self.swept_arguments | self.grid)[name]
        return self.swept_labels[name][values.index(value)] if value in values else value

    def iter_series(self) -> Iterator[Series]:
        sizes = {name: len(labels) for name, labels in self.swept_labels.items()}
        if (series_count := prod(sizes.values())) > MAX_SERIES:
            factors = " × ".join(f"{size:,} {name}" for name, size in sizes.items())
            raise InputError(
                f"the grid has {series_count:,} combinations ({factors}); "
                f"expected at most {MAX_SERIES:,}"
            )
        row_count = 0
        for combination in product(*map(range, sizes.values())):
            indices = dict(zip(sizes, combination, strict=True))
            labels = {name: self.swept_labels[name][index] for name, index in indices.items()}
            arguments = self._make_arguments(indices)
            try:
                arguments.run_config  # noqa: B018
            except InputError as error:
                point = ", ".join(f"{name}={label}" for name, label in labels.items())
                raise InputError(f"{error} (at {point})" if point else str(error)) from None
            row_count += self.trials * arguments.count_checkpoints()
            if row_count > MAX_ROWS:
                raise make_key_error(
                    ("trials",),
                    f"{self.trials:,} trials of {series_count:,} combinations give over "
                    f"{MAX_ROWS:,} rows; expected fewer trials or checkpoints",
                )
            yield Series(labels, arguments)

    def run_trials(self, *arguments: Any) -> pd.DataFrame:
        table = super().run_trials(*arguments)
        return table if table.caveat.any() else table.drop(columns="caveat")

    def _make_arguments(self, indices: Mapping[str, int]) -> SimulateArguments:
        chosen = {key: values[indices[key]] for key, values in self.swept_arguments.items()}
        substitutions = {name: values[indices[name]] for name, values in self.grid.items()}
        return SimulateArguments.model_validate(_substitute(self.templates | chosen, substitutions))

    def _validate_grid(self) -> None:
        used_names = set()
        for key, template in self.templates.items():
            text = json.dumps(template, default=str)
            for name in self.grid:
                if json.dumps({name: None}) in text:
                    raise make_key_error((key,), f'got {{{name}}} unquoted; expected "{{{name}}}"')
            for name in PLACEHOLDER.findall(text):
                if name not in self.grid:
                    error = make_unknown_name_error("grid entry", name, self.grid)
                    raise make_key_error((key,), str(error))
                used_names.add(name)
        for name in self.grid:
            if name in RESERVED_COLUMNS or name in self.swept_arguments:
                raise make_key_error(("grid", name), "is already a column; expected another name")
            if name not in used_names:
                hint = f", or {name}: [...] outside grid" if name in _ARGUMENT_FIELDS else ""
                message = f'is not used; expected "{{{name}}}" in an argument{hint}'
                raise make_key_error(("grid", name), message)


def _is_swept(key: str, value: Any) -> bool:
    if isinstance(value, list) and key in LIST_ARGUMENTS:
        return any(isinstance(item, list) for item in value)
    return isinstance(value, list)


def _substitute(template: Any, values: Mapping[str, Any]) -> Any:
    """Return `template` with each placeholder replaced. A lone one keeps its value's type."""
    match template:
        case dict():
            return {key: _substitute(item, values) for key, item in template.items()}
        case list():
            return [_substitute(item, values) for item in template]
        case str() if found := PLACEHOLDER.fullmatch(template):
            return values[found[1]]
        case str():
            return PLACEHOLDER.sub(lambda found: str(values[found[1]]), template)
    return template


def _make_labels(name: str, values: list[Any]) -> list[Any]:
    """Return a label for each value. All have one type: bool, int, float or str."""
    if all(isinstance(value, bool) for value in values):
        return values
    numbers = [
        inf if (name, value) == ("budget", None) else _parse_number(value) for value in values
    ]
    if None not in numbers:
        return numbers if all(type(x) is int for x in numbers) else list(map(float, numbers))  # type: ignore[arg-type]
    texts = list(map(_format_label, values))
    # A parameter that is a placeholder has its own column: "ace:margin={margin}" becomes "ace".
    short_texts = [re.sub(r"\w+=\{\w+\},? *", "", text).rstrip(":, ") for text in texts]
    return short_texts if len(set(short_texts)) == len(texts) else texts


def _parse_number(value: Any) -> float | None:
    if not isinstance(value, str):
        return value if type(value) in (int, float) and not abs(value) >= 2**63 else None
    try:
        number = float(value)  # YAML parses 1e5 as a string.
    except ValueError:
        return None
    if not isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _format_label(value: Any) -> str:
    match value:
        case {"name": name}:
            return str(name)
        case dict():
            return ", ".join(f"{key}={_format_label(item)}" for key, item in value.items())
        case [str(), *_] if all(isinstance(item, str) and item[:1].isalpha() for item in value):
            return " + ".join(value)
        case list():
            return f"[{', '.join(map(_format_label, value))}]"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
