"""How soon the console answers while a million events are playing as fast as they can."""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from benchmarks import data
from benchmarks.harness import Bench, Row
from tests.console.serving import Console
from tests.standins.command import Playhead

EVENTS = 1_000_000
CALLS = 40  # of each kind, in each repeat
MUST_MS = 100


def measure(bench: Bench) -> Iterator[Row]:
    folder = data.scenario(bench.folder / "console", EVENTS)
    with closing(Playhead(bench.folder)) as playhead:
        console = Console(playhead, folder.parent)
        outline = console.get(f"/summaries/{folder.name}")
        assert outline["events"] == EVENTS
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
        yield Row(
            f"Console, {EVENTS:,} events playing flat out: {name}, slowest of {len(taken)}",
            f"median {statistics.median(taken):.1f} ms",
            value=max(taken),
            unit="ms",
            must=MUST_MS,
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
