"""Entra tokens for one service, shared by all its connections."""

import base64
import json
import re
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from playhead.core.credentials import SignIn
from playhead.core.errors import DeliveryFailed, PassingError, PlayheadError, Refused, Setting
from playhead.core.network import in_time, quoted

if TYPE_CHECKING:
    from azure.core.credentials import AccessToken

_RENEW_SECONDS = 300
_RETRY_SECONDS = 10
_HOW_TO_SIGN_IN = (
    ".\nSign in with `az login`, or run under a managed identity; name a user-assigned one with ",
    Setting("client_id"),
    ".",
)
# Azure's chain keeps only the words of each failure. These are those of an endpoint that is unwell.
_OUTAGE = re.compile(
    r"(?i)timed out|no answer in|connection (refused|reset|aborted)|temporar|too many requests|"
    r"service unavailable|internal server error|bad gateway|gateway time"
)


class Tokens:
    """A credential that asks once for each token: under `az login`, asking starts a process."""

    def __init__(self, sign_in: SignIn, scope: str) -> None:
        self._sign_in, self._scope, self._asking = sign_in, scope, threading.Lock()
        try:
            self._fetch()
        except PassingError as error:
            # An identity that has worked may come back. One that never has is not waited for.
            kind = DeliveryFailed if _OUTAGE.search(str(error.__context__)) else Refused
            raise kind(*error.message, *_HOW_TO_SIGN_IN) from None

    def get_token(self, *scopes: str, **options: Any) -> "AccessToken":
        if time.time() >= self._expiry:
            with self._asking:
                if time.time() >= self._expiry:
                    self._fetch()
        elif time.time() >= self._renew_at and self._asking.acquire(blocking=False):
            threading.Thread(target=self._renew, name="playhead-token", daemon=True).start()
        return self._token

    def forget(self) -> None:
        self._expiry = 0.0

    def _renew(self) -> None:
        """On the side, as the old token is still good: no send waits for it, or fails with it."""
        try:
            self._fetch()
        except PlayheadError:
            self._renew_at = time.time() + _RETRY_SECONDS
        finally:
            self._asking.release()

    def _fetch(self) -> None:
        try:
            self._token = in_time(lambda: self._sign_in().get_token(self._scope), "Entra")
        except Exception as error:
            why = f"No Entra token was given: {quoted(error)}"
            if "AADSTS" in str(error) and not _OUTAGE.search(str(error)):  # Entra itself says no
                raise Refused(why, *_HOW_TO_SIGN_IN) from None
            raise PassingError(why) from None
        expiry = self._token.expires_on
        self._renew_at = expiry - min(_RENEW_SECONDS, (expiry - time.time()) / 2)
        self._expiry = float(expiry)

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
