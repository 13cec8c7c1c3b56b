import pytest
from playwright.sync_api import expect

from tests.console.serving import chromium


@pytest.fixture(scope="package")
def _browser():
    expect.set_options(timeout=30_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def context(_browser):
    """Its pages must raise no error, and ask nothing of any other host."""
    size, faults = {"width": 1280, "height": 720}, []
    own = ("http://127.0.0.1:", "https://127.0.0.1:", "data:")
    # The one HTTPS server is a test's proxy, whose authority no browser knows.
    with _browser.new_context(viewport=size, ignore_https_errors=True) as context:
        context.on("weberror", lambda it: faults.append(it.error))
        context.on("request", lambda it: it.url.startswith(own) or faults.append(it.url))
        context.on("console", lambda it: "Content Security" in it.text and faults.append(it.text))
        yield context
    assert faults == []


@pytest.fixture
def page(context):
    return context.new_page()
