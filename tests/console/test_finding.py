import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.console.test_messages import all_pages

START = 1_742_275_800
WORDS = ["Tern", "TERN gull", "a.c", "abc", "Ärger", "ärmel", "a/b", 'say "hi"', "(x+", "海", "😀"]


@pytest.fixture
def words(console):
    """Each word twice: as it stands, and with JSON's escapes."""
    records = [
        json.dumps({"timestamp": START + at, "w": word}, ensure_ascii=bool(at % 2))
        for at, word in enumerate(word for word in WORDS for _ in range(2))
    ]
    console.write("words/a.ndjson", "\n".join(records))
    console.settle("words")
    return "/sessions/words"


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(word=st.sampled_from(WORDS), upper=st.booleans(), limit=st.integers(1, 5))
def test_a_search_pages_all_messages_with_the_text_in_any_case(console, words, word, upper, limit):
    found = all_pages(console, words, q=word.upper() if upper else word, limit=limit)
    wanted = [it for it in WORDS for _ in range(2) if word.lower() in it.lower()]
    assert [message["value"]["w"] for message in found] == wanted


def test_a_search_counts_its_messages_and_leads_back(console):
    path = f"/sessions/{console.record('many', a=range(70_000))}"
    last = console.http.get(path, params={"q": "9999}", "offset": 60_000, "limit": 2})
    assert [it["value"]["at"] for it in last.json()] == [69_999]
    assert last.headers["x-total-count"] == "7"
    before = console.http.get(last.links["prev"]["url"]).json()
    assert [it["value"]["at"] for it in before] == [49_999, 59_999]


def test_a_search_finds_labels_keys_and_headers(console):
    assert console.get("/sessions/04-harbour-exercise/dispatch", q="fireboat SENT")[0]["label"] == (
        "Fireboat sent"
    )
    message = {"topic": "t", "partition": 0, "tstype": "create", "ts": START * 1000, "broker": 1}
    dump = [
        message | {"offset": 0, "key": "customer-7", "payload": None},
        message | {"offset": 1, "key": None, "payload": "x", "headers": ["trace", "abc123"]},
    ]
    console.write("dumped/dump.json", "".join(json.dumps(it) + "\n" for it in dump))
    console.settle("dumped")
    (tombstone,) = console.get("/sessions/dumped", q="customer-7")
    assert (tombstone["key"], tombstone["value"]) == ("customer-7", None)
    (traced,) = console.get("/sessions/dumped", q="abc123")
    assert traced["headers"] == [["trace", "abc123"]]


def test_a_page_begins_at_a_time(console):
    path = f"/sessions/{console.record('timed', a=range(0, 600, 60))}"
    first = console.http.get(path, params={"at": "2025-03-18T07:34:30+02:00", "limit": 2})
    assert [it["value"]["at"] for it in first.json()] == [300, 360]
    assert console.http.get(first.links["next"]["url"]).json()[0]["value"]["at"] == 420
    for bad, at in ((path, "noon"), ("/sessions/04-harbour-exercise", "2025-03-18T05:30:00Z")):
        refused = console.http.get(bad, params={"at": at})
        assert (refused.status_code, refused.json()["detail"][:4]) == (422, "at: ")


def test_a_message_is_found_among_very_many_of_one_instant(console):
    lines = (json.dumps({"timestamp": START, "n": number}) for number in range(70_000))
    console.write("crowded/a.ndjson", "\n".join(lines))
    console.settle("crowded")
    (last,) = console.get("/sessions/crowded", q="69999")
    assert console.get(f"/messages/{last['id']}") == last


def test_a_long_line_is_thinned_but_keeps_its_peak_and_a_zoom_has_every_point(console):
    records = (
        {"timestamp": START + at, "pump": f"p{at % 10}", "m": {"bar": 99 if at == 7770 else at % 7}}
        for at in range(20_000)
    )
    console.write("plotted/a.ndjson", "\n".join(map(json.dumps, records)))
    console.settle("plotted")
    (fields,) = console.get("/summaries/plotted/fields")
    assert (fields["numbers"], fields["keys"][0]) == (["m.bar"], "pump")
    query = {"topic": "a", "field": "m.bar", "by": "pump"}
    whole = console.get("/summaries/plotted/series", **query)
    assert (whole["is_thinned"], whole["keys"], len(whole["lines"])) == (True, 10, 8)
    assert [7770, 99] in whole["lines"][0]["points"]
    zoomed = console.get("/summaries/plotted/series", **query, start=15, end=30, where="pump=p9")
    assert zoomed["lines"] == [{"key": "p9", "points": [[9, 2], [19, 5], [29, 1], [39, 4]]}]
