"""Keeps Python code on this machine. Native code, such as librdkafka, raises no audit events.

Every child process runs this file at start-up, so it imports next to nothing.
"""

import os

LOG_VARIABLE = "LOOPBACK_GUARD_LOG"

_SENDS = frozenset({"socket.connect", "socket.sendto", "socket.sendmsg"})
_LOOKUPS = frozenset({"socket.getaddrinfo", "socket.gethostbyname"})
_LOCAL_NAMES = frozenset({"", "localhost", "::1", "0.0.0.0", "::"})
_NOT_INHERITED = ("PLAYHEAD_", "PREFECT_", "AZURE_", "IDENTITY_", "MSI_", "IMDS_")


def refuse_other_hosts(event, args):
    """An audit hook that raises RuntimeError for any host but loopback.

    Libraries swallow errors, so each refusal is also appended to the file in LOG_VARIABLE.
    """
    if event in _LOOKUPS:
        host = args[0]
    elif event in _SENDS and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if _is_loopback(host):
        return
    message = f"loopback guard: refused {event} for {host!r}"
    if log := os.environ.get(LOG_VARIABLE):
        with open(log, "a", encoding="utf-8") as file:  # noqa: PTH123
            print(message, file=file)
    raise RuntimeError(message)


def _is_loopback(host):
    name = (host.decode() if isinstance(host, bytes) else str(host or "")).lower()
    parts = name.removeprefix("::ffff:").split(".")
    in_loopback_range = len(parts) == 4 and parts[0] == "127" and all(map(str.isdigit, parts))
    return in_loopback_range or name in _LOCAL_NAMES


def safe_environment(identity, folder):
    """Return a whole environment for a child process, with its state kept under `folder`.

    It has the guard, tokens from `identity` alone, no telemetry, and none of the caller's
    Playhead, Prefect or Azure settings.
    """
    from pathlib import Path

    inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith(_NOT_INHERITED)}
    python_path = [str(Path(__file__).with_name("site")), os.environ.get("PYTHONPATH")]
    return inherited | {
        "PYTHONPATH": os.pathsep.join(filter(None, python_path)),
        LOG_VARIABLE: str(Path(folder, "refused-hosts.log")),
        # A proxy on loopback would carry requests past the guard.
        "NO_PROXY": "*",
        "no_proxy": "*",
        "IDENTITY_ENDPOINT": identity.url,
        "IDENTITY_HEADER": identity.header,
        "AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
        "DO_NOT_TRACK": "1",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_HOME": str(Path(folder, "prefect")),
        "PLAYHEAD_CACHE_DIR": str(Path(folder, "cache")),
    }
