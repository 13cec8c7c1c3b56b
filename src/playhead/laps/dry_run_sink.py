"""Writes laps for people to read."""

from typing import Any

import msgspec

from playhead.core.batch import Batch
from playhead.core.text import one_line
from playhead.targets.lines import LineSink


class DryRunSink(LineSink):
    def send(self, lane: int, batch: Batch) -> int:
        laps = map(msgspec.json.decode, batch.raw().to_pylist())
        self.write(memoryview("".join(f"{one_line(_line(lap))}\n" for lap in laps).encode()))
        return len(batch)


def _line(lap: dict[str, Any]) -> str:
    seconds, tyre_life = lap["lap_time"], lap["tyre_life"]
    parts = (
        f"  Lap {lap['lap_number']:>3}",
        f"Driver {lap['driver_id']}",
        "time missing" if seconds is None else f"{seconds:.3f}s",
        lap["compound"] or "compound missing",
        f"tyre life {'missing' if tyre_life is None else tyre_life}",
    )
    return " | ".join(parts)
