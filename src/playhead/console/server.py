"""Runs the console until the process is told to stop."""

import logging
import os
import socket
import sys
from collections.abc import Mapping
from contextlib import ExitStack

import uvicorn

from playhead.console.app import create_app
from playhead.console.clock import ExternalClock
from playhead.console.library import Library
from playhead.console.options import ClockOptions, ServerOptions
from playhead.console.sending import Sender
from playhead.console.service import Parts
from playhead.console.settings import SettingsStore
from playhead.core.credentials import default_chain
from playhead.core.errors import BadInput, Setting
from playhead.core.options import IdentityOptions, ReplayOptions
from playhead.core.text import listing
from playhead.read.scenarios import scenarios_folder
from playhead.targets import Target
from playhead.targets.kafka.options import TOPIC_RULE, is_topic_name
from playhead.targets.kafka.target import KafkaTarget

log = logging.getLogger("playhead")

# With Python's 5 ms, one request that computes would make every play and control wait.
_SWITCH_SECONDS = 0.0005


def serve(
    options: ReplayOptions,
    targets: Mapping[str, Target],
    identity: IdentityOptions,
    *,
    server: ServerOptions,
    clock: ClockOptions,
) -> None:
    """`options` hold for every scenario in their folder."""
    sign_in = default_chain(identity.client_id)
    folder = scenarios_folder(options.scenarios_dir, sign_in)
    settings = SettingsStore(folder, list(targets))
    library = Library(folder, options, lambda session: settings.of(session).reading)
    sys.setswitchinterval(_SWITCH_SECONDS)
    external = ExternalClock(clock.clock_silence or float("inf"))
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(server))
        if clock.clock_topic:
            from playhead.console.kafka_clock import reading_clock

            cluster = _clock_cluster(clock.clock_topic, targets)
            stack.enter_context(reading_clock(external, cluster, clock.clock_topic, sign_in))
        sender = Sender(targets, sign_in, external, settings.note_play)
        stack.callback(sender.reset)
        stack.enter_context(library.watching())
        has_prefect = bool(os.environ.get("PREFECT_API_URL"))
        parts = Parts(library, settings, sender, external, identity, has_prefect)
        config = uvicorn.Config(
            create_app(parts, server),
            log_config=None,
            access_log=False,
            proxy_headers=False,
            ws_max_size=1024,  # clients have nothing to say on the websocket
            timeout_graceful_shutdown=1,
        )
        _show_faults()
        addresses = listing(target.address for target in targets.values())
        log.info("Console: %s\nScenarios: %s", _url(server.host, listener), library.folder)
        log.info("Sending to: %s", addresses)
        uvicorn.Server(config).run([listener])


def _clock_cluster(topic: str, targets: Mapping[str, Target]) -> KafkaTarget:
    if not is_topic_name(topic):
        raise BadInput(f"{TOPIC_RULE}.", option="clock_topic")
    if not isinstance(cluster := targets.get("kafka"), KafkaTarget):
        words = "needs ", Setting("target", "kafka"), ", whose cluster it is read from."
        raise BadInput(*words, option="clock_topic")
    return cluster


def _listen(server: ServerOptions) -> socket.socket:
    family = socket.AF_INET6 if ":" in server.host else socket.AF_INET
    try:
        listener = socket.create_server((server.host, server.port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise BadInput(
            f"Cannot listen on {server.host}, port {server.port}: {cause}. ",
            *("Choose another ", Setting("host"), " or ", Setting("port"), "."),
        ) from None
    # Connections inherit it. Without it each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, listener: socket.socket) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"


def _show_faults() -> None:
    """Uvicorn's errors are faults of Playhead's, so they keep their traceback."""
    faults = logging.StreamHandler()
    faults.setLevel(logging.ERROR)
    logging.getLogger("uvicorn.error").addHandler(faults)
