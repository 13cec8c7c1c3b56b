"""Nothing is sent but by Play, Step, Send or a live clock that is followed."""

import pytest
from playwright.sync_api import expect

from tests.console.browser.driving import (
    HOUR,
    button,
    choose,
    drag_playhead,
    point_at,
    reads,
    show,
    stays,
)
from tests.standins import wait_until


def test_play_holds_from_grab_to_release(console, sent, page):
    session = console.record("dragged", a=range(0, 10 * HOUR, 2))
    console.set(session, speed=60)
    show(page, console, session)
    button(page, "Play").click()
    wait_until(sent)
    point_at(page, 0.2)
    page.mouse.down()
    reads(page, state="Paused")
    (play,) = console.get("/plays")
    console.wait_for(play, sent=play["position"])
    point_at(page, 0.8)
    held = stays(page, lambda: sent("at"))
    page.mouse.up()
    reads(page, state="Playing")
    after = wait_until(lambda: sent("at")[len(held) :])
    assert held == list(range(0, 2 * len(held), 2))
    assert after[0] == pytest.approx(8 * HOUR, abs=120)


def test_play_holds_while_an_arrow_key_is_down(console, page):
    show(page, console, console.record("nudged", a=[0, HOUR]))
    button(page, "Play").click()
    reads(page, state="Playing")
    page.keyboard.down("ArrowRight")
    reads(page, state="Paused")
    page.keyboard.up("ArrowRight")
    reads(page, state="Playing")
    assert console.get("/plays")[0]["offset"] > HOUR / 100
    page.keyboard.down("ArrowRight")
    reads(page, state="Paused")
    page.evaluate("dispatchEvent(new Event('blur'))")
    reads(page, state="Playing")
    page.keyboard.up("ArrowRight")


def test_loop_waits_for_play_and_asks_before_it_floods(console, sent, page):
    show(page, console, console.record("looped", a=[0, 1, 2]))
    button(page, "Max").click()
    button(page, "Play").click()
    reads(page, state="Ended", sent="3")
    expect(button(page, "Step")).to_be_disabled()

    button(page, "Loop").click()
    button(page, "Cancel").click()
    assert stays(page, lambda: console.get("/plays")[0]["loop"]) is False
    button(page, "Loop").click()
    button(page, "Loop at Max").click()
    expect(button(page, "Loop")).to_have_attribute("aria-pressed", "true")
    assert stays(page, lambda: len(sent())) == 3

    page.reload()
    button(page, "Play").click()
    expect(page.get_by_role("dialog")).to_contain_text("Loop at Max?")
    page.keyboard.press("Escape")
    assert stays(page, lambda: len(sent())) == 3


@pytest.mark.parametrize("ending", ["Stop", "Stop all plays"])
def test_settings_position_and_figures_stay_and_every_tab_shows_them(console, sent, page, ending):
    session = console.record(f"kept-{len(ending)}", a=[0, HOUR, 2 * HOUR], b=[1, HOUR + 1])
    first, second = tabs = [page, page.context.new_page()]
    for tab in tabs:
        show(tab, console, session)
    first.bring_to_front()  # a tab behind another draws once a second, and clicks wait for that
    button(first, "Step").click()
    first.get_by_role("switch", name="b", exact=True).click()
    button(first, "10×").click()  # noqa: RUF001
    button(first, "Step").click()
    reads(second, sent="2")
    second.bring_to_front()
    button(second, ending).click()
    first.bring_to_front()
    for tab in tabs:
        reads(tab, state="Stopped", sent="2", now="06:30:00")
        expect(tab.get_by_role("switch", name="b", exact=True)).not_to_be_checked()
        expect(button(tab, "10×")).to_have_attribute("aria-pressed", "true")  # noqa: RUF001
    button(first, "Step").click()
    assert wait_until(lambda: sent("at")[2:]) == [2 * HOUR]


def test_settings_and_figures_outlast_the_server(serve, page):
    console = serve()
    show(page, console, console.record("restarted", a=[0, HOUR, 2 * HOUR], b=[1]))
    page.get_by_role("switch", name="b", exact=True).click()
    button(page, "Step").click()
    button(page, "Step").click()
    reads(page, sent="2")
    console.process.terminate()
    expect(page.locator("#offline")).to_be_visible()
    console.process.wait()
    serve(port=console.port)
    page.reload()
    reads(page, state="Stopped", sent="2", now="06:30:00")
    expect(page.get_by_role("switch", name="b", exact=True)).not_to_be_checked()


