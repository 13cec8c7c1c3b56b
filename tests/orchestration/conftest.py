import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from playhead.deployments.blocks import CredentialsBlock, EventHubBlock
from tests.orchestration.stack import Stack


@pytest.fixture(scope="session")
def running_stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("up")) as stack:
        yield stack


@pytest.fixture
def stack(running_stack):
    """One `playhead up` for all tests. Prefect's client in this process talks to it too."""
    with temporary_settings({PREFECT_API_URL: running_stack.env["PREFECT_API_URL"]}):
        yield running_stack


@pytest.fixture
def hub_block(stack, hub):
    """The name of a saved block for the hub."""
    name = f"hub-{hub.port}"
    EventHubBlock(
        namespace=hub.namespace,
        hub=name,
        custom_endpoint=hub.endpoint,
        ca_file=hub.ca_file,
        credentials=CredentialsBlock(identity="system-assigned"),
    ).save(name)
    hub.name = name
    return name
