import pytest
from playwright.sync_api import expect

from tests.console.serving import chromium
from tests.orchestration.recordings import append
from tests.orchestration.stack import DEMO
from tests.standins import wait_until

pytestmark = pytest.mark.xdist_group("prefect")

HOSTILE = "<b>bold [link](x) www.standin.test"


def test_quick_run_takes_one_click(stack):
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{stack.url}/v2/deployments/deployment/{stack.deployment(DEMO)['id']}")
        page.get_by_role("button", name="Run", exact=True).click(timeout=90_000)
        with page.expect_response("**/create_flow_run") as created:
            page.get_by_role("menuitem", name="Quick run").click()
        run = created.value.json()["id"]
    wait_until(lambda: b'"_scenario":"01-ais-dark-near-cable"' in stack.output.read_bytes(), 90)
    stack.cancel(run)
    stack.ended(run)


def test_a_run_from_the_form_reaches_the_chosen_block_and_leaves_a_report(
    stack, hub, hub_block, tmp_path
):
    scenario = append(tmp_path / "typed" / "a.ndjson", range(10))
    manifest = f"streams:\n  '{HOSTILE}':\n    files: [a.ndjson]\n"
    (tmp_path / "typed" / "scenario.yaml").write_text(manifest)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        page.set_default_timeout(90_000)
        page.goto(f"{stack.url}/v2/deployments/deployment/{stack.deployment(DEMO)['id']}/run")
        page.get_by_label("Scenario (Optional)", exact=True).fill(scenario)
        page.get_by_role("tab", name="EventHub").click()
        page.get_by_role("button", name="Select a block").click()
        page.get_by_role("option", name=hub_block).click()
        with page.expect_response("**/create_flow_run") as created:
            page.get_by_role("button", name="Submit").click()
        run = created.value.json()["id"]
        assert (stack.ended(run)["name"], hub.count) == ("Completed", 10)

        (report,) = [it for it in stack.of_run("artifacts", run) if it["type"] == "markdown"]
        page.goto(f"{stack.url}/v2/artifacts/artifact/{report['id']}")
        cell = page.get_by_role("cell").first
        expect(cell).to_have_text(HOSTILE, timeout=90_000)
        assert cell.locator("*").count() == 0
        chart = page.get_by_role("img", name="Events over time")
        wait_until(lambda: chart.evaluate("image => image.naturalWidth"))
