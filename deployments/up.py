"""Brings up the server, the worker and the console, and keeps them up."""

import logging
import os
import socket
import time
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn
from uuid import uuid4

from playhead.core.errors import BadInput, Setting
from playhead.core.secrets import redact
from playhead.deployments.environment import LOOPBACK, POOL, home, local_api, point_at_prefect
from playhead.deployments.stack import Service, answers, free_port, server_service

log = logging.getLogger("playhead")

# Prefect's default is to look for work every 10 s. A shared server is asked less often.
QUERY_OWN_SERVER_SECONDS, _QUERY_OTHER_SERVER_SECONDS = 0.4, 2.0


def run_stack(port: int, console_port: int, scenarios_dir: str, port_is_stated: bool) -> NoReturn:
    """Until it is interrupted. Services stop in reverse, so runs can save their position."""
    is_ours = _is_to_start_the_server(port, port_is_stated)
    api = point_at_prefect(local_api(port))
    if port == console_port and is_ours:
        raise BadInput("must differ from ", Setting("port"), ".", option="console_port")
    free_port(console_port, "console_port")
    with ExitStack() as stack:
        services = [stack.enter_context(server_service(free_port(port, "port")))] if is_ours else []
        log.info("Starting Prefect." if is_ours else f"Installing into {redact(api)}.")
        # Imported only now, while the server starts.
        from playhead.deployments.install import install
        from playhead.read.scenarios import scenarios_folder

        folder = str(scenarios_folder(scenarios_dir))
        folder = folder if "://" in folder else str(Path(folder).resolve())
        serve = ["playhead", "serve", f"--port={console_port}", f"--scenarios-dir={folder}"]
        console = stack.enter_context(Service("console", *serve))
        import_module("playhead.flows.backfill")
        for server in services:
            server.wait_until(lambda: answers(port))
        _prepare_server()
        every = QUERY_OWN_SERVER_SECONDS if is_ours else _QUERY_OTHER_SERVER_SECONDS
        settings = {"PREFECT_WORKER_QUERY_SECONDS": str(every)}
        name = f"{socket.gethostname()} {uuid4().hex[:8]}"
        worker = Service("worker", "playhead.deployments.worker", name, settings=settings)
        services += [console, stack.enter_context(worker)]
        install(scenarios_dir=folder)
        worker.wait_until(lambda: _is_online(name))
        console.wait_until(lambda: answers(console_port, "/api/v1/sessions"))
        _announce(api, console_port)
        while True:
            time.sleep(1)
            for service in services:
                service.keep_running()


def _is_to_start_the_server(port: int, port_is_stated: bool) -> bool:
    if not (api := os.environ.get("PREFECT_API_URL", "").rstrip("/")):
        return True
    # It may name this very server, for the sake of `prefect` and `playhead submit`.
    if api.replace("//localhost:", f"//{LOOPBACK}:") == local_api(port):
        return not answers(port)
    if port_is_stated:
        raise BadInput(
            "PREFECT_API_URL names the server, so none is started. Unset one.", option="port"
        )
    return False


def _prepare_server() -> None:
    """What `playhead deploy` leaves to a server's owner."""
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.exceptions import ObjectAlreadyExists
    from prefect.workers.process import ProcessWorker

    from playhead.deployments.api import prefect_api
    from playhead.deployments.automations import crash_silent_runs
    from playhead.deployments.blocks import StdoutBlock
    from playhead.deployments.destinations import saved_targets

    template = ProcessWorker.get_default_base_job_template()
    with prefect_api() as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(
            WorkPoolCreate(name=POOL, type="process", base_job_template=template)
        )
    if not any(block.name == "stdout" for block in saved_targets()):
        StdoutBlock().save("stdout")
    crash_silent_runs()


def _is_online(worker: str) -> bool:
    from playhead.deployments.api import retry_api

    return any(
        known.name == worker
        for known in retry_api(lambda client: client.read_workers_for_work_pool(POOL))
    )


def _announce(api: str, console_port: int) -> None:
    from prefect.settings import get_current_settings

    others = "`prefect` and your own programs" if api == local_api() else "Other commands"
    lines = [
        "Playhead is up. Stop it with Ctrl-C.",
        f"  Prefect   {redact(str(get_current_settings().ui_url))}",
        f"  Console   http://{LOOPBACK}:{console_port}",
        f"  State     {home()}",
        f"{others} find it with PREFECT_API_URL={redact(api)}",
    ]
    log.info("\n".join(lines))
