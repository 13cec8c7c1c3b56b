"""The `mac` stream: what a Wi-Fi sensor hears of the devices that come within its range."""

import math
from collections.abc import Container, Iterator, Sequence
from random import Random
from statistics import fmean
from typing import NamedTuple

from tools.scenarios.files import Record
from tools.scenarios.motion import Point, Track
from tools.scenarios.world import Scene, mac_address

RANGE = 900.0
SESSION_SECONDS = 60
REPORT_DELAY = 2


class Device(NamedTuple):
    label: str
    manufacturer: str | None
    track: Track
    status: str = "unknown"
    switched_on: Container[int] | None = None

    def distances(self, site: Point, seconds: range) -> dict[int, float]:
        """Its distance from a sensor in each of the seconds in which that can hear it."""
        return {
            second: distance
            for second in seconds
            if (self.switched_on is None or second in self.switched_on)
            and (distance := abs(self.track.position(second) - site)) < RANGE
        }


def resident(scene: Scene, label: str, manufacturer: str, position: Point) -> Device:
    """A device that belongs to the site and stays there."""
    return Device(label, manufacturer, scene.transit(0, 0, position), "known")


def sessions(
    scene: Scene, devices: Sequence[Device], *, sensor: str, site: Point
) -> Iterator[Record]:
    """One record a minute for each device that was heard in that minute."""
    rng = Random(sensor)
    for index, device in enumerate(devices):
        for close in range(SESSION_SECONDS + index * 4, scene.seconds - 5, SESSION_SECONDS):
            heard = device.distances(site, range(close - SESSION_SECONDS, close))
            if not heard:
                continue
            first, last = min(heard), max(heard) + 1
            processed = close + REPORT_DELAY * rng.uniform(0.5, 1)
            yield {
                "sessionStart": scene.iso(first),
                "messageCount": math.ceil(len(heard) * rng.uniform(0.3, 0.7)),
                "onlineDurationSeconds": last - first,
                "sessionEnd": scene.iso(last),
                "processingTimestamp": scene.iso(processed),
                "deviceId": sensor,
                "version": "1.4.2",
                "macAddress": mac_address(device.label),
                "averageSignalStrength": _dbm(fmean(heard.values()), rng),
                "deviceManufacturer": device.manufacturer,
                "ingestion_ts": scene.epoch_ms(processed + rng.uniform(0.1, 0.6)),
                "status": device.status,
            }


def _dbm(distance: float, rng: Random) -> float:
    """Free-space loss, with some fading."""
    return round(-30 - 20 * math.log10(distance) + rng.gauss(0, 1), 1)
