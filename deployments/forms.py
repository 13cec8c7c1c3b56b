"""How options look in Prefect's forms: one plain input each, and the rare ones folded away.

A folded group is one parameter that holds an object. A flow takes its options by their own
names as well, and those come first.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

from pydantic import BaseModel

from playhead.core.errors import Setting, as_field
from playhead.core.options import LoadOptions, PaceOptions, ShapeOptions
from playhead.core.secrets import SHARED_KEY

Schema: TypeAlias = dict[str, Any]

# The server checks these, so that such a value is refused before it is stored.
NO_SHARED_KEY: Schema = {"not": {"type": "string", "pattern": f"(?i){SHARED_KEY.pattern}"}}
NO_SECRET: Schema = {"not": {"type": "string", "pattern": rf"(?i){SHARED_KEY.pattern}|://\S*\?"}}

MASK_KEY_BLOCK = "Secret block that holds the mask key. Default: the worker's PLAYHEAD_MASK_KEY."

_GROUPS = {
    "window": ["start", "end"],
    "pacing": [*PaceOptions.model_fields],
    "reading": [*LoadOptions.model_fields],
    "shaping": [*ShapeOptions.model_fields, "mask_key_block"],
    "delivery": ["verify", "checkpoint", "retry_budget"],
}
# A group's help names these of its options. Not every flow has them all.
_MENTIONS = {
    "start": "where to start",
    "end": "where to end",
    "loop": "loops",
    "max_rate": "a rate limit",
    "retime": "live times",
    "stream": "streams",
    "time_field": "the time field",
    "key": "the key",
    "on_bad_record": "bad records",
    "where": "filters",
    "mask": "masks",
    "copies": "copies",
    "late": "late or doubled events",
    "verify": "verifying what arrived",
    "checkpoint": "the checkpoint",
    "retry_budget": "retries",
}


def title_of(name: str) -> str:
    return as_field(Setting(name))


def inputs_of(model: type[BaseModel]) -> dict[str, Schema]:
    """The JSON schema of each field. An empty input stands for the default, so there are no tabs
    for None, and nothing is filled in that would override scenario.yaml.
    """
    inputs = {}
    for name, schema in model.model_json_schema()["properties"].items():
        choices = schema.get("anyOf", [])
        if {"type": "null"} in choices:
            schema = {key: value for key, value in schema.items() if key != "anyOf"} | choices[0]
        text = schema["description"].replace(" Repeatable.", "")
        if (default := schema.pop("default", None)) and "Default:" not in text:
            text += f" Default: {f'{default:g}' if isinstance(default, float) else default}."
        if "items" in schema:
            schema["items"] |= NO_SECRET
        inputs[name] = schema | NO_SECRET | {"title": title_of(name), "description": text}
    return inputs


def form_of(inputs: Mapping[str, Schema], first: Sequence[str]) -> dict[str, Schema]:
    """`first` are shown at the top, and then whatever belongs to no group."""
    rest = {name: schema for name, schema in inputs.items() if name not in first}
    groups = {}
    for group, names in _GROUPS.items():
        if members := {name: rest.pop(name) for name in names if name in rest}:
            placed = {name: it | {"position": at} for at, (name, it) in enumerate(members.items())}
            closed = {"title": "Defaults", "type": "object", "const": {}}
            opened = {"title": "Change", "type": "object", "properties": placed}
            groups[group] = {
                "title": title_of(group),
                "description": _help_for(members),
                "anyOf": [closed, opened | {"additionalProperties": False}],
            }
    return {name: inputs[name] for name in first} | rest | groups


def _help_for(members: Collection[str]) -> str:
    *others, last = [words for name, words in _MENTIONS.items() if name in members] or ["more"]
    return f"{', '.join(others)} and {last}.".removeprefix(" and ").capitalize()


def blank_of(schema: Schema) -> Any:
    """The value of an input that is left empty. Where there are tabs, the first one has it."""
    first = schema.get("anyOf", [{}])[0]
    return first.get("const", first.get("default"))


def unfolded(parameters: Mapping[str, Any]) -> dict[str, Any]:
    flat = {name: value for name, value in parameters.items() if name not in _GROUPS}
    grouped = [it for group in _GROUPS if isinstance(it := parameters.get(group), Mapping)]
    return {name: value for group in grouped for name, value in group.items()} | flat


def option_names(form: Mapping[str, Schema]) -> list[str]:
    """Every parameter that a flow with this form takes."""
    return [*form, *(name for group in _GROUPS if group in form for name in _members(form, group))]


def _members(form: Mapping[str, Schema], group: str) -> list[str]:
    return list(form[group]["anyOf"][1]["properties"])


def folded(parameters: Mapping[str, Any], form: Mapping[str, Schema]) -> dict[str, Any]:
    """Each option where the form shows it. `form` is the properties of a parameter schema."""
    flat, groups = unfolded(parameters), {}
    for group in _GROUPS.keys() & form.keys():
        members = {name: flat.pop(name) for name in _members(form, group) if name in flat}
        # An empty group that was given stands against the deployment's own.
        if members or group in parameters:
            groups[group] = members
    return flat | groups
