"""The `playhead replay` command for a replay, with no secret in it."""

import shlex
from collections.abc import Iterator

from pydantic import BaseModel, SecretStr

from playhead.core.options import IdentityOptions, ReplayOptions
from playhead.core.text import flag
from playhead.targets import Target


def command_line(
    options: ReplayOptions, target_name: str, target: Target, identity: IdentityOptions
) -> str:
    chosen = [flag("target"), target_name, *_arguments(target), *_arguments(identity)]
    return shlex.join(["playhead", "replay", *_arguments(options), *chosen])


def secret_variables(target: Target, *, is_masked: bool) -> list[str]:
    """The variables that have to give what the command leaves out."""
    names = [name for name, value in target if value and _is_secret(target, name)]
    return [f"PLAYHEAD_{name.upper()}" for name in names + ["mask_key"] * is_masked]


def _is_secret(group: BaseModel, name: str) -> bool:
    value = getattr(group, name)
    values = value if isinstance(value, list) else [value]
    is_hidden = not type(group).model_fields[name].repr
    return is_hidden or any(isinstance(it, SecretStr) for it in values)


def _arguments(group: BaseModel) -> Iterator[str]:
    public = {name for name in group.model_fields_set if not _is_secret(group, name)}
    stated = group.model_dump(mode="json", include=public, exclude_defaults=True)
    # An endless loop is refused unless its pace is stated, even as the default.
    stated |= group.model_dump(include={"pace"})
    for name in sorted(stated, key=lambda name: name != "scenario"):
        for value in stated[name] if isinstance(stated[name], list) else [stated[name]]:
            text = f"{value:.12g}" if isinstance(value, float) else str(value)
            if value is True:
                yield flag(name)
            else:
                yield from [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]