def test_a_second_play_is_shown_with_its_own_controls(console, page):
    session = show(page, console, console.record("twice", a=[0, HOUR]))
    button(page, "Play").click()
    reads(page, state="Playing")
    other = console.post(f"/sessions/{session}")
    button(page, "Pause").click()
    reads(page, state="Paused")
    expect(page.locator("#notices")).to_contain_text(f"Play {other['id']} of this scenario")
    button(page, f"Pause play {other['id']}").click()
    console.wait_for(other, state="paused")
    expect(page.locator("#notices")).to_be_empty()


def test_a_double_click_sends_once_and_marks_the_row(console, sent, page):
    show(page, console, console.record("doubled", a=[0, 1, 2, 3]))
    marks = page.locator("#message-list .mark")
    choose(page, 0)
    button(page, "Send now").dblclick(delay=60)
    expect(marks).to_have_text(["Sent", "", "", ""])
    for row in (1, 2, 3):
        page.locator("#message-list input").nth(row).check()
    button(page, "Send 3").dblclick()
    expect(marks).to_have_text(["Sent"] * 4)
    assert stays(page, lambda: sent("at")) == [0, 1, 2, 3]


def test_a_held_enter_sends_once(console, sent, page):
    show(page, console, console.record("leant-on", a=[0, 1]))
    choose(page, 0)
    button(page, "Send now").focus()
    for _ in range(3):
        page.keyboard.down("Enter")
        expect(page.locator("#message-list .mark").first).to_have_text("Sent")
        expect(button(page, "Send now")).to_be_enabled()
    page.keyboard.up("Enter")
    assert stays(page, lambda: sent("at")) == [0]


def test_the_second_click_of_a_double_click_plays_nothing(console, sent, page):
    def double_click(name, state, count):
        """However quickly the server has answered the first click."""
        button(page, name).click()
        reads(page, state=state, sent=str(count))
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        assert stays(page, lambda: (len(sent()), page.inner_text("#state"))) == (count, state)

    show(page, console, console.record("clicked-twice", a=[0, HOUR, 2 * HOUR]))
    choose(page, 1)
    double_click("Play from here", "Playing", 1)
    double_click("Pause", "Paused", 1)
    button(page, "Max").click()
    double_click("Play", "Ended", 2)


def test_a_tick_goes_when_its_topic_is_switched_off(console, sent, page):
    show(page, console, console.record("ticked", a=[0], b=[1]))
    for row in (0, 1):
        page.locator("#message-list input").nth(row).check()
    choose(page, 1)
    page.get_by_role("switch", name="b", exact=True).click()
    expect(button(page, "Send now")).to_be_hidden()
    button(page, "Send 1").click()
    expect(page.locator("#toast")).to_contain_text("Sent 1 message")
    assert sent("at") == [0]


def test_a_silent_clock_drives_no_new_play_and_a_reset_clears_it(console, sent, page):
    show(page, console, console.record("yesterday", a=[0, 10, 20]))
    console.post("/clock", timeElapsed=70_000, trialTimeSpeed=1)
    expect(page.locator("#clock")).to_contain_text("silent")
    button(page, "Follow clock").click()
    expect(button(page, "Follow clock")).to_have_attribute("aria-pressed", "true")
    drag_playhead(page, 0.25)
    wait_until(lambda: (it := console.get("/plays")[0])["offset"] > 4 and it["follow_clock"])
    assert stays(page, sent) == []
    console.post("/clock", timeElapsed=10_000, trialTimeSpeed=0)
    assert wait_until(lambda: sent("at")) == [10]
    button(page, "Stop all plays").click()
    expect(page.locator("#clock")).to_be_hidden()


def test_a_clock_that_is_ahead_sends_no_burst_without_asking(troubled, page):
    console = troubled
    show(page, console, console.record("held", a=range(60)))
    console.post("/clock", timeElapsed=40_500, trialTimeSpeed=0)

    def state():
        (play,) = console.get("/plays")
        return play["sent"], play["position"], play["follow_clock"]

    button(page, "Follow clock").click()
    button(page, "Skip them").click()
    wait_until(lambda: state() == (0, 41, True))
    choose(page, 4)
    chosen = int(page.locator("#payload-text .literal").last.inner_text())
    button(page, "Play from here").click()
    button(page, "Stay paused").click()
    assert stays(page, state) == (0, chosen, False)
    button(page, "Follow clock").click()
    button(page, "Send them").click()
    wait_until(lambda: state() == (41 - chosen, 41, True))
