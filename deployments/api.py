"""Calls to Prefect's API that fail soon, and with an error that a user can read."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from typing import Any, TypeVar

import httpx
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import VariableCreate, VariableUpdate
from prefect.context import SettingsContext, get_settings_context
from prefect.exceptions import ObjectNotFound
from prefect.settings import (
    PREFECT_CLIENT_MAX_RETRIES,
    Settings,
    get_current_settings,
)

from playhead.core.errors import BadInput, PassingError, PlayheadError
from playhead.core.secrets import redact
from playhead.play.retry import Retrier

Result = TypeVar("Result")

PAGE = 200  # the most that the server returns at once
_TIMEOUT_SECONDS, _LONGEST_OUTAGE = 10.0, 900.0


@cache
def _connection(url: str | None) -> tuple[SyncPrefectClient, Settings]:
    try:
        client = get_client(sync_client=True, httpx_settings={"timeout": _TIMEOUT_SECONDS})
    except ValueError:
        raise PlayheadError("No Prefect server is named. Set PREFECT_API_URL.") from None
    # By default one call retries for a minute, which would hide a Cancel for as long.
    return client, get_current_settings().copy_with_update({PREFECT_CLIENT_MAX_RETRIES: 2})


@contextmanager
def prefect_api() -> Iterator[SyncPrefectClient]:
    """A client that threads share. Raises `PassingError` while the server does not answer."""
    client, settings = _connection(get_current_settings().api.url)
    place = f"Prefect at {redact(str(client.api_url))}"
    try:
        with SettingsContext(profile=get_settings_context().profile, settings=settings):
            yield client
    except httpx.TransportError:
        raise PassingError(
            f"{place} does not answer. Start it with `playhead up`, or set PREFECT_API_URL."
        ) from None
    except httpx.HTTPStatusError as error:
        answer = error.response
        if answer.is_server_error or answer.status_code == httpx.codes.TOO_MANY_REQUESTS:
            raise PassingError(f"{place} answers with status {answer.status_code}.") from None
        raise BadInput(f"{place} refuses ({answer.status_code}): {answer.text[:300]}") from None


def retry_api(call: Callable[[SyncPrefectClient], Result]) -> Result:
    """Make a call that is safe to repeat, and wait out an outage for it."""

    def attempt() -> Result:
        with prefect_api() as client:
            return call(client)

    return Retrier(_LONGEST_OUTAGE, threading.Event()).call(attempt)


def all_pages(read: Callable[..., list[Result]]) -> list[Result]:
    found: list[Result] = []
    for offset in count(0, PAGE):
        found += (page := read(limit=PAGE, offset=offset))
        if len(page) < PAGE:
            break
    return found


def read_variable(client: SyncPrefectClient, name: str) -> Any:
    variable = client.read_variable_by_name(name)
    return variable and variable.value


def write_variable(client: SyncPrefectClient, name: str, value: Any) -> None:
    try:
        client.update_variable(VariableUpdate(name=name, value=value))
    except httpx.HTTPStatusError as error:
        if error.response.status_code != httpx.codes.NOT_FOUND:
            raise
        client.create_variable(VariableCreate(name=name, value=value, tags=["playhead"]))


def delete_variable(client: SyncPrefectClient, name: str) -> None:
    with suppress(ObjectNotFound):
        client.delete_variable_by_name(name)
