"""Loopback stand-ins for the services that Playhead talks to. Real clients connect to them."""

import time


def wait_until(condition, timeout=30):
    """Return the first truthy result of `condition()`, or raise TimeoutError."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} was still {result!r} after {timeout} s")
        time.sleep(0.01)
    return result
