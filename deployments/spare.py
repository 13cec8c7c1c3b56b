"""A process that imports what a flow run needs before there is one, then runs that one flow run."""

import gc
import json
import os
import runpy
import sys
from importlib import import_module
from tempfile import TemporaryDirectory

from playhead.deployments import child_process

_NEEDED = (
    "prefect.flow_engine",
    "prefect.utilities.visualization",
    "playhead.flows.replay",
    "playhead.flows.backfill_slice",
    "playhead.targets.eventhub.sink",
    "azure.identity",
)


def main() -> None:
    gc.disable()  # imports leave no garbage, and looking for it costs a fifth of their time
    for module in _NEEDED:
        if not child_process.has_orders.is_set():
            import_module(module)
    import prefect.engine
    from prefect.context import root_settings_context

    from playhead.deployments.api import prefect_api

    with prefect_api():  # the client takes a tenth of a second to make
        gc.freeze()
    gc.enable()
    child_process.has_orders.wait()
    os.environ.update(json.loads(b"".join(child_process.orders)))
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, root_settings_context():
        os.chdir(folder)
        del sys.argv[1:]
        runpy.run_path(prefect.engine.__file__, run_name="__main__")


if __name__ == "__main__":
    main()
