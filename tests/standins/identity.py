"""A managed-identity endpoint, as App Service and Container Apps offer one."""

import base64
import json
import time
import uuid
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from tests.standins.serving import ThreadedServer

TENANT_ID = "00000000-0000-4000-8000-000000000001"
SYSTEM_CLIENT_ID = "00000000-0000-4000-8000-000000000002"


class TokenRequest(NamedTuple):
    resource: str
    client_id: str | None  # None for the system-assigned identity
    token: str | None  # None if refused


class Identity(ThreadedServer):
    """Issues unsigned JWTs, no two alike, and records `requests`.

    Set `lifetime` (seconds; negative gives expired tokens) or `refuse` at any time.
    """

    header = "stand-in"

    def __init__(self):
        self.reset()
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}/token"

    def reset(self):
        self.requests = []
        self.lifetime = 3600
        self.refuse = False

    @property
    def tokens(self):
        """The tokens issued, oldest first."""
        return [request.token for request in self.requests if request.token]

    def answer(self, handler):
        query = dict(parse_qsl(urlsplit(handler.path).query))
        resource, client_id = query.get("resource"), query.get("client_id")
        if self.refuse or handler.headers["X-IDENTITY-HEADER"] != self.header:
            status, body = 400, {"statusCode": 400, "message": "No such managed identity."}
        else:
            status, body = 200, self._issue(resource, client_id or SYSTEM_CLIENT_ID)
        self.requests.append(TokenRequest(resource, client_id, body.get("access_token")))
        handler.reply(status, json.dumps(body).encode(), {"Content-Type": "application/json"})

    def _issue(self, resource, client_id):
        expiry = int(time.time() + self.lifetime)
        payload = {
            "aud": resource,
            "appid": client_id,
            "oid": str(uuid.uuid5(uuid.NAMESPACE_OID, client_id)),
            "tid": TENANT_ID,
            "iss": f"https://sts.windows.net/{TENANT_ID}/",
            **dict.fromkeys(["iat", "nbf"], min(int(time.time()), expiry)),
            "exp": expiry,
            "uti": uuid.uuid4().hex,
        }
        return {
            "access_token": ".".join(map(_encode, [{"typ": "JWT", "alg": "none"}, payload, "-"])),
            "expires_on": str(expiry),
            "resource": resource,
            "token_type": "Bearer",
        }


def claims(token):
    """The claims of a JWT, as a dict."""
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def _encode(part):
    return base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")
