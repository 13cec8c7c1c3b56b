"""Finding a scenario by id, path or URL."""

from dataclasses import dataclass
from pathlib import Path

import playhead.scenarios
from playhead.core.credentials import SignIn, default_chain
from playhead.core.errors import BadInput
from playhead.core.text import listing, shortened
from playhead.read.files import split_name
from playhead.read.storage import Entry, Folder, LocalFolder, folder_at, is_hidden

BUNDLED = Path(playhead.scenarios.__file__).parent


@dataclass(frozen=True)
class Scenario:
    id: str
    folder: Folder
    only_file: str = ""  # set when the scenario is one data file
    entries: tuple[Entry, ...] | None = None  # set when only these files are to be read


def scenarios_folder(scenarios_dir: str = "", sign_in: SignIn | None = None) -> Folder:
    """The named folder, else ./scenarios, else the bundled scenarios."""
    if not scenarios_dir:
        return LocalFolder(Path("scenarios") if Path("scenarios").is_dir() else BUNDLED)
    folder = folder_at(scenarios_dir, sign_in or default_chain())
    if not folder.is_dir():
        raise BadInput(f"--scenarios-dir: {scenarios_dir} is no folder.")
    return folder


def scenario_ids(folder: Folder) -> list[str]:
    return sorted(name for name in folder.subfolders() if not is_hidden(name))


def find_scenario(
    scenario: str, scenarios_dir: str = "", sign_in: SignIn | None = None
) -> Scenario:
    sign_in = sign_in or default_chain()
    is_id = Path(scenario).name == scenario and scenario != ".."
    if is_id:
        folder = scenarios_folder(scenarios_dir, sign_in)
        if found := _scenario_at(folder.child(scenario)):
            return found
    # An id under a stated folder never means something else that happens to lie here.
    if not (is_id and scenarios_dir) and (found := _scenario_at(folder_at(scenario, sign_in))):
        return found
    if not is_id:
        raise BadInput(f"--scenario: there is no folder or file at {shortened(scenario, 300)}.")
    raise BadInput(
        f"--scenario: there is no {shortened(scenario)!r} in {folder}, which holds: "
        f"{listing(scenario_ids(folder))}.\nName one of those, or give a path."
    )


def _scenario_at(place: Folder) -> Scenario | None:
    if place.is_dir():
        return Scenario(place.name, place)
    if place.is_file():
        return Scenario(split_name(place.name)[0], place.parent(), place.name)
    return None
