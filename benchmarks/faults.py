"""Kills a replay again and again while its target misbehaves, and counts what arrived.

Run it with `python -m benchmarks.faults`. The tests run the same with fewer kills.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import data
from benchmarks.harness import PLAYHEAD
from tests.standins import wait_until
from tests.standins.guard import safe_environment
from tests.standins.identity import Identity
from tests.standins.receivers import NETWORK, Receiver, receiver_for


@dataclass(frozen=True)
class Outcome:
    events: int
    kills: int
    faults: dict[str, int]
    lost: int
    repeats: int
    out_of_order: int  # first arrivals that came after a later event of their key
    changed_ids: int  # repeats that do not carry their first id

    @property
    def is_sound(self) -> bool:
        return not (self.lost or self.out_of_order or self.changed_ids)


def fault_run(
    receiver: Receiver, folder: Path, *, kills: int, seed: int, life: float = 1.6, rate: int = 500
) -> Outcome:
    """Each run lives for up to `life` seconds from its first event. The last one finishes."""
    chance, events = random.Random(seed), round((kills * life + 0.5) * rate)
    command = [*PLAYHEAD, "replay", "--scenario", str(data.scenario(folder, events, step_ms=1))]
    command += ["--key", "mmsi", "--checkpoint", str(folder / "checkpoint"), *receiver.options]
    faults = itertools.cycle(chance.sample(sorted(receiver.faults), len(receiver.faults)))
    killed = 0
    for _ in range(kills):
        paced = [*command, "--pace", "accelerated", str(rate / 1000)]
        killed += _run_and_kill(paced, receiver, faults, chance, life)
    # Silence is ended by a kill or by the 30 s timeout, so the last run is spared it.
    for fault in sorted(receiver.faults.keys() - {"fall_silent"}):
        receiver.inject(fault)
    last = subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=200, check=False)
    assert last.returncode == 0, last.stderr
    return Outcome(events, killed, receiver.fired(), *judged(receiver.events(), events))


def _run_and_kill(
    command: list[str],
    receiver: Receiver,
    faults: Iterator[str],
    chance: random.Random,
    life: float,
) -> bool:
    before = receiver.count()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: receiver.count() > before or process.poll() is not None, 60)
            for _ in range(2):
                time.sleep(chance.uniform(0, life / 3))
                if fault := next(faults, None):
                    receiver.inject(fault)
            time.sleep(chance.uniform(life / 6, life / 3))
            code = process.poll()
        finally:
            process.kill()
        assert not code, process.communicate()[1]
    receiver.recover()
    time.sleep(0.2)  # what the killed run had written is still being taken in
    return code is None


def judged(arrivals: list[dict[str, Any]], events: int) -> tuple[int, int, int, int]:
    """How many were lost, repeated, out of order, and repeated under another id."""
    first_ids: dict[int, str] = {}
    latest: Counter[int] = Counter()
    out_of_order = changed_ids = 0
    for event in arrivals:
        number, key = event["seq"], event["mmsi"]
        if number not in first_ids:
            out_of_order += number < latest[key]
            latest[key] = max(latest[key], number)
        changed_ids += first_ids.setdefault(number, event["_event_id"]) != event["_event_id"]
    lost = len(set(range(events)) - first_ids.keys())
    return lost, len(arrivals) - len(first_ids), out_of_order, changed_ids


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.faults", description=__doc__)
    names = [*NETWORK, "file"]
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(names))
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(names):
        parser.error(f"no such target: {', '.join(unknown)}")
    print("| Target | Events | Kills | Faults | Lost | Out of order | Changed ids | Repeats |")
    print("| --- " * 8 + "|", flush=True)
    is_sound = True
    with closing(Identity()) as identity, TemporaryDirectory() as scratch:
        environment = safe_environment(identity, scratch)
        os.environ.clear()
        os.environ.update(environment)
        for name in arguments.targets or names:
            with receiver_for(name, folder := Path(scratch, name)) as receiver:
                it = fault_run(receiver, folder, kills=arguments.kills, seed=arguments.seed)
            counts = it.events, it.kills, sum(it.faults.values())
            counts += it.lost, it.out_of_order, it.changed_ids, it.repeats
            print(f"| {name} | {' | '.join(f'{count:,}' for count in counts)} |", flush=True)
            is_sound &= it.is_sound and not (name == "file" and it.repeats)
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
