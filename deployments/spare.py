"""A process that imports what a flow run needs before there is one, then runs that one flow run."""

import gc
import json
import os
from importlib import import_module
from tempfile import TemporaryDirectory
from uuid import UUID

from playhead.deployments import child_process

_NEEDED = (
    "playhead.flows.replay",
    "playhead.flows.backfill",
    "playhead.targets.eventhub.sink",
    "azure.identity",
)


def main() -> None:
    gc.disable()  # imports leave no garbage, and looking for it costs a fifth of their time
    for module in _NEEDED:
        if not child_process.has_orders.is_set():
            import_module(module)
    from prefect.context import SettingsContext, get_settings_context
    from prefect.engine import handle_engine_signals
    from prefect.flow_engine import run_flow
    from prefect.flows import load_flow_from_entrypoint
    from prefect.settings import Settings

    from playhead.deployments.api import prefect_api, retry_api

    with prefect_api():  # the client takes a tenth of a second to make
        gc.freeze()
    gc.enable()
    child_process.has_orders.wait()
    orders = json.loads(b"".join(child_process.orders))
    os.environ.update(orders["env"])
    run_id = UUID(orders["run"])
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        SettingsContext(profile=get_settings_context().profile, settings=Settings()),
        handle_engine_signals(run_id),
    ):
        os.chdir(folder)
        run = retry_api(lambda client: client.read_flow_run(run_id))
        run_flow(load_flow_from_entrypoint(orders["entrypoint"]), run, return_type="state")


if __name__ == "__main__":
    main()
