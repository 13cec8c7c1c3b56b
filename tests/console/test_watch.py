import gzip
import json
import os
import shutil
import socket
from contextlib import contextmanager

import pytest

from tests.standins import wait_until

RECORD = '{"timestamp":1742275800,"at":0}\n'


@contextmanager
def announced(console):
    with console.socket() as live:
        yield
        while json.loads(live.recv(30)) != {"type": "session_update"}:
            pass


def values(console, session):
    return [message["value"] for message in console.get(f"/sessions/{session}")]


def test_new_changed_and_removed_files_are_announced(console):
    console.write("watched/t/1.json", '"one"')
    console.settle("watched")
    with announced(console):
        path = console.write("watched/t/2.json", '"two"')
    wait_until(lambda: values(console, "watched") == ["one", "two"])
    with announced(console):
        before = path.stat()
        path.write_text('"TWO"')
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    wait_until(lambda: values(console, "watched") == ["one", "TWO"])
    with announced(console):
        path.unlink()
    wait_until(lambda: values(console, "watched") == ["one"])
    with announced(console):
        shutil.rmtree(console.folder / "watched")
    wait_until(lambda: "watched" not in console.get("/sessions"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cut.ndjson", '{"timestamp":17'),
        ("cut.ndjson.gz", gzip.compress(RECORD.encode() * 99)[:-12]),
        ("cut.json", '[{"timestamp":1742275800},{"time'),
        ("cut.parquet", "PAR1"),
        ("untimed.csv", "a,b\n1,2\n"),
        ("book.xlsx", "PK"),
        ("orders/5_cut.json", '{"a":'),
        ("orders/6_empty.xml", ""),
        ("orders/log.json", '[{"topic":"t","value":1,"offset":0},{"topic'),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_a_broken_file_is_reported_and_the_rest_plays(console, sent, name, content):
    session = f"broken-{name.replace('/', '-')}"
    console.write(f"{session}/good.ndjson", RECORD)
    broken = console.write(f"{session}/{name}", content)
    (problem,) = console.settle(session)["problems"]
    assert problem.startswith(name)
    console.wait_for(console.post(f"/sessions/{session}"), state="ended", problems=1)
    assert sent("_stream") == ["good"]
    assert not list(console.folder.parent.rglob("*.rejects.ndjson"))
    broken.unlink()
    assert console.settle(session)["problems"] == []


def test_a_broken_file_that_the_manifest_names_harms_nothing_else(console):
    console.write("named/scenario.yaml", "streams: {a: {files: [a1.json, a2.json]}, b: {key: at}}")
    for name, content in {"a1.json": f"[{RECORD}]", "a2.json": "[{", "b.parquet": "PAR1"}.items():
        console.write(f"named/{name}", content)
    outline = console.settle("named")
    assert (outline["events"], len(outline["problems"])) == (1, 2)


def test_a_fault_shows_in_the_overview_before_anybody_opens_the_scenario(console):
    console.write("unopened/scenario.yaml", "titel: x")

    def summary():
        sessions = console.get("/summaries")["sessions"]
        return next((it for it in sessions if it["session"] == "unopened" and it["problems"]), None)

    assert wait_until(summary)["state"] == "broken"
    response = console.http.post("/sessions/unopened")
    assert (response.status_code, "Did you mean title?" in response.text) == (409, True)


def test_a_play_keeps_the_data_that_it_started_with(console, sent):
    session = console.record("kept", a=[0, 1, 2])
    play = console.post(f"/sessions/{session}", pace="asfast", paused=True)
    console.record(session, a=[7])
    shutil.rmtree(console.folder / session)
    wait_until(lambda: session not in console.get("/sessions"))
    console.steer(play, "resume")
    console.wait_for(play, state="ended")
    assert sent("at") == [0, 1, 2]


def test_the_websocket_tells_the_players_state(console):
    with console.socket() as live:
        console.post(f"/sessions/{console.record('told', a=[0, 1])}", speed=5)
        plays = []
        while [(play["state"], play["sent"]) for play in plays] != [("ended", 2)]:
            plays = json.loads(live.recv(30)).get("plays", plays)


def test_a_client_that_never_reads_holds_up_nothing(console, sent):
    # Long names make each state large, so that the buffers to the stalled client soon fill.
    names = {f"{number:03}" + "x" * 200: [0] for number in range(100)}
    session = console.record("stalled", a=[0, 3600], **names)
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    narrow.connect(("127.0.0.1", console.port))
    options = {"compression": None, "max_queue": 1, "close_timeout": 0}
    with console.socket(sock=narrow, **options), console.socket() as healthy:
        for _ in range(15):
            console.post(f"/sessions/{session}", exclude_stream=list(names))
        heard = 0
        while heard < 8_000_000:
            heard += len(healthy.recv(30))
        play = console.post("/sessions/01-ais-dark-near-cable", speed=10_000)
        console.wait_for(play, state="ended", sent=3501)
