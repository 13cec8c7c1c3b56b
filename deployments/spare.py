"""A process that imports what a flow run needs before there is one, then runs that one flow run."""

import json
import os
import runpy
import sys
from importlib import import_module
from tempfile import TemporaryDirectory

from playhead.deployments import tied

_NEEDED = (
    "prefect.flow_engine",
    "prefect.task_engine",
    "playhead.flows.replay",
    "playhead.flows.backfill_slice",
    "playhead.targets.hub_sink",
)


def main() -> None:
    for module in _NEEDED:
        if not tied.has_orders.is_set():
            import_module(module)
    tied.has_orders.wait()
    os.environ.update(json.loads(b"".join(tied.orders)))

    from prefect.context import root_settings_context

    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, root_settings_context():
        os.chdir(folder)
        del sys.argv[1:]
        runpy.run_module("prefect.engine", run_name="__main__")


if __name__ == "__main__":
    main()
