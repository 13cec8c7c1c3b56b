"""A real forward proxy on loopback: Debian's tinyproxy, with a password."""

import shutil
import socket
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

from tests.standins import wait_until


class Proxy(NamedTuple):
    port: int
    log: object  # a Path

    def url(self, password):
        return f"http://playhead:{password}@127.0.0.1:{self.port}"


@contextmanager
def tinyproxy(folder, password, to_port):
    """It tunnels to `to_port` alone."""
    program = shutil.which("tinyproxy")
    assert program, "tinyproxy is missing: tools/system-packages.sh installs it"
    with socket.create_server(("127.0.0.1", 0)) as free:
        proxy = Proxy(free.getsockname()[1], folder / "tinyproxy.log")
    settings = folder / "tinyproxy.conf"
    settings.write_text(
        f"Listen 127.0.0.1\nPort {proxy.port}\nConnectPort {to_port}\nLogLevel Info\n"
        f"BasicAuth playhead {password}\n"
    )
    with (
        proxy.log.open("w") as log,
        subprocess.Popen([program, "-d", "-c", settings], stdout=log) as it,
    ):
        try:
            wait_until(lambda: "Accepting connections" in proxy.log.read_text())
            yield proxy
        finally:
            it.kill()
