"""The flags of all targets, and the one target that they choose."""

from typing import Literal

from pydantic import Field
from pydantic.fields import FieldInfo

from playhead.cli.flags import CliInput
from playhead.core.credentials import SignIn, default_chain
from playhead.core.errors import BadInput
from playhead.core.options import IdentityOptions
from playhead.core.text import listing
from playhead.targets import TARGETS, Target

_OF_TARGETS = {
    name: field for kind in TARGETS.values() for name, field in kind.model_fields.items()
}


def target_flags(description: str, default: str = "") -> dict[str, FieldInfo]:
    choice = FieldInfo.from_annotated_attribute(
        Literal[tuple(TARGETS)],  # type: ignore[arg-type]
        Field(default, description=description),
    )
    return {"target": choice, **_OF_TARGETS, **IdentityOptions.model_fields}


TARGET_FLAGS = target_flags("Where the events go.", "stdout")


def chosen_target(given: CliInput) -> Target:
    """A setting for another target is passed over. A flag for one is a mistake."""
    name = given.values.get("target", "stdout")
    if name not in TARGETS:
        raise BadInput(f"must be one of {listing(TARGETS)}.", option="target")
    for option in given.flags.keys() & _OF_TARGETS.keys() - TARGETS[name].model_fields.keys():
        owners = [other for other, kind in TARGETS.items() if option in kind.model_fields]
        raise BadInput(f"goes with --target {' or '.join(owners)}, not {name}.", option=option)
    return given.build(TARGETS[name])


def chosen_identity(given: CliInput) -> SignIn:
    return default_chain(given.build(IdentityOptions).client_id)
