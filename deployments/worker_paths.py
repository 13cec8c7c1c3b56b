"""A worker has its own working folder, which is temporary. So every path for it is absolute."""

from pathlib import Path
from typing import TypeVar

from prefect.client.schemas.objects import FlowRun
from prefect.settings import get_current_settings

from playhead.core.errors import BadInput, Setting
from playhead.core.options import LoadOptions
from playhead.read.scenarios import BUNDLED, find_scenario, scenarios_folder

Loading = TypeVar("Loading", bound=LoadOptions)


def absolute(location: str) -> str:
    if not location or "://" in location:
        return location
    return str(Path(location).expanduser().absolute())


def _is_id(scenario: str) -> bool:
    return Path(scenario).name == scenario


def paths_for_a_worker(options: LoadOptions) -> dict[str, str]:
    """What the options mean in this working folder, spelled out. A bundled id stays an id."""
    paths = {"scenarios_dir": absolute(options.scenarios_dir), "rejects": absolute(options.rejects)}
    if not _is_id(options.scenario):
        return paths | {"scenario": absolute(options.scenario)}
    if options.scenarios_dir:
        return paths
    folder = Path(str(scenarios_folder())).resolve()
    if not (folder / options.scenario).exists() and Path(options.scenario).exists():
        return paths | {"scenario": absolute(options.scenario)}
    return paths | {"scenarios_dir": "" if folder == BUNDLED.resolve() else str(folder)}


def scheduled_location(scenario: str, scenarios_dir: str) -> str:
    """A schedule carries an absolute path or a URL. A URL may be open to the workers alone."""
    if "://" in scenario:
        return scenario
    if "://" in scenarios_dir:
        return f"{scenarios_dir.rstrip('/')}/{scenario}"
    found = find_scenario(scenario, scenarios_dir)
    return absolute(str(found.folder.child(found.only_file)))


def for_this_run(options: Loading, run: FlowRun) -> Loading:
    """The options with the paths that they mean on the worker that has taken the run."""
    if run.deployment_id is None:
        return options
    is_id = _is_id(options.scenario)
    for name in ("scenarios_dir", "rejects", *([] if is_id else ["scenario"])):
        refuse_relative(name, getattr(options, name), run)
    if is_id and run.auto_scheduled and not options.scenarios_dir:
        raise BadInput(
            "a scheduled run never falls back to the bundled scenarios. "
            "Give an absolute path or a URL, or set ",
            Setting("scenarios_dir"),
            ".",
            option="scenario",
        )
    rejects = get_current_settings().home / "rejects" / f"{run.id}.ndjson"
    if options.on_bad_record == "skip":
        rejects.parent.mkdir(parents=True, exist_ok=True)
    folder = options.scenarios_dir or (str(BUNDLED) if is_id else "")
    return options.model_copy(
        update={"rejects": options.rejects or str(rejects), "scenarios_dir": folder}
    )


def refuse_relative(option: str, location: str, run: FlowRun) -> None:
    if (
        run.deployment_id
        and location
        and "://" not in location
        and not Path(location).is_absolute()
    ):
        raise BadInput(
            f"{location} is relative, and a worker has its own working folder. "
            "Give an absolute path or a URL.",
            option=option,
        )
