"""What AIS receivers and radars report of the true tracks, each with its own errors."""

from collections.abc import Iterator, Sequence
from random import Random

from tools.scenarios.files import Record
from tools.scenarios.motion import KNOT, Point, bearing
from tools.scenarios.world import Drone, Mark, Scene, Vessel

AIS_PERIODS = {"A": 10, "B": 30}
MARK_PERIOD = 180
RADAR_PERIOD = 10
PLANE_PERIOD = 15
DRONE_PERIOD = 2
CLIMB_RATE = 3.0
AIS_COLUMNS = (
    *("timestamp", "ts_epoch_ms", "mmsi", "imo", "name", "callsign", "ship_type", "loa_m"),
    *("beam_m", "lat", "lon", "sog_kn", "cog_deg", "heading_deg", "nav_status", "destination"),
    *("msg_class", "source_receiver"),
)


def ais(
    scene: Scene, vessels: Sequence[Vessel], marks: Sequence[Mark], *, receiver: str
) -> list[Record]:
    """The first vessel reports at the very start of the scenario; the others are staggered."""
    rng = Random(receiver)
    reports = [
        _position_report(scene, vessel, time, rng)
        for index, vessel in enumerate(vessels)
        for time in scene.every(AIS_PERIODS[vessel.hull.ais_class], first=index * 1.237)
        if vessel.transmits(time)
    ]
    reports += [
        scene.when(time)
        | scene.where(mark.position)
        | {"mmsi": mark.mmsi, "name": mark.name, "msg_class": "AtoN"}
        for index, mark in enumerate(marks)
        for time in scene.every(MARK_PERIOD, first=2.5 + index * 0.8)
    ]
    blank = dict.fromkeys(AIS_COLUMNS) | {"source_receiver": receiver}
    return [blank | report for report in reports]


def coastal_radar(
    scene: Scene, vessels: Sequence[Vessel], *, sensor: str, site: Point
) -> list[Record]:
    rng = Random(sensor)
    return [
        scene.when(time)
        | {"track_id": f"CR-{vessel.number}", "sensor_id": sensor}
        | _echo(scene, vessel, time, rng, error=8)
        | {"range_nm": round(abs(vessel.track.position(time) - site) / 1852, 2)}
        for index, vessel in enumerate(vessels)
        for time in scene.every(RADAR_PERIOD, first=0.6 + index * 1.11)
    ]


def plane_radar(
    scene: Scene, vessels: Sequence[Vessel], *, sensor: str, overhead: range
) -> list[Record]:
    rng = Random(sensor)
    return [
        scene.when(time)
        | {"track_id": f"PR-{vessel.number}", "sensor_id": sensor}
        | _echo(scene, vessel, time, rng, error=15)
        | {"platform": "patrol_aircraft"}
        for index, vessel in enumerate(vessels)
        for time in scene.every(PLANE_PERIOD, first=0.9 + index * 0.41)
        if int(time) in overhead
    ]


def drone_radar(
    scene: Scene, drones: Sequence[Drone], *, sensor: str, mother_ship: Vessel
) -> Iterator[Record]:
    """A drone is attributed to its ship only while it is close to it."""
    rng = Random(sensor)
    for index, drone in enumerate(drones):
        for second in drone.airborne[::DRONE_PERIOD]:
            time = second + 0.25 + index * 0.3
            position, velocity = drone.track.position(time), drone.track.velocity(time)
            from_deck = min(time - drone.airborne.start, drone.airborne.stop - time)
            altitude = min(drone.altitude, 6 + CLIMB_RATE * from_deck)
            near_ship = abs(position - mother_ship.track.position(time)) < 150
            yield {
                **scene.when(time),
                "track_id": drone.track_id,
                "sensor_id": sensor,
                **scene.where(position + _scatter(rng, 3)),
                "alt_m": round(altitude + rng.gauss(0, 0.8), 1),
                "speed_mps": round(abs(velocity + _scatter(rng, 0.2)), 1),
                "heading_deg": _degrees(bearing(velocity) + rng.gauss(0, 2)),
                "rcs_m2": round(rng.uniform(0.02, 0.06), 3),
                "classification": "multirotor",
                "confidence": round(rng.uniform(0.72, 0.93), 2),
                "mmsi_hint": mother_ship.mmsi if near_ship else None,
                "platform": "fixed_installation",
            }


def _position_report(scene: Scene, vessel: Vessel, time: float, rng: Random) -> Record:
    return {
        **scene.when(time),
        **_fix(scene, vessel, time, rng, error=2),
        "mmsi": vessel.mmsi,
        "imo": vessel.imo,
        "name": vessel.name,
        "callsign": vessel.callsign,
        "ship_type": vessel.hull.ship_type,
        "loa_m": vessel.hull.length,
        "beam_m": vessel.hull.beam,
        "heading_deg": _degrees(round(bearing(vessel.track.velocity(time)) + rng.gauss(0, 0.5))),
        "nav_status": vessel.hull.nav_status,
        "destination": vessel.destination,
        "msg_class": vessel.hull.ais_class,
    }


def _echo(scene: Scene, vessel: Vessel, time: float, rng: Random, *, error: float) -> Record:
    """A radar can name a ship only while there is an AIS report to match it with."""
    identified = vessel.transmits(time)
    return {
        **_fix(scene, vessel, time, rng, error=error),
        "rcs_m2": round(vessel.hull.length * vessel.hull.beam * rng.uniform(0.8, 1.3), 1),
        "classification": vessel.hull.classification,
        "confidence": round(rng.uniform(0.9, 0.99) - (0 if identified else 0.15), 2),
        "mmsi_hint": vessel.mmsi if identified else None,
    }


def _fix(scene: Scene, vessel: Vessel, time: float, rng: Random, *, error: float) -> Record:
    """Position, speed and course, with a standard deviation of `error` metres on each axis."""
    velocity = vessel.track.velocity(time) + _scatter(rng, error / 150)
    return {
        **scene.where(vessel.track.position(time) + _scatter(rng, error)),
        "sog_kn": round(abs(velocity) / KNOT, 1),
        "cog_deg": _degrees(bearing(velocity)),
    }


def _scatter(rng: Random, deviation: float) -> Point:
    return complex(rng.gauss(0, deviation), rng.gauss(0, deviation))


def _degrees(angle: float) -> float:
    return round(angle % 360.0, 1) % 360
