"""Bringing one's own data, finding things in it, and choosing what is played."""

import json
import re
import shlex

from playwright.sync_api import expect

from tests.console.browser.driving import (
    HOUR,
    button,
    choose,
    drag_playhead,
    enter,
    reads,
    show,
    stays,
)
from tests.standins import wait_until

DAY = 24 * HOUR
METERS = "Seen,meter,kwh\n" + "".join(
    f"2025-03-18T{hour:02}:00:00,{name},{hour * factor}\n"
    for hour in range(10)
    for name, factor in (("north", 1.5), ("south", 20))
)


def test_a_dropped_csv_offers_its_time_field_and_is_plotted(console, page):
    page.goto(console.url)
    console.write("meters.csv", METERS)
    page.locator(".session", has_text="meters").click()
    expect(page.locator("#blank")).to_contain_text('"meter":"north"')
    lines = page.locator(".advice .row pre").inner_text()
    assert "--" not in page.locator("#blank").inner_text().replace(str(console.folder), "")

    button(page, "Use Seen").click()
    reads(page, plot_field="kwh", plot_by=re.compile("^by meter"))
    drag_playhead(page, 0.5)
    expect(page.locator("#plot-keys li")).to_have_text(["north6", "south80"])
    expect(page.locator("#plot-lines path")).to_have_count(2)

    button(page, "Undo").click()
    expect(button(page, "Use Seen")).to_be_visible()
    manifest = console.write("scenario.yaml", lines)
    expect(page.locator("#subtitle")).to_contain_text("20 events")
    manifest.unlink()


def test_a_link_in_an_open_tab_opens_a_scenario_that_is_still_to_appear(console, page):
    show(page, console, console.record("at-hand", a=[0]))
    page.goto(f"{console.url}#session=to-come")
    console.record("to-come", a=[0])
    reads(page, title="to-come")


def test_a_flat_folder_is_one_topic_and_untimed_messages_say_so(console, page):
    files = {"0000_Start.json": "{}", "1000_Alert.xml": "<a/>", "Spare.json": "{}"}
    for name, content in files.items():
        console.write(f"flat/{name}", content)
    console.settle("flat")
    show(page, console, "flat")
    expect(page.get_by_role("switch")).to_have_count(1)
    times = page.locator("#message-list time").all_inner_texts()
    assert sorted(times) == ["00:00.000", "00:01.000", "untimed"]


def test_every_broken_file_is_counted(console, page):
    for number in range(71):
        console.write(f"seventy/orders/{number}.json", "{" if number else "{}")
    console.settle("seventy")
    show(page, console, "seventy")
    expect(page.locator("#sessions")).to_contain_text("70 files with a fault")
    expect(page.locator("#faults")).to_contain_text("20 more files")


def test_search_go_to_dates_and_zoom(console, page):
    show(page, console, console.record("three-days", a=range(0, 3 * DAY, 100)))
    rows = page.locator("#message-list li")
    expect(page.locator("#ruler strong")).to_contain_text(["03-18", "03-19", "03-20"])
    enter(page, "Search", "1742475900")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("03-20 13:05:00")
    enter(page, "Go to time", "03-19 05:30")
    expect(rows.first).to_contain_text("03-19 05:30:00")
    reads(page, now="05:30:00")

    for _ in range(7):
        button(page, "Zoom in").click()
    expect(page.locator("#ruler")).to_contain_text("05:35")
    enter(page, "Go to time", "yesterday")
    expect(page.locator("#toast")).to_contain_text("Give a time from 03-18 05:30:00")
    assert console.get("/plays") == []


def test_the_list_stays_where_it_was_scrolled_when_a_file_is_saved(console, page):
    session = show(page, console, console.record("scrolled", a=range(500)))
    listing = page.locator("#message-list")
    drag_playhead(page, 1)
    expect(listing).to_contain_text("05:38:19")
    page.set_viewport_size({"width": 1280, "height": 1000})
    assert stays(page, lambda: button(page, "Live").get_attribute("aria-pressed")) == "true"
    listing.evaluate("list => list.scrollTop = 90")
    expect(button(page, "Live")).to_have_attribute("aria-pressed", "false")
    console.record(session, a=range(501))
    expect(page.locator("#subtitle")).to_contain_text("501 events")
    assert stays(page, lambda: listing.evaluate("list => list.scrollTop")) == 90


