"""The child processes of `playhead up` and `playhead demo`."""

import logging
import os
import socket
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Self

from playhead.core.errors import BadInput, PlayheadError
from playhead.deployments.child_process import GRACE_SECONDS, apart_from_the_terminal, tied_command
from playhead.deployments.environment import LOOPBACK, home

log = logging.getLogger("playhead")

_START_SECONDS = 180.0
# One that ends sooner after a restart will not do better the next time.
_STEADY_SECONDS = 20.0
_LONGEST_LOG_BYTES = 20_000_000


class Service:
    """One child. Its stderr goes to a log, and its stdout, which carries events, is ours."""

    def __init__(self, name: str, *command: str, settings: Mapping[str, str] | None = None) -> None:
        self.name, self._command = name, tied_command(*command)
        self._settings = settings or {}
        self._log = home() / "logs" / f"{name}.log"
        self._restarted_at = -_STEADY_SECONDS

    def __enter__(self) -> Self:
        self._log.parent.mkdir(exist_ok=True)
        is_long = self._log.exists() and self._log.stat().st_size > _LONGEST_LOG_BYTES
        with self._log.open("wb" if is_long else "ab") as errors:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stderr=errors,
                env={**self._settings, **os.environ},
                **apart_from_the_terminal(),
            )
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._process.communicate(timeout=GRACE_SECONDS + 2)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise self._failure("did not start")
            time.sleep(0.1)

    def keep_running(self) -> None:
        if self._process.poll() is None:
            return
        if time.monotonic() - self._restarted_at < _STEADY_SECONDS:
            raise self._failure("keeps stopping")
        log.warning("The %s stopped, and is started again. Its log is %s.", self.name, self._log)
        self._restarted_at = time.monotonic()
        self.__exit__()
        self.__enter__()

    def _failure(self, what: str) -> PlayheadError:
        last = self._log.read_text(encoding="utf-8", errors="replace").splitlines()[-5:]
        return PlayheadError("\n".join([f"The {self.name} {what}. {self._log} ends with:", *last]))


def server_service(port: int, settings: Mapping[str, str] | None = None) -> Service:
    return Service("server", "playhead.deployments.server", str(port), settings=settings)


def answers(port: int, path: str = "/api/health") -> bool:
    connection = HTTPConnection(LOOPBACK, port, timeout=5)
    with suppress(OSError, HTTPException), closing(connection):
        connection.request("GET", path)
        return connection.getresponse().status == 200
    return False


def free_port(port: int = 0, option: str = "") -> int:
    """This port if it is free, and with 0 any that is."""
    try:
        with socket.create_server((LOOPBACK, port)) as listener:
            return int(listener.getsockname()[1])
    except OSError:
        raise BadInput(
            f"port {port} is taken. If `playhead up` is running already, use that one. "
            "Otherwise stop what listens there, or choose another port.",
            option=option,
        ) from None
