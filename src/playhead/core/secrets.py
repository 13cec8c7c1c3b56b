"""Keeps secrets out of options and out of everything that is shown."""

import re
from collections.abc import Iterable

from playhead.core.errors import BadInput, Setting

SHARED_KEY = re.compile(
    r"SharedAccess(Key|Signature)|AccountKey=|(?<!-)Endpoint=sb:|\$ConnectionString", re.IGNORECASE
)
_URL_QUERY = re.compile(r"(/[^\s?#]*)[?#]\S+")
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*):[^\s/]*@")


def refuse_shared_keys(values: Iterable[object]) -> None:
    """Raise if a value is a connection string or a SAS key, without repeating it."""
    if any(SHARED_KEY.search(str(value)) for value in values):
        raise BadInput(
            "A connection string or SAS key was given. Playhead signs in with Entra identities "
            "only.\nGive ",
            *(Setting("namespace", "HOST"), " ", Setting("hub", "NAME")),
            ", sign in with `az login` or run under a managed identity, and grant that identity "
            "the role Azure Event Hubs Data Sender.",
        )


def redact(text: str) -> str:
    """Hide the query and the password of every URL in a text."""
    return _URL_PASSWORD.sub(r"\1:***@", _URL_QUERY.sub(r"\1?***", text))
