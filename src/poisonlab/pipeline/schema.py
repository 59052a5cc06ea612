"""The JSON Schema of a config file, generated from the models.

Run `python -m poisonlab.pipeline.schema > config/schema.json` after changing one.
"""

import json
from typing import Any

from poisonlab.experiments.arguments import SimulateArguments
from poisonlab.experiments.base import get_experiment_kinds
from poisonlab.pipeline.settings import build_settings_model

_PLACEHOLDER = {"type": "string", "pattern": r"\{\w+\}"}
# YAML 1.1 parses 1e5 as a string, and YAML 1.2 does so with 100_000.
_NUMERIC_STRING = {"type": "string", "pattern": r"^[-+]?[\d_.]+([eE][-+]?\d+)?$"}

# pydantic keeps its own names for bounds that follow a validator.
_BOUND_KEYWORDS = {
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
}


def build_schema() -> dict[str, Any]:
    """Return the schema. Since a file overrides the defaults, no built-in key is required."""
    schema = build_settings_model().model_json_schema()
    arguments = SimulateArguments.model_json_schema()
    definitions = schema["$defs"]
    _make_optional(schema, definitions)
    _allow_strings(schema, [_NUMERIC_STRING])
    _allow_strings(arguments, [_NUMERIC_STRING, _PLACEHOLDER])
    definitions |= arguments["$defs"]
    for name in {"Study", "ParameterSweep"} & definitions.keys():
        for key, value in arguments["properties"].items():
            annotations = {
                field: value.pop(field) for field in ("description", "default") if field in value
            }
            options = [value, _PLACEHOLDER]
            definitions[name]["properties"][key] = annotations | {
                "anyOf": [*options, {"type": "array", "items": {"anyOf": options}}]
            }
            arguments["properties"][key] = value | annotations
    for kind, cls in get_experiment_kinds().items():
        if cls.__name__ in definitions:
            definitions[cls.__name__]["properties"]["kind"] = {"const": kind}
    definitions["Study"]["required"] = arguments["required"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def format_schema() -> str:
    """Return the text of config/schema.json."""
    return json.dumps(build_schema(), indent=1, ensure_ascii=False) + "\n"


def list_valid_keys(location: tuple[str | int, ...]) -> list[str]:
    """Return the keys that the block at `location` accepts."""
    schema = build_schema()

    def expand_node(node: Any) -> list[dict[str, Any]]:
        if not isinstance(node, dict):
            return []
        if "$ref" in node:
            return [schema["$defs"][node["$ref"].rpartition("/")[2]]]
        children = [*node.get("anyOf", []), node.get("items")]
        return [node, *(leaf for child in children for leaf in expand_node(child))]

    nodes = [schema]
    for key in filter(lambda key: isinstance(key, str), location):
        children = (
            node.get("properties", {}).get(
                key, next(iter(node.get("patternProperties", {}).values()), None)
            )
            for node in nodes
        )
        nodes = [leaf for child in children for leaf in expand_node(child)]
    return list(dict.fromkeys(key for node in nodes for key in node.get("properties", ())))


def _make_optional(node: dict[str, Any], definitions: dict[str, Any]) -> None:
    """Remove `required` from the blocks that Snakemake merges, which excludes those in lists."""
    node.pop("required", None)
    for child in node.get("properties", {}).values():
        if "$ref" in child:
            _make_optional(definitions[child["$ref"].rpartition("/")[2]], definitions)


def _allow_strings(node: Any, alternatives: list[dict[str, str]]) -> None:
    """Let each number in the schema also be a string that matches one of `alternatives`."""
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else []
    for child in children:
        _allow_strings(child, alternatives)
    if isinstance(node, dict) and node.get("type") in ("number", "integer"):
        node |= {new: node.pop(old) for old, new in _BOUND_KEYWORDS.items() if old in node}
        node["type"] = [node["type"], "string"]
        node["pattern"] = "|".join(alternative["pattern"] for alternative in alternatives)


if __name__ == "__main__":
    print(format_schema(), end="")
