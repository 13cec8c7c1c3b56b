"""A workboat circles a platform and flies two drones round it, until a patrol boat comes."""

import math
from datetime import UTC, datetime

from tools.scenarios import sensors, wifi, world
from tools.scenarios.files import Files, stream_files
from tools.scenarios.motion import Point, Track, bearing, fly, sail, towards
from tools.scenarios.world import Drone, Mark, Scene, Vessel

ID = "03-loitering-critical-infra"
TITLE = "A vessel loiters by a platform while drones appear"
SCENE = Scene(datetime(2025, 5, 27, 2, 10, tzinfo=UTC), seconds=2700, lat=56.2, lon=5.4)
PLATFORM = Mark(3001, "VARDRUN PLATFORM", 0j)
ORBIT_SPEED = 9.0
RETURN_SECONDS = 130


def files() -> Files:
    track = sail(
        {0: (90, 11), 330: (90, 5), 540: (480, 5), 2250: (480, 13)},
        seconds=SCENE.seconds,
        passing=(540, 700j),
        turn_rate=0.21,  # At 5 knots, a circle of 700 m radius.
    )
    loiterer = Vessel(301, "SORVELL SEEKER", world.WORKBOAT, "BRENNHAVN", track)
    vessels = [loiterer, *_traffic()]
    drones = [
        _sortie("DR-1", track, range(900, 1560), radius=200, altitude=60),
        _sortie("DR-2", track, range(1320, 2040), radius=380, altitude=95),
    ]
    streams = {
        "ais": sensors.ais(SCENE, vessels, [PLATFORM], receiver="AIS-VARDRUN"),
        "coastal_radar": sensors.coastal_radar(SCENE, vessels, sensor="CR-HAVREV", site=16000 + 0j),
        "drone_radar": list(
            sensors.drone_radar(SCENE, drones, sensor="DR-VARDRUN", mother_ship=loiterer)
        ),
        "mac": list(wifi.sessions(SCENE, _devices(track, drones), sensor="WIFI-VARDRUN", site=0j)),
        "plane_radar": sensors.plane_radar(
            SCENE, vessels, sensor="PR-SKUA-1", overhead=range(1860, 2460)
        ),
    }
    return stream_files(ID, TITLE, streams)


def _sortie(track_id: str, ship: Track, airborne: range, *, radius: int, altitude: float) -> Drone:
    """From the ship's deck to an orbit of the platform, and back."""
    entry = bearing(ship.position(airborne.start))
    degrees_per_second = math.degrees(ORBIT_SPEED / radius)

    def goal(second: int) -> Point:
        if second not in airborne[:-RETURN_SECONDS]:
            return ship.position(second)
        return towards(entry + (second - airborne.start) * degrees_per_second, radius)

    return Drone(track_id, fly(goal, seconds=SCENE.seconds), airborne, altitude)


def _devices(ship: Track, drones: list[Drone]) -> list[wifi.Device]:
    return [
        wifi.resident(SCENE, "control room", "Keelwick Marine", 12 + 0j),
        wifi.resident(SCENE, "crane tablet", "Orrowave", 35j),
        wifi.resident(SCENE, "weather mast", "Tidemarrow Instruments", -20 - 15j),
        wifi.Device("pilot's phone", None, ship),
        wifi.Device("ground station", "Zephrane Aero", ship, switched_on=range(780, 2100)),
        *(
            wifi.Device(drone.track_id, "Zephrane Aero", drone.track, switched_on=drone.airborne)
            for drone in drones
        ),
    ]


def _traffic() -> list[Vessel]:
    response = sail(
        {0: (160, 2), 1740: (110, 18), 2280: (110, 6)},
        seconds=SCENE.seconds,
        passing=(SCENE.seconds, -1000 + 500j),
        turn_rate=1.5,
    )
    return [
        Vessel(302, "GUARD ULVSKAR", world.PATROL_BOAT, "PATROL", response),
        Vessel(303, "ANVIK CARRIER", world.COASTER, "OSTVARN", SCENE.transit(262, 8.5, -2500j)),
        Vessel(304, "RODE MAAKEN", world.TRAWLER, "FISHING", SCENE.transit(105, 3, 3000 + 2400j)),
    ]
