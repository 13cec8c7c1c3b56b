"""A bulk carrier switches off its AIS, circles over a cable, and sails on."""

from datetime import UTC, datetime

from tools.scenarios import sensors, wifi, world
from tools.scenarios.files import Files, stream_files
from tools.scenarios.motion import sail, towards
from tools.scenarios.world import Mark, Scene, Vessel

ID = "01-ais-dark-near-cable"
TITLE = "A ship goes dark near a cable"
SCENE = Scene(datetime(2025, 3, 18, 5, 30, tzinfo=UTC), seconds=3000, lat=57.3, lon=19.9)
CABLE_BEARING = 15


def files() -> Files:
    track = sail(
        {0: (90, 12), 660: (90, 7), 900: (-280, 7), 2130: (-280, 12)},
        seconds=SCENE.seconds,
        passing=(900, -700j),
    )
    suspect = Vessel(101, "VELDRA MERIDIAN", world.BULK_CARRIER, "OSTVARN", track, range(601, 2400))
    vessels = [suspect, *_traffic()]
    marks = [
        Mark(1001 + index, f"CABLE MARK {index + 1}", towards(CABLE_BEARING, (index - 4) * 1100))
        for index in range(9)
    ]
    devices = [
        wifi.resident(SCENE, "buoy logger", "Tidemarrow Instruments", 4 + 0j),
        wifi.Device("bridge router", "Keelwick Marine", track),
        wifi.Device("deck radio", "Orrowave", track),
        wifi.Device("deck phone", None, track),
    ]
    streams = {
        "ais": sensors.ais(SCENE, vessels, marks, receiver="AIS-KORVHOLM"),
        "coastal_radar": sensors.coastal_radar(SCENE, vessels, sensor="CR-KORVHOLM", site=-14000j),
        "mac": list(wifi.sessions(SCENE, devices, sensor="WIFI-CABLE-MARK-5", site=0j)),
    }
    return stream_files(ID, TITLE, streams)


def _traffic() -> list[Vessel]:
    trawl = sail(
        {0: (60, 3.5), 900: (240, 3.5), 2100: (60, 3.5)},
        seconds=SCENE.seconds,
        passing=(0, -5500 + 500j),
        turn_rate=0.5,
    )
    return [
        Vessel(102, "ISKARA BAY", world.TANKER, "BRENNHAVN", SCENE.transit(266, 10.5, 2800j)),
        Vessel(103, "TORVANE STAR", world.FERRY, "BRENNHAVN", SCENE.transit(268, 13, 500 + 3900j)),
        Vessel(104, "ELMSKAR TRADER", world.COASTER, "OSTVARN", SCENE.transit(87, 9.5, -2700j)),
        Vessel(105, "LILLA TERNVIK", world.TRAWLER, "FISHING", trawl),
        Vessel(106, "WHIMBREL SONG", world.YACHT, None, SCENE.transit(65, 5, 4500 - 1300j)),
    ]
