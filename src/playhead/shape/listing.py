"""The list of a run's late and doubled events, for a test to assert on."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from playhead.core.errors import BadInput
from playhead.core.times.time_format import SECOND
from playhead.shape.rewriter import Rewriter


def disturbed_events(rewriter: Rewriter, stop: int) -> Iterator[dict[str, object]]:
    """Of those before a position. An event that is both late and doubled has two entries."""
    timeline = rewriter.schedule.timeline
    for whole in rewriter.batches(stop):
        batch = whole[np.flatnonzero(whole.events["is_repeat"] | (whole.events["delay"] > 0))]
        for event, event_id in zip(batch.events, batch.event_ids().to_pylist(), strict=True):
            yield {
                "kind": "duplicate" if event["is_repeat"] else "late",
                "_event_id": event_id.decode(),
                "_stream": timeline.catalogue.names[event["stream"]],
                "position": int(event["position"]),
                "late_seconds": int(event["delay"]) / SECOND,
                "place": timeline.place(int(event["position"]) % len(timeline)),
            }


def write_disturbed(rewriter: Rewriter, stop: int, path: str | Path) -> None:
    try:
        with Path(path).open("wb") as out:
            out.writelines(
                msgspec.json.encode(it) + b"\n" for it in disturbed_events(rewriter, stop)
            )
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.", option="disturbed") from None
