"""Finding a scenario by id, path or URL."""

import re
from collections.abc import Collection
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

import msgspec

import playhead.scenarios
from playhead.core.credentials import SignIn, default_chain
from playhead.core.errors import BadInput, Setting, Words
from playhead.core.text import listing, shortened
from playhead.read.files import split_name
from playhead.read.formats import EXTENSIONS
from playhead.read.locations import folder_at
from playhead.read.names import FileName, no_data
from playhead.read.storage import Entry, Folder, LocalFolder, is_hidden

BUNDLED = Path(playhead.scenarios.__file__).parent


class Scenario(msgspec.Struct, frozen=True):
    id: str
    folder: Folder
    only_file: str = ""  # set when the scenario is one data file
    entries: tuple[Entry, ...] | None = None  # set when only these files are to be read
    is_path: bool = False  # it may be a part of another scenario


def scenarios_folder(scenarios_dir: str = "", sign_in: SignIn | None = None) -> Folder:
    """The named folder, else ./scenarios, else the bundled scenarios."""
    if not scenarios_dir:
        return LocalFolder(Path("scenarios") if Path("scenarios").is_dir() else BUNDLED)
    folder = folder_at(scenarios_dir, sign_in or default_chain())
    if not folder.is_dir():
        raise BadInput(f"{scenarios_dir} is no folder.", option="scenarios_dir")
    return folder


def scenarios_in(folder: Folder) -> dict[str, Scenario]:
    """Each folder and each data file, by the name that finds it."""
    found = {it: Scenario(it, folder.child(it)) for it in folder.subfolders() if not is_hidden(it)}
    files = [it for it in folder.own_files() if split_name(it)[1] in EXTENSIONS and not no_data(it)]
    stems = [split_name(name)[0] for name in files]
    for name, stem in zip(files, stems, strict=True):
        is_plain = stem not in found and stems.count(stem) == 1
        found[stem if is_plain else name] = _one_file(folder.child(name))
    return dict(sorted(found.items()))


def is_id(scenario: str) -> bool:
    return Path(scenario).name == scenario and scenario != ".."


def find_scenario(
    scenario: str, scenarios_dir: str = "", sign_in: SignIn | None = None
) -> Scenario:
    sign_in = sign_in or default_chain()
    if is_id(scenario):
        folder = scenarios_folder(scenarios_dir, sign_in)
        if found := _scenario_at(folder.child(scenario), is_path=False):
            return found
    # An id under a stated folder never means something else that happens to lie here.
    if not (is_id(scenario) and scenarios_dir):
        if found := _scenario_at(place := folder_at(scenario, sign_in), is_path=True):
            return found
        if scenario == "-" or (isinstance(place, LocalFolder) and place.path.exists()):
            raise BadInput(
                f"{scenario} is a pipe or a device. Events are checked and sorted before the "
                "first is sent, so save them to a file, and name that.",
                option="scenario",
            )
        if not is_id(scenario):
            raise _no_path(scenario, place)
    if found := (known := scenarios_in(folder)).get(scenario):
        return found
    # The scenarios that come with Playhead are not looked at beside one's own.
    is_bundled = folder != LocalFolder(BUNDLED) and (BUNDLED / scenario).is_dir()
    raise BadInput(
        f"there is no {shortened(scenario)!r} in {folder}",
        *suggestion(scenario, known, "scenario", "which holds", after=","),
        *(
            ("\nFor the bundled one, use ", Setting("scenario", str(BUNDLED / scenario)))
            * is_bundled
        ),
        option="scenario",
    )


def _scenario_at(place: Folder, *, is_path: bool) -> Scenario | None:
    if place.is_dir():
        return Scenario(place.name, place, is_path=is_path)
    return _one_file(place) if place.is_file() else None


def _one_file(place: Folder) -> Scenario:
    return Scenario(FileName.of(place.name).stem, place.parent(), place.name, is_path=True)


def _no_path(given: str, place: Folder) -> BadInput:
    hint: list[Words] = []
    if isinstance(place, LocalFolder):
        with suppress(OSError):
            if near := _nearest(place.name, [it.name for it in place.path.parent.iterdir()]):
                hint = ["\nDid you mean ", Setting("scenario", str(place.path.parent / near)), "?"]
    return BadInput(
        f"there is no folder or file at {shortened(given, 300)}.", *hint, option="scenario"
    )


def suggestion(
    typed: str, names: Collection[str], option: str, heading: str, after: str = "."
) -> list[Words]:
    """The rest of a sentence about a name that is not there: those that are, and the nearest."""
    words: list[Words] = [f"{after} {heading}: {listing(sorted(names))}."]
    if near := _nearest(typed, names):
        words += ["\nDid you mean ", Setting(option, near) if option else near, "?"]
    return words


def _nearest(typed: str, names: Collection[str]) -> str:
    by_lower = {name.lower(): name for name in sorted(names)}
    near = get_close_matches(typed.lower(), by_lower, 1, 0.7)
    near += [name for name in by_lower if len(typed) > 1 and typed.lower() in name]
    by_word = {word: name for name in by_lower for word in re.split(r"[\W_]+", name)}
    near += [by_word[word] for word in get_close_matches(typed.lower(), by_word, 1, 0.75)]
    return by_lower[near[0]] if near else ""
