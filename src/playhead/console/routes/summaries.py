"""What the console shows around the messages: the server, and each session's outline."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from playhead.console.advice import Advice, lines_for
from playhead.console.bodies import Offset
from playhead.console.errors import for_files
from playhead.console.series import Series, TopicFields
from playhead.console.service import Service
from playhead.console.settings import Settings
from playhead.console.snapshot import Snapshot
from playhead.console.tracks import Chart
from playhead.console.version import ScenarioVersion
from playhead.core.errors import Setting, worded
from playhead.core.text import iso_time

router = APIRouter(tags=["Summaries"])

_MOST_PROBLEMS = 50

Where = Annotated[list[str], Query(description="Only the events for which this holds.")]


def _filtered(session: str, service: Service, where: Where = []) -> Snapshot:  # noqa: B006
    return service.library.version(session).filtered(where)


Filtered = Annotated[Snapshot, Depends(_filtered)]


class Summary(BaseModel):
    session: str
    revision: int = Field(description="Changes whenever a file does.")
    state: Literal["unread", "loading", "ready", "broken"] = Field(
        description="A large session stays unread until it is opened."
    )
    title: str
    events: int
    length: float = Field(description="Seconds from its start to its last message.")
    start: str | None = Field(description="Its first event time. Null for message folders.")
    problems: list[str] = Field(description=f"One for each faulty file, up to {_MOST_PROBLEMS}.")
    problem_count: int
    advice: Advice | None = Field(description="For the first file that needs a setting.")


class Topic(BaseModel):
    name: str
    events: int
    density: list[int] = Field(description="Events in each of equal parts of the range.")


class Outline(Summary):
    topics: list[Topic]
    chosen_lines: str = Field(description="The reading options of its settings, for scenario.yaml.")
    manifest: str = Field(description="Where its scenario.yaml is, or would be.")
    notes: list[str] = Field(description="What is worth knowing of how it was read.")


class Overview(BaseModel):
    folder: str
    problem: str = Field(description="Why the folder cannot be read.")
    sessions: list[Summary]
    targets: dict[str, str] = Field(description="Each one's address. The first is the default.")
    default_settings: Settings
    prefect: bool = Field(description="Whether the routes under /runs are there.")


@router.get("/summaries")
def get_overview(service: Service) -> Overview:
    """Answers at once, whether or not the sessions have been read."""
    library = service.library
    return Overview(
        folder=str(library.folder),
        problem=library.problem,
        sessions=list(map(_summary, library.versions.values())),
        targets={name: it.address for name, it in service.sender.targets.items()},
        default_settings=service.settings.default,
        prefect=service.has_prefect,
    )


@router.get("/summaries/{session}")
def get_outline(
    session: str,
    service: Service,
    where: Where = [],  # noqa: B006
    start: Offset = 0,
    end: Offset | None = None,
) -> Outline:
    """Waits until the session has been read. `start` and `end` are the offsets of the densities."""
    version = service.library.version(session)
    version.load()
    topics = []
    if snapshot := version.snapshot and version.filtered(where):
        density = snapshot.density(start, snapshot.length if end is None else end)
        counts = zip(snapshot.timeline.counts().items(), density, strict=True)
        topics = [Topic(name=name, events=count, density=bins) for (name, count), bins in counts]
    scenario, chosen = version.scenario, [Setting(*it) for it in version.chosen.items()]
    return Outline(
        **dict(_summary(version)),
        topics=topics,
        chosen_lines=lines_for(chosen, scenario.id if scenario.only_file else ""),
        manifest=str(scenario.folder.child("scenario.yaml")),
        notes=[worded(note, for_files) for note in snapshot.notes] if snapshot else [],
    )


@router.get("/summaries/{session}/tracks")
def get_tracks(snapshot: Filtered) -> Chart:
    """The positions in its messages, from start to end."""
    return snapshot.chart()


@router.get("/summaries/{session}/fields")
def get_fields(snapshot: Filtered) -> list[TopicFields]:
    """The fields that can be plotted, from a sample of each topic."""
    return snapshot.fields()


@router.get("/summaries/{session}/series")
def get_series(
    snapshot: Filtered,
    topic: str,
    field: str,
    by: Annotated[str, Query(description="The field that names the lines. Default: the key.")] = "",
    start: Offset = 0,
    end: Offset | None = None,
) -> Series:
    """A numeric field between two offsets."""
    return snapshot.values(topic, field, by).between(start, snapshot.length if end is None else end)


def _summary(version: ScenarioVersion) -> Summary:
    is_loaded, snapshot = version.is_loaded, version.snapshot
    timeline = snapshot.timeline if snapshot else None
    waiting: Literal["loading", "unread"] = "loading" if version.is_small else "unread"
    return Summary(
        session=version.session,
        revision=version.revision,
        state="ready" if snapshot else "broken" if is_loaded else waiting,
        title=snapshot.title if snapshot else "",
        events=len(timeline or ()),
        length=snapshot.length if snapshot else 0,
        start=iso_time(timeline.origin) if timeline and not timeline.has_own_origin else None,
        problems=list(map(str, version.problems[:_MOST_PROBLEMS])),
        problem_count=len(version.problems),
        advice=version.advice,
    )
