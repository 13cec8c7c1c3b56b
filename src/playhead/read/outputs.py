"""Keeps what a run writes out of its scenario, where the next run would play it."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from playhead.core.errors import BadInput, Setting
from playhead.core.options import LoadOptions
from playhead.read.enclosing import manifest_for
from playhead.read.layout import Layout, lay_out
from playhead.read.locations import is_remote
from playhead.read.scenarios import find_scenario, is_id
from playhead.read.storage import LocalFolder

_INSIDE = "lies inside the scenario, so the next run would take it for input."


def refuse_outputs_in_scenario(
    options: LoadOptions, paths: Mapping[str, str], stdout: int | None = None
) -> None:
    """`paths` has each file that the run writes, by its option. `stdout` is where events go."""
    paths = {option: path for option, path in paths.items() if path}
    redirected = None
    with suppress(OSError):
        redirected = None if stdout is None else os.fstat(stdout)
    if not (paths or (redirected and stat.S_ISREG(redirected.st_mode))):
        return
    if is_remote(options.scenarios_dir if is_id(options.scenario) else options.scenario):
        return
    with suppress(OSError):  # loading says what is wrong
        scenario = find_scenario(options.scenario, options.scenarios_dir)
        assert isinstance(scenario.folder, LocalFolder)
        layout, folder = lay_out(scenario, manifest_for(scenario), options), scenario.folder.path
        for option, path in paths.items():
            if _would_be_read(Path(path).expanduser().resolve(), folder.resolve(), layout):
                beside = Path(os.path.relpath(folder.resolve().parent)) / Path(path).name
                hint = Setting(option, "" if scenario.only_file else str(beside))
                raise BadInput(f"{path} {_INSIDE} Put it elsewhere: ", hint, option=option)
        if redirected:
            _refuse_redirect(redirected, folder, layout)


def _would_be_read(path: Path, folder: Path, layout: Layout) -> bool:
    if layout.scenario.only_file:
        return path == (folder / layout.scenario.only_file).resolve()
    if not path.is_relative_to(folder):
        return False
    name = path.relative_to(folder).as_posix()
    return name.startswith(layout.root) and not layout.reason_to_pass_over(name)


def _refuse_redirect(output: os.stat_result, folder: Path, layout: Layout) -> None:
    groups = (*layout.data.values(), *layout.messages.values())
    names = [entry.name for group in groups for entry in group if entry.size == output.st_size]
    # The shell has just made the file, so it may be empty so far.
    names += [name for name, why in layout.passed_over.items() if why == "empty"]
    for name in names:
        with suppress(OSError):
            if os.path.samestat(output, (folder / name).stat()):
                raise BadInput(
                    f"the output goes to this file, which {_INSIDE} "
                    "Remove it, and write to a file outside the scenario.",
                    place=name,
                )
