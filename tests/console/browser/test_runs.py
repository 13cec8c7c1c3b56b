"""The console of `playhead up`, against its real Prefect server."""

import re
from dataclasses import asdict, replace

import httpx
import pytest
from playwright.sync_api import expect

from playhead.deployments.runs import RunLink, RunStatus
from tests.console.browser.driving import button
from tests.orchestration.stack import Stack, poll

pytestmark = pytest.mark.slow

LONG_MS = 120_000


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("runs")) as running:
        yield running


@pytest.fixture
def api(stack):
    with httpx.Client(base_url=f"http://127.0.0.1:{stack.console_port}/api/v1", timeout=60) as it:
        yield it


def start_run(page):
    """The new run's card, and its id."""
    with page.expect_response(lambda it: it.request.method == "POST") as started:
        button(page, "Start run").click()
    link = started.value.json()
    return page.locator(".run", has=page.locator(f"a[href$='{link['id']}']")), link["id"]


def test_a_flow_run_is_started_linked_and_steered(stack, api, page):
    page.goto(f"http://127.0.0.1:{stack.console_port}")
    expect(page.locator("#message-list li").first).to_be_visible()
    run, run_id = start_run(page)
    expect(run).to_contain_text(re.compile(r"[1-9]\d* of 3,501 sent to stdout"), timeout=LONG_MS)
    run.get_by_role("button", name="Pause").click()
    expect(run.locator(".pill")).to_have_text("Paused")
    in_prefect = stack.api.get(f"/flow_runs/{run_id}").json()
    assert in_prefect["state_type"] == "PAUSED"
    expect(run.get_by_role("link")).to_have_text(in_prefect["name"])

    run.get_by_label("Seek the run").click()
    expect(run).to_contain_text("24:58 of 49:56")
    run.get_by_label("Speed of the run").select_option("600")
    poll(lambda: api.get(f"/runs/{run_id}").json()["speed"] == 600)
    run.get_by_role("button", name="Resume").click()
    expect(run.locator(".pill")).to_have_text("Completed", timeout=LONG_MS)

    assert 1700 < api.get(f"/runs/{run_id}").json()["sent"] < 2000  # the seek passed over half
    assert api.post(f"/runs/{run_id}/pause").status_code == 409
    prefect = page.context.browser.new_page()
    prefect.goto(run.get_by_role("link").get_attribute("href"))
    expect(prefect.get_by_text(in_prefect["name"]).first).to_be_visible()
    prefect.close()


def test_a_finished_run_shows_what_verify_found_or_why_it_failed(stack, api, page):
    stack.connect("kept", "--target", "file", "--output", stack.folder / "kept.ndjson")
    api.patch("/settings/04-harbour-exercise", json={"speed": None, "end": 30})
    page.goto(f"http://127.0.0.1:{stack.console_port}#session=04-harbour-exercise")
    page.get_by_label("Target block").select_option("kept")
    page.get_by_label("Verify that it arrived").check()
    run, run_id = start_run(page)
    expect(run.locator(".verdict:not(.fault)")).to_be_visible(timeout=LONG_MS)
    status = poll(lambda: (it := api.get(f"/runs/{run_id}").json())["is_over"] and it)
    lines = len((stack.folder / "kept.ndjson").read_bytes().splitlines())
    assert 0 < lines == status["verified"]["counts"]["found"] < 136
    expect(run).to_contain_text(status["verified"]["headline"])

    again, _ = start_run(page)
    expect(again.locator(".fault").first).to_contain_text("never overwritten", timeout=LONG_MS)
    assert " --" not in again.inner_text()


def test_a_card_shows_no_speed_until_its_run_has_told_one_and_counts_retries(stack, page):
    link = RunLink("1", "drill", stack.url)
    told = [RunStatus(link, "drill", "Running", is_over=False, target="dead")]
    page.route("**/api/v1/runs", lambda route: route.fulfill(json=[asdict(told[-1])]))
    page.goto(f"http://127.0.0.1:{stack.console_port}")
    expect(page.locator(".run")).to_contain_text("0 sent to dead")
    expect(page.get_by_label("Speed of the run")).to_be_hidden()
    expect(page.get_by_label("Seek the run")).to_be_hidden()
    told.append(replace(told[0], length=60, speed=1, retries=7, error="Connection refused"))
    expect(page.locator(".run")).to_contain_text("00:00 of 01:00 · 7 retries")
    expect(page.get_by_label("Speed of the run")).to_be_visible()
    expect(page.get_by_label("Speed of the run")).to_have_value("1")


def test_stop_all_plays_stays_on_the_screen_below_many_cards(stack, api, page):
    links = [RunLink(str(number), "drill", stack.url) for number in range(9)]
    told = [asdict(RunStatus(link, "drill", "Cancelled", is_over=True)) for link in links]
    page.route("**/api/v1/runs", lambda route: route.fulfill(json=told))
    for _ in range(4):
        api.post("/sessions/04-harbour-exercise", json={"paused": True}).raise_for_status()
    page.goto(f"http://127.0.0.1:{stack.console_port}")
    expect(page.locator(".card")).to_have_count(13)
    expect(button(page, "Stop all plays")).to_be_in_viewport(ratio=1)
    expect(page.locator(".run").first).to_be_in_viewport(ratio=1)
    button(page, "Stop all plays").click()
    expect(page.locator("#plays")).to_be_hidden()


def test_a_run_is_cancelled_and_bad_requests_are_refused(api):
    session = {"session": "04-harbour-exercise"}
    assert api.post("/runs", json=session | {"target_block": "none"}).status_code == 404
    assert api.post("/runs", json=session | {"stream": ["none"]}).status_code == 404
    assert api.get("/runs/00000000-0000-0000-0000-000000000000").status_code == 404
    path = f"/runs/{api.post('/runs', json=session).json()['id']}"
    poll(lambda: api.get(path).json()["sent"])
    assert api.delete(path).status_code == 202
    poll(lambda: api.get(path).json()["state"] == "Cancelled")
