"""Replays as Prefect flow runs. These routes exist only where PREFECT_API_URL is set."""

from uuid import UUID

from fastapi import APIRouter

from playhead.console.bodies import RunRequest, RunSeek, RunSpeed
from playhead.console.errors import Conflict, NotFound
from playhead.console.service import Service
from playhead.deployments import runs
from playhead.options import ReplayOptions, validated
from playhead.sources.storage import LocalFolder
from playhead.text import listing, shortened

router = APIRouter(tags=["Flow runs"])


@router.get("/target-blocks")
def list_target_blocks() -> list[str]:
    return runs.target_blocks()


@router.get("/runs")
def list_runs() -> list[runs.RunStatus]:
    return runs.replay_runs()


@router.post("/runs")
def start_run(request: RunRequest, service: Service) -> runs.RunLink:
    edition = service.library.edition(request.session, fresh=True)
    edition.open().known([*request.stream, *request.exclude_stream])
    # A flow run reads the folder for itself, and would neither pass over a file nor a link.
    if edition.problems:
        raise Conflict(f"A flow run needs every file whole. {edition.problems[0]}")
    if request.target_block and request.target_block not in (blocks := runs.target_blocks()):
        raise NotFound(
            f"target_block: there is no {shortened(request.target_block)!r}. "
            f"The blocks are: {listing(blocks)}."
        )
    folder = edition.scenario.folder
    place = folder.path.absolute() if isinstance(folder, LocalFolder) else folder
    values = {"scenario": str(place)}
    for options in (service.library.reading, request):
        values |= options.model_dump(exclude_unset=True)
    return runs.start_replay(validated(ReplayOptions, values), request.target_block)


@router.get("/runs/{run}")
def get_run(run: UUID) -> runs.RunStatus:
    return runs.run_status(str(run))


@router.delete("/runs/{run}", status_code=202)
def cancel_run(run: UUID) -> None:
    runs.cancel(str(run))


@router.post("/runs/{run}/pause", status_code=202)
def pause_run(run: UUID) -> None:
    runs.steer(str(run), paused=True)


@router.post("/runs/{run}/resume", status_code=202)
def resume_run(run: UUID) -> None:
    runs.steer(str(run), paused=False)


@router.post("/runs/{run}/seek", status_code=202)
def seek_run(run: UUID, body: RunSeek) -> None:
    runs.steer(str(run), offset=body.offset)


@router.post("/runs/{run}/speed", status_code=202)
def set_run_speed(run: UUID, body: RunSpeed) -> None:
    runs.steer(str(run), speed=body.speed)
