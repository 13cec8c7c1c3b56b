"""The settings that Prefect reads as it is imported. So this module does not import it."""

import os
from pathlib import Path

LOOPBACK, SERVER_PORT = "127.0.0.1", 4200
POOL = "playhead"

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


def local_api(port: int = SERVER_PORT) -> str:
    return f"http://{LOOPBACK}:{port}/api"


def home() -> Path:
    """Playhead's own, so that it never migrates the database of another Prefect."""
    from platformdirs import user_data_path

    stated = os.environ.get("PREFECT_HOME")
    return Path(stated or user_data_path("playhead", appauthor=False)).expanduser().absolute()


def point_at_prefect(default_api: str = local_api()) -> str:
    """Settle which server this process and its children talk to, and return its API's URL."""
    api = os.environ.get("PREFECT_API_URL", "").rstrip("/") or default_api
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    os.environ.update(NO_TELEMETRY, PREFECT_API_URL=api, PREFECT_HOME=str(home()))
    return api
