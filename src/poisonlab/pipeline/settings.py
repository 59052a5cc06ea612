"""The model of the whole config, which is validated before any job starts."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, Field, ValidationError, create_model

from poisonlab.bandits.plugins import load_plugin
from poisonlab.claims.rules import VerdictRules
from poisonlab.config_model import ConfigModel, Count, Natural
from poisonlab.experiments.base import Experiment, get_experiment_kinds
from poisonlab.experiments.study import Name, Study
from poisonlab.hypersphere.settings import HypersphereSettings
from poisonlab.pipeline.location import find_input_file, get_workflow_root
from poisonlab.validation import InputError, format_value, make_unknown_name_error


class Settings(ConfigModel):
    """The config. `build_settings_model` adds a field for each part of config/config.yaml."""

    # Snakemake would parse braces as wildcards, and argparse a leading @ or - as an option.
    results: str = Field(pattern=r"^[^{}@-][^{}]*$", description="The output directory.")
    trials_per_job: Count = Field(description="The most trials in one job. It changes no result.")
    seed: Natural = Field(description="The seed of every bandit experiment.")
    plugins: list[str] = Field(description="Python files that define your own components.")
    verdicts: VerdictRules = VerdictRules.model_validate({})
    hypersphere: HypersphereSettings
    experiments: dict[Name, Study] = Field(
        default={}, description="Your experiments. Each is a target."
    )

    def iter_experiments(self) -> Iterator[tuple[str, Experiment]]:
        """Yield each bandit experiment with its name, as in "paper/online"."""
        for part in list_experiment_parts():
            for name, experiment in getattr(self, part):
                yield f"{part}/{name}", experiment
        for name, study in self.experiments.items():
            yield f"experiments/{name}", study

    def dump_result_settings(self) -> dict[str, Any]:
        """Return the settings that the built-in results depend on, as JSON values."""
        return self.model_dump(mode="json", exclude={"results", "trials_per_job", "experiments"})


@cache
def read_default_config() -> dict[str, Any]:
    """Return the contents of config/config.yaml."""
    return yaml.load((get_workflow_root() / "config/config.yaml").read_bytes(), yaml.CSafeLoader)


def list_experiment_parts() -> list[str]:
    """Return the top-level keys of config/config.yaml that map names to experiments."""
    return [key for key in read_default_config() if key not in Settings.model_fields]


@cache
def build_settings_model() -> type[Settings]:
    """Return `Settings` with a field for each experiment that config/config.yaml declares."""
    kinds = get_experiment_kinds()
    parts: dict[str, Any] = {}
    for part in list_experiment_parts():
        fields: dict[str, Any] = {}
        for name, block in read_default_config()[part].items():
            kind = block.get("kind", "simulate") if isinstance(block, dict) else None
            if kind not in kinds:
                raise InputError(
                    f"config: {part}.{name}: {make_unknown_name_error('kind', kind, kinds)}"
                )
            fields[name] = Annotated[kinds[kind], _make_kind_remover(kind)]
        parts[part] = create_model(part, __base__=ConfigModel, **fields)
    return create_model("Settings", __base__=Settings, **parts)


def _make_kind_remover(kind: str) -> BeforeValidator:
    def remove_kind(block: Any) -> Any:
        if not isinstance(block, Mapping):
            return block
        if block.get("kind", kind) != kind:
            raise ValueError(f"got kind={block['kind']!r}; expected {kind!r}")
        return {key: value for key, value in block.items() if key != "kind"}

    return BeforeValidator(remove_kind)


def load_settings(config: Mapping[str, Any]) -> Settings:
    """Load the config's plug-ins, and validate it.

    Raises:
        InputError: With one message that names the invalid key.
    """
    plugins = config.get("plugins")
    for file in plugins if isinstance(plugins, list) else []:
        try:
            load_plugin(find_input_file(str(file)))
        except InputError as error:
            raise InputError(f"config: plugins: {error}") from None
    try:
        settings = build_settings_model().model_validate(config)
    except ValidationError as error:
        raise InputError(f"config: {_describe_first_error(error)}") from None
    if Path(settings.results, "figures").resolve() == Path("figures").resolve():
        raise InputError(
            f"config: results: {settings.results!r} would overwrite the committed figures; "
            "expected another directory"
        )
    return settings


def _describe_first_error(error: ValidationError) -> str:
    # A misspelt key is also a missing one, and the misspelling is the cause.
    first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    # Pydantic adds "[key]" for a mapping's key, and we add "<tag>" for a member of a union.
    location = tuple(part for part in first["loc"] if not str(part).startswith(("[key]", "<")))
    key = ".".join(map(str, location))
    if first["type"] == "extra_forbidden":
        from poisonlab.pipeline.schema import list_valid_keys

        matches = get_close_matches(str(location[-1]), list_valid_keys(location[:-1]), n=1)
        return f"unknown key {key}" + "".join(f"; did you mean {match!r}?" for match in matches)
    if first["type"] == "missing":
        return f"{key}: is required"
    problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if first["type"] == "model_type":
        problem = "should be a mapping"
    names_value = first["type"] == "value_error"
    return f"{key}: {problem}" + ("" if names_value else f", not {format_value(first['input'])}")
