"""A team's own Prefect: the stock server on PostgreSQL, with basic auth, and stock workers."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from playhead.deployments.stack import free_port
from tests.orchestration.stack import Server, poll
from tests.programs import program

LOGIN = ("team", "planted-prefect-password")


def _postgres_program(name):
    """Debian keeps them off the PATH."""
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None) or program(name)


@contextmanager
def postgres():
    """Its URL. It refuses to run as root."""
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(name, *arguments):
            command = [_postgres_program(name), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        port = free_port()
        run("initdb", "--username=prefect", "--auth=trust", "--encoding=UTF8", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F"
        run("pg_ctl", "start", "--log", f"{folder}/log", "-o", options)
        try:
            yield f"postgresql+asyncpg://prefect@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        doomed = [parent, *parent.children(recursive=True)]
        for action in ("suspend", "kill"):  # so that none can report another's death
            for it in doomed:
                with suppress(psutil.NoSuchProcess):
                    getattr(it, action)()
    process.wait()


class TeamServer(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.env["PREFECT_API_AUTH_STRING"] = ":".join(LOGIN)
        self.api.auth, self._running = LOGIN, ExitStack()

    def __enter__(self):
        with ExitStack() as self._running:
            settings = {
                "PREFECT_SERVER_DATABASE_CONNECTION_URL": self._running.enter_context(postgres()),
                "PREFECT_SERVER_API_AUTH_STRING": ":".join(LOGIN),
                "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
                "PREFECT_SERVER_UI_ENABLED": "false",
            }
            self._start("server", ["server", "start", "--port", str(self.port)], settings)
            poll(self._answers, 200)
            self._running = self._running.pop_all()
        return self

    def __exit__(self, *exception):
        self._running.close()
        self.command.close()

    def start_worker(self, name, pool):
        """With a folder, a Prefect home and a cache that are its own."""
        arguments = ["worker", "start", "--pool", pool, "--name", name, "--limit", "1"]
        return self._start(name, arguments, {"PREFECT_WORKER_QUERY_SECONDS": "1"})

    def _start(self, name, arguments, settings):
        (folder := self.folder / name).mkdir()
        own = {"PREFECT_HOME": folder / "home", "PLAYHEAD_CACHE_DIR": folder / "cache"}
        env = os.environ | {key: str(it) for key, it in (self.env | own | settings).items()}
        with (folder / "log").open("wb") as log:
            command = [sys.executable, "-m", "prefect", *arguments]
            process = subprocess.Popen(command, env=env, cwd=folder, stdout=log, stderr=log)
        self._running.callback(kill_tree, process)
        return process

    def _answers(self):
        with suppress(httpx.TransportError):
            return self.api.get("/health").is_success
