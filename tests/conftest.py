"""The safe environment that every test runs in, and the stand-ins as fixtures."""

import os
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.programs import program
from tests.standins import guard
from tests.standins.broker import Broker
from tests.standins.command import Playhead
from tests.standins.http import HttpServer
from tests.standins.hub import Hub
from tests.standins.identity import Identity
from tests.standins.kafka import Kafka

_IDENTITY = pytest.StashKey[Identity]()

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_configure(config):
    # Not a fixture: Prefect reads its settings on import, while tests are being collected.
    folder = tempfile.TemporaryDirectory(prefix="playhead-tests-", ignore_cleanup_errors=True)
    config.add_cleanup(folder.cleanup)
    identity = config.stash[_IDENTITY] = Identity()
    config.add_cleanup(identity.close)
    environment = guard.safe_environment(identity, folder.name)
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment)
    sys.addaudithook(guard.refuse_other_hosts)
    # A shell's background job ignores Ctrl-C, and would pass that on to the commands under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _stay_on_loopback():
    """Fail a test in which any process tried another host, even if the error was swallowed."""
    log = Path(os.environ[guard.LOG_VARIABLE])
    yield
    if log.exists():
        refusals = log.read_text(encoding="utf-8")
        log.unlink()
        pytest.fail(refusals)


@pytest.fixture
def identity(pytestconfig):
    """The identity endpoint that all processes use, with no requests recorded yet."""
    endpoint = pytestconfig.stash[_IDENTITY]
    endpoint.reset()
    yield endpoint
    endpoint.reset()


@pytest.fixture
def hub():
    with Hub() as server:
        yield server


@pytest.fixture
def http_server():
    with HttpServer() as server:
        yield server


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests of the broker go to one process, so that a run starts one."""
    for item in items:
        if "running_broker" in item.fixturenames and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group("broker"))


@pytest.fixture(scope="session")
def running_broker():
    program("java")
    program("mvn")
    with Broker() as server:
        yield server


@pytest.fixture
def broker(running_broker):
    """Apache Kafka, with no topic yet."""
    yield running_broker
    running_broker.reset()


@pytest.fixture
def kafka():
    """The mock cluster, for faults that a real broker cannot be told to have."""
    with Kafka() as cluster:
        yield cluster


@pytest.fixture
def playhead(tmp_path):
    with closing(Playhead(tmp_path)) as command:
        yield command
