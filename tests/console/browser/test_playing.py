import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.console.browser.driving import button, drag_playhead, reads, show
from tests.standins import wait_until

HOUR_MS = 3_600_000
TOKEN = "correct-horse/battery+staple="
# A record's name, since Windows allows no markup in the name of a file.
MARKUP = "<img src=x onerror=document.title='run'><b>bold</b>"


@pytest.mark.slow
def test_a_whole_exercise_reaches_kafka(serve, broker, page):
    def received(count):
        expect(page.locator("#sent")).to_have_text(str(count))
        return [(record.topic, record.json()["hour"]) for record in broker.drain()]

    console = serve("--target", "kafka", *broker.options)
    page.goto(console.url)
    expect(page.get_by_text("No scenarios yet")).to_be_visible()

    for hour in range(5):
        console.write(
            f"drill/orders/{hour * HOUR_MS}_Order_{hour}.json", json.dumps({"hour": hour})
        )
    console.write("drill/noise/1_Static.json", '{"hour": -1}')
    expect(page.locator("#message-list li")).to_have_count(6)
    log = [{"topic": "radio", "offset": 0, "value": {"name": MARKUP, "hour": 2**64 + 1}}]
    console.write("drill/radio/log.json", json.dumps(log))
    page.locator("#message-list").get_by_text(MARKUP).click()
    expect(page.locator("#payload-title")).to_have_text(MARKUP)
    expect(page.locator("#payload-text")).to_contain_text(f'"{MARKUP}",\n  "hour": {2**64 + 1}')
    expect(page.locator("#stage img, #stage b")).to_have_count(0)

    for topic in ("noise", "radio"):
        page.get_by_role("switch", name=topic).uncheck()
    expect(page.locator("#message-list li")).to_have_count(5)
    button(page, "Play").click()
    assert received(1) == [("orders", 0)]
    expect(page.locator("#target-name")).to_have_text(f"kafka {broker.bootstrap_servers}")

    page.keyboard.press("Space")
    expect(page.locator("#state")).to_have_text("Paused")
    button(page, "Step").click()
    assert received(2)[1:] == [("orders", 1)]
    expect(page.locator("#message-list .next")).to_contain_text("Order 2")

    drag_playhead(page, 0.7)
    expect(page.locator("#message-list .next")).to_contain_text("Order 3")
    page.keyboard.press("n")
    assert received(3)[2:] == [("orders", 3)]

    page.keyboard.press("+")
    expect(page.locator("#speeds [aria-pressed=true]")).to_have_text(re.compile("^2"))
    button(page, "Max").click()
    page.keyboard.press("Space")
    expect(page.locator("#state")).to_have_text("Ended")
    assert received(4) == [("orders", hour) for hour in (0, 1, 3, 4)]

    page.get_by_label("Pick Order 2").check()
    page.get_by_label("Pick Order 0").check()
    button(page, "Send 2").click()
    expect(page.locator("#toast")).to_contain_text("Sent 2 messages")
    assert received(4)[4:] == [("orders", 0), ("orders", 2)]


def test_space_plays_after_a_click_but_works_a_control_that_has_the_focus(console, page):
    show(page, console, console.record("spaced", a=[0, 600], b=[0, 600]))
    switch = page.get_by_role("switch").last
    page.locator("label", has=switch).last.click(position={"x": 60, "y": 10})
    page.keyboard.press("Space")
    expect(page.locator("#state")).to_have_text("Playing")
    expect(switch).not_to_be_checked()

    switch.focus()
    page.keyboard.press("Space")
    expect(switch).to_be_checked()
    expect(page.locator("#state")).to_have_text("Playing")


def test_a_late_answer_does_not_undo_what_the_websocket_has_told(console, page):
    def answer_late(route):
        earlier = console.get(f"/plays/{play['id']}")
        route.fetch()
        expect(page.locator("#sent")).to_have_text("1")
        console.wait_for(play, sent=1)
        route.fulfill(json=earlier)

    play = console.post(f"/sessions/{console.record('overtaken', a=[0, 60])}", paused=True)
    show(page, console, "overtaken")
    expect(page.locator("#state")).to_have_text("Paused")
    page.route("**/step", answer_late)
    with page.expect_request_finished(lambda request: request.url.endswith("/step")):
        button(page, "Step").click()
    page.wait_for_timeout(300)
    assert page.locator("#sent").inner_text() == "1"


def test_the_ship_is_dark_wherever_the_playhead_is_dropped(console, page):
    def pixels():
        return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")

    page.goto(f"{console.url}#session=01-ais-dark-near-cable")
    expect(page.locator("#map")).to_be_visible()
    at_start = pixels()
    drag_playhead(page, 0.5)
    expect(page.locator("#silent")).to_contain_text(re.compile("VELDRA MERIDIAN.*since 05:40:00"))
    assert pixels() != at_start
    expect(page.locator("#message-list .next")).to_contain_text(re.compile("05:5[45]"))
    for share in (0.9, 0.1):
        drag_playhead(page, share)
        expect(page.locator("#silent")).to_be_empty()
    assert console.get("/plays") == []