def test_a_marked_window_is_played_looped_and_copied_as_a_command(console, sent, page, playhead):
    show(page, console, console.record("marked", a=range(0, 101, 10), b=[50]))
    page.keyboard.down("Shift")
    drag_playhead(page, 0.75, start=0.25)
    page.keyboard.up("Shift")
    enter(page, "Filter", "at!=40")
    expect(page.locator("#message-list li")).to_have_count(11)
    page.get_by_role("switch", name="b", exact=True).click()
    button(page, "Max").click()
    button(page, "Play").click()
    reads(page, state="Ended")
    assert sent("at") == [30, 50, 60, 70]

    button(page, "Copy as command").click()
    words = shlex.split(page.locator("#command").inner_text())
    copied = playhead(*words[1 : words.index("--target")])
    ids = [json.loads(line)["_event_id"] for line in copied.stdout.splitlines()]
    assert ids == sent("_event_id"), copied.stderr
    button(page, "Close").click()

    button(page, "600×").click()  # noqa: RUF001
    button(page, "Loop").click()
    button(page, "Play").click()
    assert wait_until(lambda: len(it := sent("at")) > 11 and it[4:12]) == [30, 50, 60, 70] * 2


def test_a_mark_waits_for_the_seek_that_was_pressed_before_it(console, page):
    show(page, console, console.record("hurried", a=[0, 1000]))
    unanswered = []
    page.route("**/settings/hurried", lambda route: unanswered.append(route), times=1)
    page.keyboard.press("Shift+ArrowRight")
    page.keyboard.press("[")
    wait_until(lambda: page.title() and unanswered)[0].continue_()
    reads(page, mark_start="From 05:31:40")


def test_the_open_scenario_stays_in_view_on_a_narrow_screen(console, page):
    show(page, console, console.record("zz-last", a=[0]))
    page.set_viewport_size({"width": 768, "height": 1024})
    expect(page.locator("#sessions [aria-current=true]")).to_be_in_viewport(ratio=0.9)


def test_prime_sends_each_keys_last_event_before_the_playhead(console, sent, page):
    console.write("primed/scenario.yaml", "key: meter\ntime_field: Seen")
    console.write("primed/meters.csv", METERS)
    console.settle("primed")
    show(page, console, "primed")
    button(page, "Prime").click()
    drag_playhead(page, 0.5)
    button(page, "Play").click()
    wait_until(lambda: len(sent()) >= 2)
    assert sorted(sent("kwh")[:2]) == [6, 80]


def test_a_recorded_message_shows_its_key_and_headers(console, page):
    message = {"topic": "orders", "partition": 0, "offset": 7, "tstype": "create", "broker": 1}
    message |= {"ts": 1742275800000, "key": "customer-1", "payload": '{"total": 5}'}
    message["headers"] = ["trace", "<b>one</b>", "trace", "two"]
    console.write("recorded/dump.json", json.dumps(message) + "\n")
    console.settle("recorded")
    show(page, console, "recorded")
    choose(page, 0)
    expect(page.locator("#envelope dd")).to_contain_text(["customer-1", "<b>one</b>", "two"])
    expect(page.locator("#envelope dt")).to_contain_text(["Key", "trace", "trace"])


def test_the_ruler_lies_over_the_timeline_however_long_the_topics_names_are(console, page):
    show(page, console, console.record("long-names", **{"company.orders.cancelled": [0, 60]}))
    ruler, timeline = (page.locator(it).bounding_box() for it in ("#ruler", "#scrub"))
    assert (ruler["x"], ruler["width"]) == (timeline["x"], timeline["width"])


def test_the_progress_is_whole_beside_a_time_with_tenths(console, page):
    show(page, console, console.record("tenths", a=[0, 60]))
    button(page, "Step").click()
    button(page, "Stop").click()
    reads(page, state="Stopped", now="05:30:00.0", of="UTC · 00:00 of 01:00")
    assert page.locator("#of").evaluate("it => it.scrollWidth <= it.clientWidth")
    assert page.locator(".time").evaluate("it => it.scrollWidth <= it.clientWidth")
