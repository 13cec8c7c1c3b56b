"""Small scenarios, and replays of them in this process."""

from playhead import api
from playhead.core.credentials import default_chain
from playhead.core.options import RetryOptions
from playhead.play.playback import Playback
from playhead.targets.eventhub.target import EventHubTarget
from playhead.targets.eventstream.target import EventstreamTarget
from tests.engine.support import at, ndjson, schedule_of, write
from tests.standins.receivers import settings_of

XML = '<?xml version="1.0" encoding="ISO-8859-1"?>\r\n<a>  ä </a>\n'.encode("latin-1")
SPACED_JSON = b'{ "unit" :\n 1.10 }\n'


def eventhub(hub, /, **options):
    return EventHubTarget(**settings_of(hub) | options)


def eventstream(hub, /, **options):
    return EventstreamTarget(**settings_of(hub) | options)


def findings(target):
    return list(target.examine(default_chain()))


def records(count, *, keys=4, step=0.001, **fields):
    return [{"timestamp": at(n * step), "n": n, "k": f"k{n % keys}"} | fields for n in range(count)]


def scenario(folder, count=40, *, streams=("a", "b"), **options):
    """The streams take turns, and so do the keys. `n` is an event's place in time."""
    rows = records(count, **options)
    files = {f"{name}.ndjson": ndjson(rows[n :: len(streams)]) for n, name in enumerate(streams)}
    return write(folder / "trial", files)


def messages(folder):
    return write(folder / "drill", {"alerts/1_a.xml": XML, "units/2_b.json": SPACED_JSON})


def replay(folder, target, *, budget=20, **options):
    retry = RetryOptions(retry_budget=budget)
    return api.send(schedule_of(folder, **options), target, retry=retry)


def playing(folder, target, *, paused=False, **options):
    return Playback(schedule_of(folder, **options), target, paused=paused)


def assert_whole_and_in_order(arrivals, count, by="k"):
    """Each key in one place and in order at first arrival, and each repeat under its first id."""
    firsts, groups = {}, {}
    for place, event in arrivals:
        if event["n"] not in firsts:
            groups.setdefault(event[by], []).append((place, event["n"]))
        assert firsts.setdefault(event["n"], event["_event_id"]) == event["_event_id"]
    assert sorted(firsts) == list(range(count))
    assert len(set(firsts.values())) == count
    for group in groups.values():
        assert group == sorted(group)
        assert len({place for place, _ in group}) == 1
