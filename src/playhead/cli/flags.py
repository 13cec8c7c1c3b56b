"""Turns option models into a command's flags, and settings into the same options."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from keyword import iskeyword
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_origin

import msgspec
from cyclopts import App, Group, Parameter
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from playhead.cli.help import Fields, arranged, choices_of, description, value_name
from playhead.core.options import validated
from playhead.core.text import flag

Model = TypeVar("Model", bound=BaseModel)


class CliInput(msgspec.Struct, frozen=True):
    """What the user stated: by flags, or else by PLAYHEAD_* variables and .env."""

    flags: dict[str, Any]
    settings: dict[str, Any]

    @property
    def values(self) -> dict[str, Any]:
        # A speed belongs to the pace that it was stated with.
        overridden = {"speed"} if self.flags.get("pace", "accelerated") != "accelerated" else set()
        return {k: v for k, v in self.settings.items() if k not in overridden} | self.flags

    def build(self, model: type[Model]) -> Model:
        return validated(model, self.values)


def command(
    groups: Mapping[str, type[BaseModel] | Fields],
) -> Callable[[Callable[[CliInput], int | None]], App]:
    """Make a command of a function, with the flags of these models under these headings."""
    shown = arranged(
        {k: v if isinstance(v, Mapping) else v.model_fields for k, v in groups.items()}
    )
    headings = {heading: Group(heading, sort_key=order) for order, heading in enumerate(shown)}
    fields = {name: field for group in shown.values() for name, field in group.items()}

    def decorate(function: Callable[[CliInput], int | None]) -> App:
        def run(**flags: Any) -> int | None:
            stated = {name.rstrip("_"): value for name, value in flags.items() if value is not None}
            return function(CliInput(stated, _settings(fields)))

        parameters = [
            _parameter(name, field, headings[heading])
            for heading, group in shown.items()
            for name, field in group.items()
        ]
        name, doc = function.__name__.removesuffix("_command"), inspect.getdoc(function)
        return _app(run, parameters, name, doc)

    return decorate


def with_typed_flags(command: App, arguments: Sequence[str]) -> App:
    """Each flag slows the start, so only help and mistakes get those that were not typed."""
    assert command.default_command
    typed = {it.partition("=")[0] for it in arguments if it.startswith("-")}
    known = inspect.signature(command.default_command).parameters.values()
    if len(kept := [it for it in known if flag(it.name.rstrip("_")) in typed]) < len(typed):
        return command
    return _app(command.default_command, kept, command.name[0], command.help)


def _app(
    function: Callable[..., int | None],
    parameters: list[inspect.Parameter],
    name: str,
    doc: str | None,
) -> App:
    def run(**flags: Any) -> int | None:
        return function(**flags)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return App(name=name, default_command=run, help=doc, version_flags=())


def _parameter(name: str, field: FieldInfo, group: Group) -> inspect.Parameter:
    """Values stay text here. The model converts them, so every interface has the same errors."""
    origin = get_origin(field.annotation)
    kind: Any = bool if field.annotation is bool else list[str] if origin is list else str
    choices = choices_of(field)
    shown = Parameter(
        name=flag(name),
        metavar=value_name(name, field),
        help=description(name, field),
        completer=(lambda _: choices) if choices else None,
        group=group,
        negative=(),
        show_default=False,
    )
    annotation = Annotated[kind | None, shown]
    return inspect.Parameter(
        name + "_" * iskeyword(name),
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=annotation,
    )


def _settings(fields: Fields) -> dict[str, Any]:
    """pydantic-settings is slow to import, so only a user who has settings pays for it."""
    variables = {name.upper() for name in os.environ}
    if not Path(".env").is_file() and variables.isdisjoint(f"PLAYHEAD_{n.upper()}" for n in fields):
        return {}
    from playhead.cli.settings import read_settings

    return read_settings(fields)