def test_locked_faulty_and_disconnected_states(serve, page):
    console = serve("--token", TOKEN, "--clock-silence", "0.1s")
    console.write("drill/orders/1_Whole.json", "{}")
    page.goto(console.url)
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("#message-list")).to_contain_text("Whole")

    console.write("drill/orders/2_Half.json", "{")
    expect(page.locator("#sessions")).to_contain_text("1 file with a fault")
    expect(page.locator("#faults")).to_contain_text("orders/2_Half.json")

    console.http.headers["authorization"] = f"Bearer {TOKEN}"
    console.post("/clock", timeElapsed=0, trialTimeSpeed=1)
    expect(page.locator("#clock")).to_contain_text("silent")

    console.process.terminate()
    expect(page.locator("#offline")).to_be_visible()
    wait_until(lambda: console.process.poll() is not None)
    serve("--token", TOKEN, port=console.port)
    expect(page.locator("#offline")).to_be_hidden()


def test_the_api_pages_need_no_network(console, page):
    page.goto(f"{console.url}api-docs/")
    expect(page.get_by_text("Play Session")).to_be_visible()


def test_a_whole_play_by_keyboard(console, sent, page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def tab_to(control, most):
        for _ in range(most):
            if control.evaluate("it => it === document.activeElement"):
                break
            press("Tab")
        expect(control).to_be_focused()

    session = console.record("keyboard", a=range(0, 30_000, 100))
    page.goto(console.url)
    expect(page.locator("#message-list li").first).to_be_visible()
    tab_to(page.locator(".session", has_text=session), len(console.get("/sessions")) + 1)
    press("Enter")
    expect(button(page, "Play")).to_be_focused()
    outline = button(page, "Play").evaluate("it => getComputedStyle(it).outline")
    assert outline == "rgb(232, 238, 247) solid 2px"
    press("Space")
    reads(page, state="Playing", sent="1")
    press("Space", "n", "Shift+ArrowRight", "n")
    reads(page, state="Paused", sent="3")
    assert sent("at") == [0, 100, 3100]

    tab_to(speed := page.locator("#speeds button").nth(5), 10)
    press("Enter")
    expect(speed).to_have_attribute("aria-pressed", "true")
    expect(speed).to_be_focused()
    press("/", *"276500", "Enter")
    expect(page.locator("#message-list li")).to_have_count(1)
    tab_to(page.locator("#message-list button"), 6)
    press("Enter")
    expect(button(page, "Play from here")).to_be_visible()
    tab_to(button(page, "Play from here"), 2)
    press("Enter")
    assert wait_until(lambda: sent("at")[3:])[0] == 700
    press("s")
    reads(page, state="Stopped")


def test_the_map_zooms_by_button_key_and_touch(console, page):
    def changes(act):
        before = canvas.evaluate("it => it.toDataURL()")
        act()
        wait_until(lambda: canvas.evaluate("it => it.toDataURL()") != before)

    def pinch():
        touch, box = page.context.new_cdp_session(page), canvas.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for kind, reach in (("touchStart", 20), ("touchMove", 90)):
            points = [{"id": 0, "x": x, "y": y}, {"id": 1, "x": x + reach, "y": y}]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    show(page, console, "03-loitering-critical-infra")
    canvas = page.locator("canvas")
    wait_until(lambda: canvas.evaluate("it => it.width") > 300)
    changes(button(page, "Zoom the map in").click)
    changes(lambda: canvas.press("-"))
    changes(pinch)
    assert "03-loitering-critical-infra" not in console.get("/settings")


def test_a_sensor_that_leaves_raises_no_alarm_for_what_it_saw(console, page):
    def reports(topic, **last_seconds):
        lines = (
            json.dumps(
                {"timestamp": 1742275800 + at, "name": name, "lat": 57 + at / 1e3, "lon": 19}
            )
            for name, last in last_seconds.items()
            for at in range(0, last, 5)
        )
        console.write(f"leaving/{topic}.ndjson", "\n".join(lines))

    reports("ais", Tern=600, Gull=100)
    reports("drone", one=100, two=95, three=100)
    console.settle("leaving")
    console.set("leaving", offset=500)
    show(page, console, "leaving")
    expect(page.locator("#silent li")).to_have_text([re.compile("^Gull silent on ais")])


@pytest.mark.parametrize("size", [(1280, 720), (768, 1024)], ids=str)
def test_an_alarm_covers_no_track(console, page, size):
    bright_pixels = """(canvas, bottom) => {
        const rows = bottom - canvas.getBoundingClientRect().top;
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, rows);
        return data.filter((green, at) => at % 4 === 1 && green > 190 && data[at + 2] > 200).length;
    }"""
    page.set_viewport_size({"width": size[0], "height": size[1]})
    session = "dark-" + str(size[0])
    shutil.copytree(console.folder / "01-ais-dark-near-cable", console.folder / session)
    console.settle(session)
    console.set(session, offset=2240)
    show(page, console, session)
    alarm, canvas = page.locator("#silent li").bounding_box(), page.locator("canvas")
    assert canvas.evaluate(bright_pixels, alarm["y"] + 200) > 0
    assert canvas.evaluate(bright_pixels, alarm["y"] + alarm["height"]) == 0
