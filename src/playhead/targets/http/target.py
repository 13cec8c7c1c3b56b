"""Any webhook."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Self
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from playhead.core.credentials import SignIn
from playhead.core.errors import Invalid, Setting
from playhead.core.secrets import refuse_shared_keys
from playhead.targets.base import Finding, Opening, Sink
from playhead.targets.http.options import JSON, UrlTarget, with_digest
from playhead.targets.shared_options import RawOptions

if TYPE_CHECKING:
    from playhead.core.batch import Batch

# With dashes, since nginx and others drop a header that has an underscore in its name.
_CONTROL_HEADERS = ("Playhead-Stream", "Playhead-Scenario", "Playhead-Event-Id", "Playhead-Emit-Ts")
_OWN_HEADERS = ("Content-Length", "Transfer-Encoding", *_CONTROL_HEADERS)


def _header(secret: SecretStr) -> SecretStr:
    refuse_shared_keys([line := secret.get_secret_value().strip()])
    if not (found := re.fullmatch(r"([!#$%&'*+.^_`|~0-9A-Za-z-]+):(?!//)[\t -~]*", line)):
        raise ValueError("must be written 'Name: value', in ASCII and on one line")
    if (name := found[1].title()) in _OWN_HEADERS:
        raise ValueError(f"{name} is set by Playhead")
    return SecretStr(line)


class HttpTarget(RawOptions, UrlTarget):
    """A webhook, or any other URL that takes one POST for each event."""

    header: list[Annotated[SecretStr, AfterValidator(_header)]] = Field(
        [], description="'Name: value' to send with each POST. Repeatable. It is kept secret."
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.endpoint_url:
            raise Invalid("a webhook needs ", Setting("endpoint_url", "URL"))
        if self.token_scope and "Authorization" in self._headers:
            raise Invalid(Setting("token_scope"), " does not go with an Authorization header")
        return self

    @cached_property
    def _headers(self) -> dict[str, str]:
        values: dict[str, list[str]] = {}
        for line in self.header:
            name, _, value = line.get_secret_value().partition(":")
            values.setdefault(name.title(), []).append(value.strip())
        return {name: ", ".join(parts) for name, parts in values.items()}

    @property
    def address(self) -> str:
        """Many webhooks have their key in the path, so that is not shown either."""
        url = urlsplit(self.endpoint_url.get_secret_value())
        return f"http {url.scheme}://{url.netloc}"

    @property
    def identity(self) -> str:
        """A header may choose the receiver. A token does not count, as it is renewed."""
        headers = sorted(f"{k}:{v}" for k, v in self._headers.items() if k != "Authorization")
        return with_digest(
            self.address, "\n".join([self.endpoint_url.get_secret_value(), *headers])
        )

    def post_for(self, event: "Batch", emitted: bytes) -> tuple[bytes, dict[str, str]]:
        from playhead.core.payloads import Form, json_value

        if not self.raw:
            return event.tagged(emitted)[0].as_py(), JSON | self._headers
        body, form = event.raw()[0].as_py(), event.events["form"].item()
        is_json = form <= Form.OBJECT or (form == Form.ANY and json_value(body))
        stream, event_id = event.stream_names()[0].as_py(), event.event_ids()[0].as_py()
        values = stream, event.catalogue.scenario, event_id, emitted
        controls = zip(_CONTROL_HEADERS, (quote(value, safe=":") for value in values), strict=True)
        kind = JSON if is_json else {"Content-Type": "application/octet-stream"}
        return body, kind | dict(controls) | self._headers

    def open(self, opening: Opening) -> Sink:
        from playhead.targets.http.sink import HttpSink

        return HttpSink(self, opening.sign_in)

    def examine(self, sign_in: SignIn) -> Iterator[Finding]:
        from playhead.targets.http.check import examine_url

        return examine_url(self, sign_in)
