"""How an option looks in Prefect's forms: one plain input, with its help text."""

from typing import Any

from pydantic import BaseModel

from playhead.core.secrets import SHARED_KEY

# The server checks this, so that such a value is refused before it is stored.
NO_SHARED_KEY: dict[str, Any] = {"not": {"type": "string", "pattern": f"(?i){SHARED_KEY.pattern}"}}
_NO_SECRET = {"not": {"type": "string", "pattern": rf"(?i){SHARED_KEY.pattern}|://\S*\?"}}
_PICKED_TIMES = ("start", "end")


def title_of(name: str) -> str:
    return name.replace("_", " ").capitalize()


def inputs_of(model: type[BaseModel]) -> dict[str, dict[str, Any]]:
    """The JSON schema of each field. An empty input stands for None, so there are no tabs."""
    inputs = {}
    for name, schema in model.model_json_schema()["properties"].items():
        choices = schema.get("anyOf", [])
        if {"type": "null"} in choices:
            schema = {key: value for key, value in schema.items() if key != "anyOf"} | choices[0]
        schema |= {"title": title_of(name)} | _NO_SECRET
        schema["description"] = schema["description"].removesuffix(" Repeatable.")
        schema.pop("default", None)
        if "items" in schema:
            schema["items"] |= _NO_SECRET
        if name in _PICKED_TIMES:
            schema["format"] = "date-time"
        inputs[name] = schema
    return inputs
