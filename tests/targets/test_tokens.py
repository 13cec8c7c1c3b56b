"""Tokens: renewed without a pause, and a refusal told from an outage."""

import socket
import threading
import time

import pytest
from azure.core.credentials import AccessToken
from azure.core.exceptions import ClientAuthenticationError

from playhead import api
from playhead.core import tokens
from playhead.core.credentials import HUB_SCOPE, default_chain
from playhead.core.errors import DeliveryFailed, PassingError, Refused
from playhead.core.tokens import Tokens
from tests.engine.support import schedule_of
from tests.standins import wait_until
from tests.targets.support import scenario


class Entra:
    """A credential with no cache of its own, as that of `az login` is."""

    def __init__(self, credential=None):
        self.asked, self.error, self.is_free = 0, None, threading.Event()
        self._credential = credential
        self.is_free.set()

    def get_token(self, scope):
        self.asked += 1
        self.is_free.wait()
        if self.error:
            raise ClientAuthenticationError(self.error)
        if self._credential:
            return self._credential.get_token(scope)
        return AccessToken(f"token {self.asked}", int(time.time()) + 3600)


@pytest.mark.parametrize("receiver", ["eventhub", "http"], indirect=True)
@pytest.mark.parametrize("trouble", ["fails", "hangs"])
def test_sending_goes_on_while_an_early_renewal_does_not(receiver, trouble, tmp_path):
    entra = Entra(default_chain()())
    sink = receiver.target().open(
        api.Opening((schedule := schedule_of(scenario(tmp_path))).timeline.catalogue, lambda: entra)
    )
    held = sink._tokens if receiver.kind == "http" else sink._access._tokens
    if trouble == "fails":
        entra.error = "The service is unavailable."
    else:
        entra.is_free.clear()
    held._renew_at = 0
    for position in range(10):
        assert sink.send(0, schedule.read(position, position + 1)) == 1
        wait_until(lambda: entra.asked == 2)
    entra.is_free.set()
    sink.close()
    assert len(receiver.events()) == 10


def test_a_renewal_is_tried_again_and_only_an_expired_token_fails(monkeypatch):
    monkeypatch.setattr(tokens, "_RETRY_SECONDS", 0)
    entra, now = Entra(), time.time()
    held = Tokens(lambda: entra, HUB_SCOPE)
    monkeypatch.setattr(tokens, "time", type("Later", (), {"time": staticmethod(lambda: now)}))
    now += 3400
    entra.error = "No answer."
    wait_until(lambda: held.get_token().token == "token 1" and entra.asked > 2)
    now += 300
    with pytest.raises(PassingError, match="No answer"):
        held.get_token()
    entra.error = "AADSTS700082: The refresh token has expired due to inactivity."
    with pytest.raises(Refused, match=r"(?s)AADSTS700082.*az login"):
        held.get_token()
    entra.error = None
    assert held.get_token().token != "token 1"


def test_no_identity_is_refused_for_good(identity):
    identity.refuse = True
    with pytest.raises(Refused, match="az login"):
        Tokens(default_chain(), HUB_SCOPE)


def test_an_identity_endpoint_that_is_down_is_no_refusal(monkeypatch):
    from azure.identity import ManagedIdentityCredential

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("IDENTITY_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}/token")
        with pytest.raises(DeliveryFailed, match="No Entra token") as failure:
            Tokens(lambda: ManagedIdentityCredential(retry_total=0), HUB_SCOPE)
    assert not isinstance(failure.value, Refused)
