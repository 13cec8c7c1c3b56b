"""What the targets that post each event to a URL have in common."""

import hashlib
import re
from abc import abstractmethod
from functools import cache
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr

from playhead.core.options import Location, Options
from playhead.core.secrets import refuse_shared_keys
from playhead.targets.base import Target
from playhead.targets.shared_options import HOST, TrustOptions, is_loopback

if TYPE_CHECKING:
    from playhead.core.batch import Batch

JSON = {"Content-Type": "application/json"}


def _endpoint_url(secret: SecretStr) -> SecretStr:
    if not (url := secret.get_secret_value().strip()):
        return SecretStr("")
    refuse_shared_keys([url])
    shape = rf"(?i)https?://({HOST}|\[[0-9a-f:.]+\])(:\d{{1,5}})?([/?][^\s#\\\x00-\x1f\x7f]*)?"
    if not (re.fullmatch(shape, url) and (parts := urlsplit(url)).port != 0):
        raise ValueError(
            "must be written https://HOST/PATH?QUERY, with no user name, password, space or #"
        )
    if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise ValueError("must begin with https://, unless the host is this machine")
    return SecretStr(url)


@cache
def with_digest(address: str, secret: str) -> str:
    """Tells apart targets that differ in a secret. The digest is slow, so that guessing is."""
    digest = hashlib.scrypt(secret.encode(), salt=address.encode(), n=2**13, r=8, p=1, dklen=8)
    return f"{address} #{digest.hex()}"


class _UrlOptions(Options):
    endpoint_url: Annotated[SecretStr, AfterValidator(_endpoint_url)] = Field(
        SecretStr(""), description="URL that takes one POST for each event. It is kept secret."
    )
    token_scope: Location = Field(
        "",
        description="Send the URL an Entra token for this scope, like api://NAME/.default. "
        "An eventstream's URL on servicebus.windows.net gets one without it.",
    )


class UrlTarget(TrustOptions, _UrlOptions, Target):
    @property
    def host(self) -> tuple[str, int]:
        url = urlsplit(self.endpoint_url.get_secret_value())
        return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)

    @property
    def scope(self) -> str:
        """Of the token that is sent, if any."""
        return self.token_scope

    @abstractmethod
    def post_for(self, event: "Batch", emitted: bytes) -> tuple[bytes, dict[str, str]]:
        """The body and the headers for one event."""
