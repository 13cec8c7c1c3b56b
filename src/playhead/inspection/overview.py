"""All that `playhead list` tells of each scenario in a folder."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from playhead.core.credentials import SignIn
from playhead.core.errors import PlayheadError
from playhead.core.limits import MEGABYTE
from playhead.core.options import LoadOptions, validated
from playhead.core.times.time_format import SECOND
from playhead.inspection.facts import moment
from playhead.read.enclosing import manifest_for
from playhead.read.layout import lay_out
from playhead.read.scenarios import Scenario, scenarios_folder, scenarios_in
from playhead.stages import load, merge

# A list must come quickly, and must not download a whole archive. `inspect` reads any size.
MOST_READ_BYTES = 32 * MEGABYTE


@dataclass
class Overview:
    """What is not known of a large or broken scenario is None."""

    id: str
    title: str = ""
    streams: list[str] = field(default_factory=list)
    file_bytes: int | None = None
    events: int | None = None
    first: str | None = None
    last: str | None = None
    seconds: float | None = None
    problem: str | None = None


def overviews(scenarios_dir: str, sign_in: SignIn) -> Iterator[Overview]:
    for name, scenario in scenarios_in(scenarios_folder(scenarios_dir, sign_in)).items():
        overview = Overview(name)
        try:
            _add_files(overview, scenario)
            if (overview.file_bytes or 0) <= MOST_READ_BYTES:
                _add_events(overview, scenarios_dir, sign_in)
        except (PlayheadError, OSError) as error:
            overview.problem = str(error)
        yield overview


def _add_files(overview: Overview, scenario: Scenario) -> None:
    manifest = manifest_for(scenario)
    overview.title = manifest.title
    layout = lay_out(scenario, manifest)
    overview.streams = layout.likely_streams()
    files = {it for group in (*layout.data.values(), *layout.messages.values()) for it in group}
    overview.file_bytes = sum(file.size for file in files)


def _add_events(overview: Overview, scenarios_dir: str, sign_in: SignIn) -> None:
    choice = validated(LoadOptions, {"scenario": overview.id, "scenarios_dir": scenarios_dir})
    timeline = merge(load(choice, sign_in))
    overview.streams, overview.events = timeline.catalogue.names, len(timeline)
    if timeline:
        overview.first = moment(timeline, timeline.first)
        overview.last = moment(timeline, timeline.last)
        overview.seconds = (timeline.last - timeline.origin) / SECOND
