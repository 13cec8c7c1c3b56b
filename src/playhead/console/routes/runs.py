"""Replays as Prefect flow runs. These routes exist only where PREFECT_API_URL is set."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends

from playhead.console.bodies import RunRequest, RunSeek, RunSpeed
from playhead.console.errors import Conflict, NotFound
from playhead.console.service import Service
from playhead.core.errors import BadInput
from playhead.core.text import listing, shortened
from playhead.deployments import runs
from playhead.play import commands

router = APIRouter(tags=["Flow runs"])


def _run(run: UUID) -> runs.RunStatus:
    try:
        return runs.run_status(str(run))
    except BadInput as error:
        raise NotFound(*error.message) from None


Run = Annotated[runs.RunStatus, Depends(_run)]


def _running(status: Run) -> str:
    if status.is_over:
        raise Conflict(f"The flow run {status.link.name} is {status.state}. Start a new one.")
    return status.link.id


RunningId = Annotated[str, Depends(_running)]


@router.get("/target-blocks")
def list_target_blocks() -> list[str]:
    return runs.target_blocks()


@router.get("/runs")
def list_runs() -> list[runs.RunStatus]:
    return runs.replay_runs()


@router.post("/runs")
def start_run(request: RunRequest, service: Service) -> runs.RunLink:
    version = service.library.version(request.session, fresh=True)
    version.shaped(request).known([*request.stream, *request.exclude_stream])
    # A flow run reads the folder for itself, and would neither pass over a file nor a link.
    if version.problems:
        raise Conflict(f"A flow run needs every file whole. {version.problems[0]}")
    if request.target_block and request.target_block not in (blocks := runs.target_blocks()):
        raise NotFound(
            f"there is no {shortened(request.target_block)!r}. The blocks are: {listing(blocks)}.",
            option="target_block",
        )
    options = version.replay_options(request)
    return runs.start_replay(options, request.target_block, verify=request.verify)


@router.get("/runs/{run}")
def get_run(status: Run) -> runs.RunStatus:
    return status


@router.delete("/runs/{run}", status_code=202)
def cancel_run(run_id: RunningId) -> None:
    runs.cancel(run_id)


@router.post("/runs/{run}/pause", status_code=202)
def pause_run(run_id: RunningId) -> None:
    runs.obey(run_id, commands.Pause())


@router.post("/runs/{run}/resume", status_code=202)
def resume_run(run_id: RunningId) -> None:
    runs.obey(run_id, commands.Resume())


@router.post("/runs/{run}/seek", status_code=202)
def seek_run(run_id: RunningId, body: RunSeek) -> None:
    runs.obey(run_id, commands.Seek(body.offset))


@router.post("/runs/{run}/speed", status_code=202)
def set_run_speed(run_id: RunningId, body: RunSpeed) -> None:
    runs.obey(run_id, commands.Speed(body.speed))
