"""A play can always be stopped, and what went wrong stays on the screen."""

import json
import re
import sys

import psutil
import pytest
from playwright.sync_api import expect

from tests.console.browser.driving import HOUR, button, choose, reads, show, stays
from tests.standins import wait_until

SOME = re.compile(r"^[1-9]")


def says(page, text):
    expect(page.locator("#notices")).to_contain_text(text)


def stop(page):
    button(page, "Stop").click()
    reads(page, state="Stopped")


def test_stop_waits_for_no_send(troubled, endpoint, page):
    console = troubled
    other = console.post(f"/sessions/{console.record('other', a=[0, HOUR])}", target="file")
    show(page, console, console.record("down", a=[0]))
    endpoint.faults.during(503)
    choose(page, 0)
    button(page, "Send now").click()
    wait_until(lambda: endpoint.faults.fired)
    button(page, f"Stop play {other['id']}").click()
    wait_until(lambda: console.get("/plays") == [])
    expect(button(page, "Send now")).to_be_disabled()  # it is still being tried
    button(page, "Stop all plays").click()
    says(page, "took only 0 of 1 before it was stopped")


def test_play_straight_after_stop_goes_on_with_what_was_not_taken(troubled, endpoint, page):
    def plays():
        return [(it["id"], it["state"]) for it in console.get("/plays")]

    console = troubled
    show(page, console, console.record("hasty", a=[0, HOUR]))
    endpoint.faults.during(503)
    button(page, "Play").click()
    says(page, "Retrying")
    ((first, _),) = plays()
    page.keyboard.press("s")
    page.keyboard.press("Space")
    wait_until(lambda: plays() == [(first + 1, "playing")])
    endpoint.faults.clear()
    reads(page, sent="1")


def test_a_play_to_a_closed_port_can_be_stopped_and_the_reason_stays(troubled, page):
    address = troubled.get("/summaries")["targets"]["kafka"]
    show(page, troubled, troubled.record("nowhere", a=[0]))
    page.get_by_label("Target", exact=True).select_option("kafka")
    button(page, "Play").click()
    reads(page, state="Connecting", retries=SOME)
    says(page, "Retrying")
    stop(page)
    page.reload()
    says(page, re.compile(f"Its last fault.*{address}"))


@pytest.mark.parametrize("harm", ["broken", "renamed"])
def test_a_play_stays_steerable_when_its_scenario_is_not(console, page, harm):
    session = show(page, console, console.record(f"to-be-{harm}", a=[0, HOUR]))
    button(page, "Play").click()
    reads(page, sent="1")
    (play,) = console.get("/plays")
    if harm == "broken":
        console.write(f"{session}/scenario.yaml", "title: [")
        expect(page.locator("#blank")).to_contain_text("cannot be read")
    else:
        (console.folder / session).rename(console.folder / "was-renamed")
        expect(page.locator("#sessions")).not_to_contain_text(session)
    button(page, f"Pause play {play['id']}").click()
    console.wait_for(play, state="paused")
    button(page, f"Stop play {play['id']}").click()
    wait_until(lambda: console.get("/plays") == [])


def test_an_edited_message_shows_its_new_text_and_loses_its_tick(console, page):
    for name in ("1_First", "2_Second"):
        console.write(f"edited/orders/{name}.json", '{"text": "old"}')
    console.settle("edited")
    show(page, console, "edited")
    choose(page, 0)
    for label in ("Pick First", "Pick Second"):
        page.get_by_label(label).check()
    console.write("edited/orders/1_First.json", '{"text": "new"}')
    expect(page.locator("#payload-text")).to_contain_text("new")
    expect(button(page, "Send 1")).to_be_visible()
    button(page, "Clear selection").click()
    expect(page.get_by_label("Pick Second")).not_to_be_checked()


