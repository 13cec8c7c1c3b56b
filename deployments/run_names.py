"""A run is named for what it does, unless a person has named it."""

import re
from pathlib import PurePosixPath
from typing import Any, cast

from coolname.data import config
from prefect.client.schemas.objects import FlowRun

from playhead.core.text import shortened
from playhead.deployments.api import retry_api
from playhead.read.files import split_name

# Prefect does not say who named a run. Its server makes up names like `brave-otter`, and its
# form comes with one like `Rustic-Zebu`.
_FORMS_NAME = re.compile(
    "(Awesome|Rustic|Small|Gorgeous|Fantastic|Sleek|Intelligent|Unbranded|Refined|Licensed|Generic"
    r"|Practical|Ergonomic|Handcrafted|Tasty|Handmade|Incredible)-[A-Z][\w '-]{1,5}"
)
_ANIMALS = {
    word
    for kind in ("animal", "animal_breed", "animal_legendary")
    for word in cast(dict[str, Any], config)[kind]["words"]
}


def is_made_up(name: str) -> bool:
    adjective, _, animal = name.partition("-")
    return (adjective.islower() and animal in _ANIMALS) or bool(_FORMS_NAME.fullmatch(name))


def rename(run: FlowRun, name: str) -> None:
    """Also if it has the name of the run that it was copied from, whose target may be another."""
    if name != run.name and (is_made_up(run.name) or re.search(" → .+ · ", run.name)):
        retry_api(lambda client: client.set_flow_run_name(run.id, name))
        run.name = name


def scenario_name(scenario: str) -> str:
    """The last part of a path or URL."""
    return split_name(PurePosixPath(scenario.replace("\\", "/")).name)[0] or scenario


def run_name(scenario: str, target: str, start: str = "", end: str = "") -> str:
    if start and end:
        window = f"{start} to {end}"
    else:
        window = f"from {start}" if start else f"until {end}" if end else "all events"
    return f"{shortened(scenario_name(scenario))} → {target} · {shortened(window, 80)}"
