import re

import pytest
from playwright.sync_api import expect

from playhead.deployments.destinations import destination_of, saved_targets
from tests.console.serving import chromium
from tests.orchestration.recordings import append, steady
from tests.orchestration.stack import DEMO, ON_DEMAND, poll
from tests.standins import wait_until

pytestmark = pytest.mark.xdist_group("prefect")

HOSTILE = "<b>bold [link](x) www.standin.test"
WAIT = {"timeout": 90_000}


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, stack):
    page = browser.new_page(viewport={"width": 1280, "height": 900}, base_url=f"{stack.url}/v2/")
    page.set_default_timeout(WAIT["timeout"])
    yield page
    page.close()


def field(page, title):
    return page.get_by_label(re.compile(rf"^{title}( \(Optional\))?$"))


def choose_block(page, kind, name):
    page.get_by_role("tab", name=kind).click()
    page.get_by_role("button", name="Select a block").click()
    page.get_by_role("option", name=name).click()


def expect_block(page, kind, name):
    expect(page.get_by_role("tab", name=kind)).to_have_attribute("aria-selected", "true", **WAIT)
    expect(page.get_by_role("button", name="Select a block")).to_have_text(name, **WAIT)


def submit(page):
    with page.expect_response("**/create_flow_run") as created:
        page.get_by_role("button", name="Submit").click()
    return created.value.json()["id"]


def save_block(page, kind, name, **fields):
    page.goto(f"blocks/catalog/playhead-{kind}/create")
    page.get_by_label("Name", exact=True).fill(name)
    for option, value in fields.items():
        field(page, option.replace("_", " ").title()).fill(value)
    with page.expect_response("**/block_documents/") as saved:
        page.get_by_role("button", name=re.compile("Save|Create")).last.click()
    return saved.value.ok


def test_quick_run_takes_one_click(stack, page):
    page.goto(f"deployments/deployment/{stack.deployment(DEMO)['id']}")
    page.get_by_role("button", name="Run", exact=True).click()
    with page.expect_response("**/create_flow_run") as created:
        page.get_by_role("menuitem", name="Quick run").click()
    run = created.value.json()["id"]
    wait_until(lambda: b'"_scenario":"01-ais-dark-near-cable"' in stack.output.read_bytes(), 90)
    assert stack.get(f"/flow_runs/{run}")["name"] == "01-ais-dark-near-cable → stdout · all events"
    stack.cancel(run)
    stack.ended(run)


def test_what_a_demo_needs_fits_a_small_screen(stack, page):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"deployments/deployment/{stack.deployment(DEMO)['id']}/run")
    choose_block(page, "Stdout", "stdout")
    block = page.get_by_role("button", name="Select a block")
    for shown in (
        page.get_by_label("Run Name"),
        field(page, "Scenario"),
        block,
        field(page, "Speed"),
    ):
        expect(shown).to_be_in_viewport(ratio=1, **WAIT)
    page.set_viewport_size({"width": 768, "height": 1024})
    expect(page.get_by_role("tab", name="Http")).to_be_in_viewport(ratio=1)


def test_a_run_from_the_form_reaches_a_block_made_in_the_ui_and_its_copy_shows_it(
    stack, page, hub, tmp_path
):
    scenario = append(tmp_path / "typed" / "a.ndjson", [*range(10), 700])
    manifest = f"streams:\n  '{HOSTILE}':\n    files: [a.ndjson]\n"
    (tmp_path / "typed" / "scenario.yaml").write_text(manifest)
    where = {"namespace": hub.namespace, "hub": hub.name, "custom_endpoint": hub.endpoint}
    assert save_block(page, "eventhub", "clicked", **where, ca_file=hub.ca_file)

    page.goto(f"deployments/deployment/{stack.deployment(DEMO)['id']}/run")
    page.get_by_label("Run Name").fill("board-demo")
    field(page, "Scenario").fill(scenario)
    choose_block(page, "EventHub", "clicked")
    page.get_by_role("tab", name="Change").first.click()
    field(page, "End").fill("+10m")
    page.get_by_role("tab", name="Change").nth(2).click()
    field(page, "Key").fill("n")
    run = submit(page)
    assert (stack.ended(run)["name"], hub.count) == ("Completed", 10)
    assert stack.get(f"/flow_runs/{run}")["name"] == "board-demo"

    (report,) = [it for it in stack.of_run("artifacts", run) if it["type"] == "markdown"]
    page.goto(f"artifacts/artifact/{report['id']}")
    cell = page.get_by_role("cell").first
    expect(cell).to_have_text(HOSTILE, **WAIT)
    assert cell.locator("*").count() == 0
    chart = page.get_by_role("img", name="Events over time")
    wait_until(lambda: chart.evaluate("image => image.naturalWidth"))

    page.goto(f"runs/flow-run/{run}")
    page.get_by_role("button", name=re.compile("More actions|Open menu")).first.click()
    page.get_by_role("menuitem", name="Copy to new run").click()
    expect_block(page, "EventHub", "clicked")
    expect(field(page, "End")).to_have_value("+10m")
    expect(field(page, "Key")).to_have_value("n")
    copy = submit(page)
    assert (stack.ended(copy)["name"], hub.count) == ("Completed", 20)
    assert stack.get(f"/flow_runs/{copy}")["name"] == "typed → clicked · until +10m"


def test_an_edited_deployment_shows_its_kafka_block_and_offset_again(stack, page, broker, tmp_path):
    broker.create_topic("ticks")
    assert save_block(page, "kafka", "typed-in", bootstrap_servers=broker.bootstrap_servers)
    deployment = stack.deployment(ON_DEMAND)["id"]
    with stack.restoring(ON_DEMAND):
        page.goto(f"deployments/deployment/{deployment}/edit")
        field(page, "Scenario").fill(steady(tmp_path, 100))
        choose_block(page, "Kafka", "typed-in")
        page.get_by_role("tab", name="Change").first.click()
        field(page, "Start").fill("+1s")
        page.get_by_role("button", name="Save").click()
        poll(lambda: stack.deployment(ON_DEMAND)["parameters"])
        page.goto(f"deployments/deployment/{deployment}/edit")
        expect_block(page, "Kafka", "typed-in")
        expect(field(page, "Start")).to_have_value("+1s")
        assert (stack.run(ON_DEMAND)["name"], broker.count()) == ("Completed", 50)


@pytest.mark.parametrize(
    ("kind", "fields", "reason"),
    [
        ("file", {"output": "events.ndjson"}, "must be an absolute path"),
        ("eventhub", {"namespace": "Endpoint=sb://standin.test/;SharedAccessKey=x"}, "SAS key"),
    ],
)
def test_a_block_that_cannot_work_is_refused_on_saving(page, tmp_path, kind, fields, reason):
    assert not save_block(page, kind, "unusable", **fields)
    expect(page.get_by_text(reason)).to_be_visible(**WAIT)
    assert "unusable" not in [block.name for block in saved_targets()]
    if kind == "file":
        field(page, "Output").fill(str(tmp_path / "events.ndjson"))
        page.get_by_label("Name", exact=True).fill("corrected")
        poll(lambda: _saves(page))
        assert destination_of("corrected").target.output == str(tmp_path / "events.ndjson")


def _saves(page):
    """Prefect's form needs one click to forget its errors, and another to save."""
    if "/create" in page.url:
        page.get_by_role("button", name=re.compile("Save|Create")).last.click()
        page.wait_for_timeout(1000)
    return "/create" not in page.url
