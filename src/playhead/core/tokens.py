"""Entra tokens for one service, shared by all its connections."""

import base64
import json
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from playhead.core.credentials import SignIn
from playhead.core.errors import DeliveryFailed, PassingError
from playhead.core.network import in_time, quoted

if TYPE_CHECKING:
    from azure.core.credentials import AccessToken

HUB_SCOPE = "https://eventhubs.azure.net/.default"
_RENEW_SECONDS = 300
_HOW_TO_SIGN_IN = (
    "Sign in with `az login`, or run under a managed identity; name a user-assigned one with "
    "--client-id."
)


class Tokens:
    """A credential that asks once for each token: under `az login`, asking starts a process."""

    def __init__(self, sign_in: SignIn, scope: str) -> None:
        self._sign_in, self._scope, self._lock = sign_in, scope, threading.Lock()
        try:
            self._fetch()
        except PassingError as error:
            # An identity that has worked may come back. One that never has is not there.
            raise DeliveryFailed(f"{error}.\n{_HOW_TO_SIGN_IN}") from None

    def get_token(self, *scopes: str, **options: Any) -> "AccessToken":
        with self._lock:
            if time.time() >= self._renew_at:
                self._fetch()
            return self._token

    def forget(self) -> None:
        self._renew_at = 0.0

    def _fetch(self) -> None:
        try:
            self._token = in_time(lambda: self._sign_in().get_token(self._scope), "Entra")
        except Exception as error:
            raise PassingError(f"No Entra token was given: {quoted(error)}") from None
        expiry = self._token.expires_on
        self._renew_at = expiry - min(_RENEW_SECONDS, (expiry - time.time()) / 2)

    @property
    def claims(self) -> dict[str, Any]:
        """Whom the token names. It is read for messages only, so it is not verified."""
        with suppress(ValueError, IndexError, TypeError):
            return dict(
                json.loads(base64.urlsafe_b64decode(self._token.token.split(".")[1] + "=="))
            )
        return {}

    @property
    def holder(self) -> str:
        claims = self.claims
        if user := claims.get("upn") or claims.get("unique_name"):
            return f"user {user}"
        client = claims.get("appid") or claims.get("azp")
        return f"client id {client}" if client else "the signed-in identity"
