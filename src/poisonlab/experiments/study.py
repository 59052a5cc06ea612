"""A block under `experiments:`: a parameter sweep and its figures."""

import re
from functools import cached_property
from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from poisonlab.config_model import ConfigModel
from poisonlab.experiments.base import make_key_error
from poisonlab.experiments.parameter_sweep import ParameterSweep
from poisonlab.validation import InputError, make_unknown_name_error

MAX_PANELS = 24
MAX_LINES = 14
NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_-]{0,63}$"


def _validate_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(
            f"got the name {name!r}; expected a letter, then up to 63 letters, digits, _ or -"
        )
    return name


# Names become targets and file names.
Name = Annotated[
    str, AfterValidator(_validate_name), Field(json_schema_extra={"pattern": NAME_PATTERN})
]
Columns = Annotated[
    list[str],
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value,
        json_schema_input_type=str | list[str],
    ),
]
Scale = Literal["linear", "log"]


class FigureSpec(ConfigModel):
    """One figure. Apart from `name`, these are the arguments of `plot_panels`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Name = Field(description="The stem of the PDF and PNG files.")
    x: str = Field(default="t", description="A swept name, or t for curves over time.")
    y: str = Field(default="cost", description="A metric, such as cost, regret or target_share.")
    hue: Columns = Field(default=[], description="The swept names that select a line.")
    panels: Columns = Field(default=[], description="The swept names that select a panel.")
    where: dict[str, Any] = Field(
        default={}, description="The only value to draw of some swept names."
    )
    statistic: Literal["mean", "median"] = Field(
        default="mean", description="Taken over the trials."
    )
    xscale: Scale | None = Field(
        default=None, description="By default, log for t and otherwise linear."
    )
    yscale: Scale = "linear"
    title: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    labels: dict[str, str] = Field(
        default={}, description="The text to show for a name or a value."
    )
    font: str | None = Field(
        default=None, description="An installed font family, for other scripts."
    )


class Study(ParameterSweep):
    """An experiment of your own. Each list is swept, and so is each entry of `grid`."""

    figures: list[FigureSpec] | None = Field(
        default=None,
        description="By default, the cost, the target's share and the regret are drawn.",
    )

    @cached_property
    def metrics(self) -> list[str]:
        """The metrics that at least one series reports."""
        configs = list(self.iter_run_configs())
        optional = {
            "verifications": any(config.verifies for config in configs),
            "alarm_share": any(config.alarms for config in configs),
            "injection_count": any(config.injects for config in configs),
        }
        required = ["cost", "target_share", "regret", "target_pulls"]
        return required + [name for name, is_reported in optional.items() if is_reported]

    @cached_property
    def resolved_figures(self) -> list[FigureSpec]:
        """The figures, in each of which every swept name with several values has a role."""
        figures = self._make_default_figures() if self.figures is None else self.figures
        resolved: dict[str, FigureSpec] = {}
        for index, figure in enumerate(figures):
            location = () if self.figures is None else ("figures", index)
            if figure.name.lower() in resolved:
                raise make_key_error((*location, "name"), f"{figure.name!r} is listed twice")
            resolved[figure.name.lower()] = self._resolve_figure(figure, location)
        return list(resolved.values())

    @model_validator(mode="after")
    def _validate_figures(self) -> Self:
        self.resolved_figures  # noqa: B018
        return self

    def _list_varied_names(self) -> list[str]:
        return [name for name, labels in self.swept_labels.items() if len(labels) > 1]

    def _count_combinations(self, names: list[str]) -> int:
        return prod(len(self.swept_labels[name]) for name in names)

    def _make_default_figures(self) -> list[FigureSpec]:
        labels, names = self.swept_labels, self._list_varied_names()
        numeric_names = [name for name in names if type(labels[name][0]) in (int, float)]
        x = max(numeric_names or ["t"], key=lambda name: len(labels.get(name, ())))
        others = [name for name in names if name != x]
        hue = [name for name in others if len(labels[name]) <= MAX_LINES][:1]
        panels, where = [name for name in others if name not in hue], {}
        while self._count_combinations(panels) > MAX_PANELS:
            name = panels.pop()
            where[name] = labels[name][0]
        is_wide_range = x == "t" or 0 < 50 * min(labels[x]) <= max(labels[x])
        xscale: Scale = "log" if is_wide_range else "linear"
        return [
            FigureSpec(name=y, x=x, y=y, hue=hue, panels=panels, where=where, xscale=xscale)
            for y in ("cost", "target_share", "regret")
        ]

    def _resolve_figure(self, figure: FigureSpec, location: tuple[str | int, ...]) -> FigureSpec:
        def require_known(key: str, kind: str, name: Any, known: Any) -> None:
            if name not in known:
                error = make_unknown_name_error(kind, name, known)
                raise make_key_error((*location, key), str(error))

        labels = self.swept_labels
        require_known("x", "swept name", figure.x, ["t", *labels])
        require_known("y", "metric", figure.y, self.metrics)
        used_names = [figure.x]
        for key in ("hue", "panels", "where"):
            for name in getattr(figure, key):
                require_known(key, "swept name", name, labels)
                if name in used_names:
                    raise make_key_error((*location, key), f"{name!r} is used twice in the figure")
                used_names.append(name)
        where = {name: self.get_label(name, value) for name, value in figure.where.items()}
        for name, label in where.items():
            require_known("where", f"value of {name}", label, labels[name])
        # Trials with different settings are never pooled.
        unused_names = [name for name in self._list_varied_names() if name not in used_names]
        hue = (figure.hue or unused_names[:1]) if self.figures else figure.hue
        panels = figure.panels + [name for name in unused_names if name not in hue]
        for key, names, limit in (("hue", hue, MAX_LINES), ("panels", panels, MAX_PANELS)):
            if (count := self._count_combinations(names)) > limit:
                raise make_key_error(
                    (*location, key),
                    f"{' × '.join(names)} has {count:,} values; expected at most {limit}, "
                    "so select some with `where`",
                )
        if figure.xscale == "log" and figure.x != "t" and isinstance(labels[figure.x][0], str):
            message = f"{figure.x} is not numeric; expected a linear scale"
            raise make_key_error((*location, "xscale"), message)
        figure = figure.model_copy(update={"hue": hue, "panels": panels, "where": where})
        self._validate_glyphs(figure, location)
        return figure

    def _validate_glyphs(self, figure: FigureSpec, location: tuple[str | int, ...]) -> None:
        texts = {
            (*location, key): getattr(figure, key) or "" for key in ("title", "xlabel", "ylabel")
        }
        texts[*location, "labels"] = "".join(figure.labels.values())
        for name, labels in self.swept_labels.items():
            drawn = (text for text in map(str, [name, *labels]) if text not in figure.labels)
            texts[("grid", name) if name in self.grid else (name,)] = "".join(drawn)
        for key, text in ({(*location, "font"): ""} | texts).items():
            if figure.font or not (text.isascii() and text.isprintable()):
                from poisonlab.presentation.fonts import validate_glyphs

                try:
                    validate_glyphs(text, figure.font)
                except InputError as error:
                    raise make_key_error(key, str(error)) from None
