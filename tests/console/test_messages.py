import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

HARBOUR = "04-harbour-exercise"


def all_pages(console, path, **query):
    response, messages = console.http.get(path, params=query), []
    while True:
        messages += response.json()
        if "next" not in response.links:
            return messages
        response = console.http.get(response.links["next"]["url"])


def test_sessions_and_topics_are_arrays_of_names(console):
    assert HARBOUR in console.get("/sessions")
    assert console.get("/sessions/01-ais-dark-near-cable/topics") == ["ais", "coastal_radar", "mac"]


def test_a_message_has_its_label_offset_key_and_value(console):
    order = console.get(f"/sessions/{HARBOUR}/dispatch")[0]
    assert order == {
        "id": order["id"],
        "label": "Fireboat sent",
        "topic": "dispatch",
        "session": HARBOUR,
        "timestampMsec": 7000,
        "untimed": False,
        "place": "dispatch/07000_Fireboat_sent.json",
        "key": None,
        "headers": [],
        "value": json.loads(
            (console.folder / HARBOUR / "dispatch/07000_Fireboat_sent.json").read_text()
        ),
    }
    assert console.get(f"/messages/{order['id']}") == order
    alert = console.get(f"/sessions/{HARBOUR}/alerts")[0]
    assert alert["value"] == (console.folder / HARBOUR / "alerts/Radio_check.xml").read_text()
    logged = console.get(f"/sessions/{HARBOUR}/unit_positions")[0]
    assert (logged["label"], logged["key"]["senderID"]) == ("Fireboat 1", "Fireboat 1")


def test_an_empty_object_is_a_value(console):
    console.write("empty/t/1.json", "{}")
    assert console.settle("empty") and console.get("/sessions/empty")[0]["value"] == {}


def test_values_keep_their_digits(console):
    record = '{"timestamp":1742275800,"big":18446744073709551617,"price":1.10,"huge":1e999}'
    console.write("digits/a.ndjson", record)
    console.settle("digits")
    assert f'"value":{record}' in console.http.get("/sessions/digits").text


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(limit=st.integers(5, 150), off=st.sets(st.sampled_from(["alerts", "unit_positions"])))
def test_pages_of_any_size_add_up_to_the_whole(console, limit, off):
    whole = console.get(f"/sessions/{HARBOUR}", limit=1000)
    assert len(whole) == 136
    paged = all_pages(console, f"/sessions/{HARBOUR}", limit=limit, exclude_stream=sorted(off))
    assert paged == [message for message in whole if message["topic"] not in off]


def test_identical_records_are_paged_once_each(console):
    session = console.record("twins", a=[0] * 7)
    assert len({it["id"] for it in all_pages(console, f"/sessions/{session}", limit=2)}) == 7


def test_paging_begins_anywhere_and_leads_back(console):
    session = console.record("long", a=range(70_000))
    last = console.http.get(f"/sessions/{session}/a", params={"offset": 69_997, "limit": 5})
    assert [it["value"]["at"] for it in last.json()] == [69_997, 69_998, 69_999]
    assert "next" not in last.links
    before = console.http.get(last.links["prev"]["url"]).json()
    assert [it["value"]["at"] for it in before] == list(range(69_992, 69_997))


def test_links_survive_odd_names(console):
    console.record("odd #1 100% ö", **{"a&b": range(3)})
    assert len(all_pages(console, "/sessions/odd%20%231%20100%25%20%C3%B6/a%26b", limit=1)) == 3


def test_large_messages_make_a_page_shorter(console):
    for number in range(3):
        console.write(f"large/t/{number}.json", json.dumps("x" * 3_000_000))
    console.settle("large")
    assert len(console.get("/sessions/large")) == 2
    assert len(all_pages(console, "/sessions/large")) == 3


def test_an_id_means_the_same_message_after_files_change(console):
    session = console.record("moving", a=[1, 2, 3])
    _, second, third = console.get(f"/sessions/{session}")
    console.record(session, a=[0, 0.5, 1, 3])
    assert console.get(f"/messages/{third['id']}")["value"] == third["value"]
    assert console.http.post(f"/messages/{second['id']}").status_code == 404
    assert [it["id"] for it in console.get(f"/sessions/{session}", cursor=second["id"])] == [
        third["id"]
    ]


def test_one_message_or_a_selection_is_sent_in_play_order(console, sent):
    session = console.record("by-hand", a=[0, 10, 20], b=[5, 15])
    ids = [it["id"] for it in console.get(f"/sessions/{session}")]
    assert console.post(f"/messages/{ids[3]}") == {"sent": 1}
    assert console.post("/messages", ids=[ids[4], ids[0], ids[1], ids[0]]) == {"sent": 3}
    assert sent("at") == [15, 0, 5, 20]
    assert sent("_event_id")[0] in ids[3]


def test_a_selection_with_an_unknown_message_sends_nothing(console, sent):
    known = console.get(f"/sessions/{HARBOUR}")[0]["id"]
    response = console.http.post("/messages", json={"ids": [known, known[:-4] + "0000"]})
    assert (response.status_code, sent()) == (404, [])


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/sessions/nowhere", 404, HARBOUR),
        (f"/sessions/{HARBOUR}/nothing", 404, "alerts, dispatch"),
        (f"/sessions/{HARBOUR}?limit=1001", 422, "limit"),
        ("/messages/1", 404, "no message id"),
        ("/plays/9999", 404, "no play"),
        ("/runs", 404, "Not Found"),
    ],
)
def test_errors_are_json(console, path, status, words):
    response = console.http.get(path)
    assert response.status_code == status
    assert words in response.json()["detail"]
