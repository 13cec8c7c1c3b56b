"""The stage and the cast of a scenario. No identifier made here can belong to anything real."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from tools.scenarios.files import Record
from tools.scenarios.motion import Point, Track, sail

METRES_PER_DEGREE = 60 * 1852
UNALLOCATED_MID = 299


@dataclass(frozen=True)
class Scene:
    """Turns seconds and metres into clock times and coordinates."""

    start: datetime
    seconds: int
    lat: float
    lon: float

    def iso(self, time: float) -> str:
        moment = self.start + timedelta(milliseconds=round(time * 1000))
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def epoch_ms(self, time: float) -> int:
        return int(self.start.timestamp()) * 1000 + round(time * 1000)

    def when(self, time: float) -> Record:
        return {"timestamp": self.iso(time), "ts_epoch_ms": self.epoch_ms(time)}

    def where(self, point: Point) -> Record:
        east = point.real / math.cos(math.radians(self.lat))
        return {
            "lat": round(self.lat + point.imag / METRES_PER_DEGREE, 6),
            "lon": round(self.lon + east / METRES_PER_DEGREE, 6),
        }

    def every(self, period: float, first: float) -> Iterator[float]:
        count = math.ceil((self.seconds - first) / period)
        return (first + index * period for index in range(count))

    def transit(self, course: float, knots: float, midway: Point) -> Track:
        """Background traffic: a steady course through a point, reached at half time."""
        passing = (self.seconds // 2, midway)
        return sail({0: (course, knots)}, seconds=self.seconds, passing=passing)


class Hull(NamedTuple):
    ship_type: int
    length: float
    beam: float
    classification: str
    nav_status: int | None = 0
    ais_class: str = "A"


BULK_CARRIER = Hull(70, 169.0, 27.2, "large_vessel")
CONTAINER_SHIP = Hull(71, 210.0, 30.2, "large_vessel")
FERRY = Hull(60, 186.0, 28.0, "large_vessel")
TANKER = Hull(80, 144.0, 23.0, "large_vessel")
BUNKER_TANKER = Hull(80, 78.0, 13.0, "medium_vessel")
COASTER = Hull(70, 89.0, 13.6, "medium_vessel")
WORKBOAT = Hull(90, 54.0, 11.5, "medium_vessel")
PATROL_BOAT = Hull(55, 34.0, 7.2, "small_vessel")
TRAWLER = Hull(30, 26.0, 7.5, "small_vessel", nav_status=7)
YACHT = Hull(36, 12.5, 4.0, "small_vessel", nav_status=None, ais_class="B")


@dataclass(frozen=True)
class Vessel:
    number: int
    name: str
    hull: Hull
    destination: str | None
    track: Track
    silent: range = range(0)
    """The seconds in which its AIS is switched off."""

    @property
    def mmsi(self) -> int:
        return UNALLOCATED_MID * 1_000_000 + self.number

    @property
    def imo(self) -> int | None:
        """Seven digits whose check digit is wrong on purpose. Small craft have none."""
        if self.hull.length < 50:
            return None
        digits = str(980_000 + self.number)
        check = sum(int(digit) * (7 - place) for place, digit in enumerate(digits))
        return int(digits) * 10 + (check + 1) % 10

    @property
    def callsign(self) -> str:
        return f"QX{self.number}"  # No country has call signs that begin with Q.

    def transmits(self, time: float) -> bool:
        return int(time) not in self.silent


class Mark(NamedTuple):
    """A fixed aid to navigation. It puts a cable or a platform on the AIS picture."""

    number: int
    name: str
    position: Point

    @property
    def mmsi(self) -> int:
        return 990_000_000 + UNALLOCATED_MID * 10_000 + self.number


class Drone(NamedTuple):
    track_id: str
    track: Track
    airborne: range
    altitude: float


def mac_address(label: str) -> str:
    """A stable, locally administered unicast address."""
    rng = random.Random(label)
    return ":".join(f"{octet:02X}" for octet in [2, *(int(rng.random() * 256) for _ in range(5))])
