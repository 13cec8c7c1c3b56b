"""Runs a module in a child process that cannot outlive its parent, on any system.

The parent holds the child's stdin. When that closes, on purpose or by the parent's death, the
child gets a SIGTERM from itself.
"""

import os
import runpy
import signal
import sys
import threading
import time
from typing import Any

GRACE_SECONDS = 10.0


def tied_command(module: str, *arguments: str) -> list[str]:
    # -P: a file in the working folder must not stand in for a library.
    return [sys.executable, "-P", "-m", "playhead.deployments.child_process", module, *arguments]


def apart_from_the_terminal() -> dict[str, Any]:
    """Options for a child that Ctrl-C does not reach, so that its parent can stop it in turn."""
    if sys.platform == "win32":
        import subprocess

        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


# What the parent wrote, for a child that waits for its orders.
orders: list[bytes] = []
has_orders = threading.Event()


def _end_with_parent(pipe: int) -> None:
    while chunk := os.read(pipe, 65_536):
        orders.append(chunk)
        if chunk.endswith(b"\n"):
            has_orders.set()
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGTERM)
    else:  # only a signal to the main thread interrupts its waiting
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    sys.modules["playhead.deployments.child_process"] = sys.modules[__name__]
    # On Windows, a library that touches stdin as it loads would wait behind the pending read.
    from_parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_parent, args=[from_parent], daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__")