def test_play_from_here_plays(console, sent, page):
    show(page, console, console.record("from-here", a=[0, HOUR, 2 * HOUR]))
    choose(page, 1)
    button(page, "Play from here").click()
    reads(page, state="Playing", sent="1")
    assert sent("at") == [HOUR]


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of another process's files")
def test_a_full_or_deleted_file_fails_the_play_and_no_line_is_torn(serve, page, tmp_path):
    console = serve("--target", "file", "--output", "out.ndjson")
    output, process = tmp_path / "out.ndjson", psutil.Process(console.process.pid)
    session = console.record("full", a=range(0, 4 * HOUR, HOUR), off=[5])
    console.write("full/a.ndjson", "\n".join(
        json.dumps({"timestamp": 1742275800 + at * HOUR, "at": at, "pad": "x" * 10_000})
        for at in range(4)
    ))  # fmt: skip
    console.settle(session)
    show(page, console, session)
    page.get_by_role("switch", name="off").click()
    button(page, "Step").click()
    reads(page, sent="1")

    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (15_000, limits[1]))
    button(page, "Step").click()
    reads(page, state="Failed", sent="1")
    says(page, "cannot be written")
    expect(page.get_by_role("switch", name="off")).not_to_be_checked()
    process.rlimit(psutil.RLIMIT_FSIZE, limits)
    button(page, "Step").click()
    reads(page, state="Paused", sent="1")
    assert [json.loads(line)["at"] for line in output.read_text().splitlines()] == [0, 1]

    output.unlink()
    button(page, "Step").click()
    reads(page, state="Failed", sent="1")
    says(page, "was deleted")


@pytest.mark.slow
def test_lag_retries_and_stop_against_a_slow_throttling_and_dead_hub(serve, hub, page):
    console = serve("--target", "eventhub", *hub.options)
    show(page, console, console.record("hub", a=[at / 5 for at in range(3000)]))
    button(page, "Play").click()
    reads(page, sent=SOME, retries="0")

    hub.faults.during("stall")
    expect(page.locator("#lag.alarm")).to_be_visible()
    says(page, "does not answer")
    hub.faults.clear()
    expect(page.locator("#lag.alarm")).to_be_hidden()

    hub.retry_after = 1
    hub.faults.during("throttle")
    reads(page, retries=SOME)
    says(page, "Retrying")
    stop(page)
    hub.faults.clear()
    stored = stays(page, lambda: len(hub.events))
    reads(page, sent=str(stored))

    button(page, "Play").click()
    wait_until(lambda: len(hub.events) > stored)
    hub.stop_listening()
    hub.close_connections()
    reads(page, retries=SOME)
    stop(page)
    says(page, "Its last fault")
    seconds = [event.json()["at"] for event in hub.events]
    assert seconds == [at / 5 for at in range(len(seconds))]


@pytest.mark.slow
def test_lag_and_stop_when_the_broker_dies(serve, broker, page):
    console = serve("--target", "kafka", *broker.options)
    show(page, console, console.record("broker", a=[at / 5 for at in range(3000)]))
    button(page, "Play").click()
    reads(page, sent=SOME)
    broker.stop("KILL")
    try:
        expect(page.locator("#lag.alarm")).to_be_visible()
        says(page, broker.bootstrap_servers)
        stop(page)
    finally:
        broker.start()
    acknowledged = int(page.locator("#sent").inner_text())
    button(page, "Play").click()
    wait_until(lambda: broker.count() > acknowledged + 5, 60)
    stop(page)
    seconds = sorted({record.json()["at"] for record in broker.drain("a")})
    assert seconds == [at / 5 for at in range(len(seconds))]


@pytest.mark.slow
def test_the_clock_topic_is_shown_and_followed(serve, broker, page):
    broker.create_topic("clock", 1)
    console = serve("--target", "kafka", *broker.options, "--clock-topic", "clock")
    show(page, console, console.record("trial", a=[10, 20, 30]))
    reads(page, clock="Waiting for the clock")
    button(page, "Follow clock").click()
    expect(button(page, "Follow clock")).to_have_attribute("aria-pressed", "true")
    broker.produce("clock", [{"value": b'{"timeElapsed": 15000, "trialTimeSpeed": 0}'}])
    reads(page, clock="Clock 00:15 · paused", sent="2")
    broker.produce("clock", [{"value": b"tick"}])
    says(page, "holds no clock message")
