"""Event Hubs and HTTP, each to a stand-in on loopback.

Playhead's rates are of the whole process. The SDK's loop plays fewer events, and its start-up is
taken off so that the shorter run does not count against it. Each rival is handed its lines merged
and tagged, as Playhead is handed its cached index.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.harness import PLAYHEAD, RIVALS, Bench, Command, Row, Usage
from tests.standins.http import HttpServer
from tests.standins.hub_process import HubProcess

_FEW = 40  # enough events to use every connection, and so to show what starting up costs


@dataclass(frozen=True)
class Service:
    """`start(keeps)` gives a stand-in, which need only count events unless it keeps them."""

    start: Callable[[bool], AbstractContextManager[Any]]
    count: Callable[[Any], int]
    bodies: Callable[[Any], Iterable[bytes]]


Sender = Callable[[Path, Any], Command]  # of a scenario and a stand-in


def measure(bench: Bench) -> Iterator[Row]:
    yield from _event_hubs(bench, "without a key", [])
    yield from _event_hubs(bench, "with a key", ["mmsi"])
    yield _http(bench)


def _event_hubs(bench: Bench, label: str, key: list[str], events: int = 2_000_000) -> Iterator[Row]:
    def ours(folder: Path, hub: Any) -> Command:
        return _replay(folder, "eventhub", *hub.options, *(["--key", *key] if key else []))

    def rival(folder: Path, hub: Any) -> Command:
        return _script("eventhub_loop", _ready(bench, folder), *hub.options[1::2], *key)

    service = Service(
        lambda keeps: HubProcess(delay=0.025, count_only=not keeps),
        lambda hub: hub.count,
        lambda hub: [event.body for event in hub.events],
    )
    fewer = events // 10
    used = _race(bench, service, ours, events, rival, fewer)
    for work, cost, unit, must, aim in (
        (f"Event Hubs {label}, per CPU second", "cpu_seconds", "CPU s", 8, 12),
        (f"Event Hubs {label}, 25 ms round trip", "seconds", "s", 2.5, 4),
    ):
        rate, theirs = events / getattr(used["ours"], cost), _running_rate(used, fewer, cost)
        beside = f"create_batch + add, a thread for each partition: {_rate(theirs, unit)}"
        yield Row(work, _rate(rate, unit), beside, rate / theirs, must=must, aim=aim)


def _http(bench: Bench, events: int = 10_000) -> Row:
    def ours(folder: Path, server: Any) -> Command:
        return _replay(folder, "http", "--endpoint-url", server.url, "--key", "mmsi")

    def rival(folder: Path, server: Any) -> Command:
        return _script("http_loop", _ready(bench, folder), server.url, "mmsi")

    service = Service(
        lambda keeps: HttpServer(delay=0.02),
        lambda server: len(server.events),
        lambda server: [request.body for request in server.events],
    )
    used = _race(bench, service, ours, events, rival, events)
    rate, theirs = (events / used[name].seconds for name in ("ours", "rival"))
    beside = f"requests.Session, a thread for each key: {_rate(theirs)}"
    return Row("HTTP, 20 ms round trip, 40 connections", _rate(rate), beside, rate / theirs, aim=1)


def _race(
    bench: Bench,
    service: Service,
    ours: Sender,
    events: int,
    rival: Sender,
    rival_events: int,
) -> dict[str, Usage]:
    """Check that both senders deliver the same events, and then time them side by side."""

    def trial(sender: Sender, events: int) -> Usage:
        with service.start(False) as server:
            usage = bench.run(sender(data.scenario(bench.folder, events), server))
            assert service.count(server) == events
        return usage

    expected = _records(_ready(bench, data.scenario(bench.folder, _FEW)).read_bytes().splitlines())
    for sender in (ours, rival):
        with service.start(True) as server:
            bench.run(sender(data.scenario(bench.folder, _FEW), server))
            assert _records(service.bodies(server)) == expected
    trial(ours, events)  # fills the cache
    trials = {
        "ours": (ours, events),
        "rival": (rival, rival_events),
        "rival's start": (rival, _FEW),
    }
    return bench.side_by_side({name: partial(trial, *it) for name, it in trials.items()})


def _running_rate(used: dict[str, Usage], events: int, cost: str) -> float:
    return (events - _FEW) / (getattr(used["rival"], cost) - getattr(used["rival's start"], cost))


def _records(bodies: Iterable[bytes]) -> list[dict[str, Any]]:
    """The events, but for the two values that are each tool's own."""
    events = sorted(map(json.loads, bodies), key=lambda event: event["seq"])
    assert all(event.pop("_event_id") and event.pop("_emit_ts") for event in events)
    return events


def _ready(bench: Bench, folder: Path) -> Path:
    """A scenario's events in one file, merged and tagged."""

    def write(draft: Path) -> None:
        with (draft / "lines").open("wb") as file:
            bench.run(_replay(folder, "stdout"), into=file)

    return data.made_once(folder.with_name(f"{folder.name}-ready"), write) / "lines"


def _replay(folder: Path, target: str, *options: str) -> Command:
    return [*PLAYHEAD, "replay", "--scenario", folder, "--target", target, *options]


def _script(name: str, *arguments: str | Path) -> Command:
    return [sys.executable, RIVALS / f"{name}.py", *arguments]


def _rate(events: float, unit: str = "s") -> str:
    return f"{events:,.0f} events/{unit}"
