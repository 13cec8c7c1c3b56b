"""Prefect's process worker, with a process kept ready so that a run starts without delay."""

import asyncio
import json
import os
import signal
import sys
from abc import ABC
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from functools import partial

import anyio
import psutil
from anyio.abc import TaskStatus
from prefect.client.schemas.objects import FlowRun
from prefect.states import Cancelled
from prefect.workers.process import ProcessJobConfiguration, ProcessWorker, ProcessWorkerResult

from playhead.deployments.child_process import apart_from_the_terminal, tied_command
from playhead.deployments.environment import POOL

# The next process's imports fill a core, and would slow a run that has none to spare.
_IDLE_CORES_TO_RESTOCK = 1.25 if (os.cpu_count() or 1) > 1 else 0.75
_LATEST_RESTOCK_SECONDS = 20


class ReadyWorker(ProcessWorker, ABC):  # ABC keeps it from replacing Prefect's worker type
    """Its runs end when it does. Playhead's flows notice a Cancel themselves."""

    def __init__(self, name: str) -> None:
        # Without prefetch, a scheduled run holds no process while it waits for its time.
        super().__init__(POOL, name=name, prefetch_seconds=0, create_pool_if_not_found=False)
        self._spares: list[Process] = []
        self._processes: set[Process] = set()
        self._restocking = asyncio.Lock()

    async def serve(self) -> None:
        await self._restock()
        try:
            await self.start(printer=partial(print, file=sys.stderr))
        finally:
            await asyncio.gather(*map(_end, [*self._processes, *self._spares]))

    async def run(
        self,
        flow_run: FlowRun,
        configuration: ProcessJobConfiguration,
        task_status: TaskStatus[int] | None = None,
    ) -> ProcessWorkerResult:
        if not (entrypoint := await self._plain_entrypoint(flow_run, configuration)):
            return await super().run(flow_run, configuration, task_status)
        process = self._spares.pop() if self._spares else None
        if process is None or process.returncode is not None:
            process = await _start_spare()
        assert process.stdin
        self._processes.add(process)
        env = {name: value for name, value in configuration.env.items() if value is not None}
        orders = {"run": str(flow_run.id), "entrypoint": entrypoint, "env": env}
        process.stdin.write(json.dumps(orders).encode() + b"\n")
        (task_status or anyio.TASK_STATUS_IGNORED).started(process.pid)
        await _until_there_is_room(process)
        await self._restock()
        code = await process.wait()
        self._processes.remove(process)
        has_crashed = await self._is_left_unfinished(flow_run, process) and code != 0
        return ProcessWorkerResult(status_code=code * has_crashed, identifier=str(process.pid))

    async def _is_left_unfinished(self, flow_run: FlowRun, process: Process) -> bool:
        """Not if it has ended, was paused, or is another process's by now."""
        run = await self.client.read_flow_run(flow_run.id)
        if run.state is None or run.infrastructure_pid not in (None, str(process.pid)):
            return False
        if run.state.is_cancelling():  # before the flow could notice, or after
            await self.client.set_flow_run_state(run.id, Cancelled())
        return run.state.is_running() or run.state.is_pending()

    async def _plain_entrypoint(self, run: FlowRun, job: ProcessJobConfiguration) -> str:
        """Of a flow of Playhead's that needs nothing else. Others start as on any worker."""
        is_usual = str(job.command).endswith("-m prefect.engine") and not job.working_dir
        if run.deployment_id is None or not is_usual:
            return ""
        deployment = await self.client.read_deployment(run.deployment_id)
        entrypoint = deployment.entrypoint or ""
        return (
            entrypoint if entrypoint.startswith("playhead.") and not deployment.pull_steps else ""
        )

    async def _restock(self) -> None:
        async with self._restocking:
            if not self._spares:
                self._spares.append(await _start_spare())


async def _until_there_is_room(process: Process) -> None:
    for _ in range(_LATEST_RESTOCK_SECONDS):
        idle_seconds = psutil.cpu_times().idle
        with anyio.move_on_after(1):
            await process.wait()
            return
        if psutil.cpu_times().idle - idle_seconds >= _IDLE_CORES_TO_RESTOCK:
            return


async def _start_spare() -> Process:
    command = tied_command("playhead.deployments.spare")
    return await asyncio.create_subprocess_exec(*command, stdin=PIPE, **apart_from_the_terminal())


async def _end(process: Process) -> None:
    assert process.stdin
    process.stdin.close()
    await process.wait()


async def _serve() -> None:
    loop, serving = asyncio.get_running_loop(), asyncio.current_task()
    assert serving
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(serving.cancel))
    with suppress(asyncio.CancelledError):
        await ReadyWorker(sys.argv[1]).serve()


if __name__ == "__main__":
    asyncio.run(_serve())
