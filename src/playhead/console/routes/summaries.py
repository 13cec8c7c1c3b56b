"""What the console shows around the messages: the server, and each session's outline."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from playhead.console.library import ScenarioVersion
from playhead.console.service import Service
from playhead.console.tracks import Chart
from playhead.core.text import iso_time

router = APIRouter(tags=["Summaries"])

_MOST_PROBLEMS = 50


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


class Topic(BaseModel):
    name: str
    events: int
    density: list[int] = Field(description="Events in each of equal parts of the length.")


class Outline(Summary):
    topics: list[Topic]


class Overview(BaseModel):
    folder: str
    problem: str = Field(description="Why the folder cannot be read.")
    sessions: list[Summary]
    targets: dict[str, str] = Field(description="Each one's address. The first is the default.")
    prefect: bool = Field(description="Whether the routes under /runs are there.")


@router.get("/summaries")
def get_overview(service: Service) -> Overview:
    """Answers at once, whether or not the sessions have been read."""
    library = service.library
    return Overview(
        folder=str(library.folder),
        problem=library.problem,
        sessions=list(map(_summary, library.editions.values())),
        targets={name: it.address for name, it in service.plays.targets.by_name.items()},
        prefect=service.has_prefect,
    )


@router.get("/summaries/{session}")
def get_outline(session: str, service: Service) -> Outline:
    """Waits until the session has been read."""
    edition = service.library.edition(session)
    edition.load()
    topics = []
    if snapshot := edition.snapshot:
        counts = zip(snapshot.timeline.counts().items(), snapshot.density, strict=True)
        topics = [Topic(name=name, events=count, density=bins) for (name, count), bins in counts]
    return Outline(**_summary(edition).model_dump(), topics=topics)


@router.get("/summaries/{session}/tracks")
def get_tracks(session: str, service: Service) -> Chart:
    """The positions in its messages, from start to end."""
    return service.library.edition(session).open().chart()


def _summary(edition: ScenarioVersion) -> Summary:
    is_loaded, snapshot = edition.is_loaded, edition.snapshot
    timeline = snapshot.timeline if snapshot else None
    waiting: Literal["loading", "unread"] = "loading" if edition.is_small else "unread"
    return Summary(
        session=edition.scenario.id,
        revision=edition.revision,
        state="ready" if snapshot else "broken" if is_loaded else waiting,
        title=edition.title,
        events=len(timeline or ()),
        length=snapshot.length if snapshot else 0,
        start=iso_time(timeline.origin) if timeline and not timeline.has_own_origin else None,
        problems=edition.problems[:_MOST_PROBLEMS],
    )
