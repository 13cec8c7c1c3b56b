import logging

import pytest

from tests.standins.receivers import receiver_for


@pytest.fixture
def receiver(request, tmp_path):
    """The stand-in that an indirect parameter names."""
    with receiver_for(request.param, tmp_path) as it:
        yield it


@pytest.fixture
def notices(caplog, monkeypatch):
    """Playhead's own log, whatever an earlier test has done to its logger."""
    monkeypatch.setattr(logging.getLogger("playhead"), "propagate", True)
    caplog.set_level(logging.INFO, "playhead")
    return caplog
