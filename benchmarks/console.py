"""How soon the console answers while a million events play, and how soon it has searched them."""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from itertools import product

from benchmarks import data
from benchmarks.harness import Bench, Row
from tests.console.serving import Console
from tests.standins.command import Playhead

EVENTS = 1_000_000
CALLS = 40  # of each kind, in each repeat
MUST_MS, MUST_SEARCH_MS = 100, 1000


def measure(bench: Bench) -> Iterator[Row]:
    folder = data.scenario(bench.folder / "console", EVENTS)
    with closing(Playhead(bench.folder)) as playhead:
        console = Console(playhead, folder.parent)
        outline = console.get(f"/summaries/{folder.name}")
        assert outline["events"] == EVENTS
        yield from _searches(console, f"/sessions/{folder.name}", bench.repeats)
        play = console.post(f"/sessions/{folder.name}", pace="asfast", loop=True)
        calls = _calls(console, play, f"/sessions/{folder.name}", outline["length"])
        times: dict[str, list[float]] = {name: [] for name in calls}
        with console.socket(max_queue=None):  # as an open page would
            for _ in range(CALLS * bench.repeats):
                for name, call in calls.items():
                    _wait_until_sending(console, play)
                    began = time.perf_counter()
                    call()
                    times[name].append((time.perf_counter() - began) * 1000)
    for name, taken in times.items():
        yield _slowest(f"{EVENTS:,} events playing flat out: {name}", taken, MUST_MS)


def _searches(console: Console, path: str, repeats: int) -> Iterator[Row]:
    """Each text is new, so that no kept answer serves. A play runs at 1,000 events a second."""
    play = console.post(path, speed=10)
    texts = {
        "a text that none holds": lambda turn: (f"Harbour {turn}", 0),
        "a text that one holds": lambda turn: (f'"seq":{EVENTS - 1 - turn}', 1),
        "a text that all hold": lambda turn: ("timestamp"[turn % 4 :], EVENTS),
    }
    times: dict[str, list[float]] = {name: [] for name in texts}
    lags = []
    with ThreadPoolExecutor(1) as searcher:
        for turn, (name, text_of) in product(range(repeats), texts.items()):
            text, count = text_of(turn)
            search = searcher.submit(console.http.get, path, params={"q": text})
            while not wait([search], 0.02).done:
                lags.append(console.get(f"/plays/{play['id']}")["lag"] * 1000)
            assert search.result().headers["x-total-count"] == str(count)
            times[name].append(search.result().elapsed.total_seconds() * 1000)
    console.http.delete(f"/plays/{play['id']}")
    for name, taken in times.items():
        yield _slowest(f"search of {EVENTS:,} events for {name}", taken, MUST_SEARCH_MS)
    yield _slowest("lag of a play during those searches", lags, MUST_MS)


def _slowest(work: str, taken: list[float], must: float) -> Row:
    return Row(
        f"Console, {work}, slowest of {len(taken)}",
        f"median {statistics.median(taken):.1f} ms",
        value=max(taken),
        unit="ms",
        must=must,
        less_is_better=True,
    )


def _calls(console: Console, play: dict, path: str, length: float) -> dict[str, Callable[[], None]]:
    chance = random.Random(1)

    def page(offset: float) -> None:
        assert len(console.get(path, offset=offset)) == 100

    def pause() -> None:
        assert console.steer(play, "pause")["state"] == "paused"

    def seek() -> None:
        assert console.steer(play, "seek", offset=chance.uniform(0, length))["state"] == "playing"

    return {
        "first page": lambda: page(0),
        "last page": lambda: page(length - 1),
        "any page": lambda: page(chance.uniform(0, length - 1)),
        "pause": pause,
        "seek": seek,
    }


def _wait_until_sending(console: Console, play: dict) -> None:
    sent = console.steer(play, "resume")["sent"]
    while console.get(f"/plays/{play['id']}")["sent"] == sent:
        pass
