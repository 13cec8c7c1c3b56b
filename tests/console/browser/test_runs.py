import os

import pytest
from playwright.sync_api import expect

from tests.orchestration.stack import Stack


@pytest.mark.skipif(not os.environ.get("SLOW_TESTS"), reason="starts Prefect: set SLOW_TESTS=1")
def test_a_flow_run_is_started_linked_and_steered(tmp_path, page):
    with Stack(tmp_path) as stack:
        url = f"http://127.0.0.1:{stack.console_port}"
        page.goto(url)
        page.get_by_role("button", name="Start run").click()
        run = page.locator(".run")
        run.get_by_role("button", name="Pause").click(timeout=120_000)
        expect(run.locator(".pill")).to_have_text("Paused")
        run.get_by_label("Seek the run").click()
        expect(run).to_contain_text("24:58 of 49:56")
        run.get_by_label("Speed of the run").select_option("600")
        run.get_by_role("button", name="Resume").click()
        expect(run.locator(".pill")).to_have_text("Completed")

        (status,) = page.request.get(f"{url}/api/v1/runs").json()
        assert 1700 < status["sent"] < 2000  # of 3,501: the seek passed over half
        assert page.request.post(f"{url}/api/v1/runs/{status['link']['id']}/pause").status == 409
        prefect = page.context.browser.new_page()
        prefect.goto(run.get_by_role("link").get_attribute("href"))
        expect(prefect.get_by_text(status["link"]["name"]).first).to_be_visible()
        prefect.close()
