"""What the flows that send have in common."""

from pathlib import Path
from typing import Any, TypeVar

from prefect.client.schemas.objects import FlowRun, State
from prefect.settings import get_current_settings
from prefect.states import Completed
from pydantic import Field

from playhead import tasks
from playhead.core.errors import BadInput
from playhead.core.options import LoadOptions, Options
from playhead.core.text import flag
from playhead.deployments.api import retry_api
from playhead.deployments.destinations import BlockChoice
from playhead.read.scenarios import BUNDLED

Loading = TypeVar("Loading", bound=LoadOptions)


class TargetChoice(Options):
    target_block: BlockChoice = Field(
        "", description="Where the events go. Left empty, they are printed by the worker."
    )


def play(job: tasks.Job) -> State[Any]:
    """The five tasks. The state's result is the report."""
    timeline = tasks.merge(tasks.load(job))
    report = tasks.send(tasks.pace(tasks.window(timeline, job), job), job)
    job.watcher.check()
    return Completed(message=report.headline, data=report)


def rename(run: FlowRun, name: str) -> None:
    if name != run.name:
        retry_api(lambda client: client.set_flow_run_name(run.id, name))
        run.name = name


def for_this_run(options: Loading, run: FlowRun) -> Loading:
    """A deployed run works in a temporary folder, where nothing can be found or kept."""
    if run.deployment_id is None:
        return options
    is_id = Path(options.scenario).name == options.scenario
    for name in ("scenarios_dir", "rejects", *([] if is_id else ["scenario"])):
        refuse_relative(name, getattr(options, name))
    if is_id and run.auto_scheduled and not options.scenarios_dir:
        raise BadInput(
            "--scenario: a scheduled run never falls back to the bundled scenarios. "
            "Give an absolute path or a URL, or a --scenarios-dir."
        )
    rejects = get_current_settings().home / "rejects" / f"{run.id}.ndjson"
    if options.on_bad_record == "skip":
        rejects.parent.mkdir(parents=True, exist_ok=True)
    folder = options.scenarios_dir or (str(BUNDLED) if is_id else "")
    return options.model_copy(
        update={"rejects": options.rejects or str(rejects), "scenarios_dir": folder}
    )


def refuse_relative(option: str, location: str) -> None:
    if location and "://" not in location and not Path(location).is_absolute():
        raise BadInput(
            f"{flag(option)}: {location} is relative, and a worker has its own working folder. "
            "Give an absolute path or a URL."
        )
