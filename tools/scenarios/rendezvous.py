"""Two tankers leave their courses, lie alongside each other, and part."""

from datetime import UTC, datetime

from tools.scenarios import sensors, world
from tools.scenarios.files import Files, stream_files
from tools.scenarios.motion import sail
from tools.scenarios.world import Scene, Vessel

ID = "02-ship-to-ship-rendezvous"
TITLE = "Two ships meet and lie alongside"
SCENE = Scene(datetime(2025, 4, 9, 21, 0, tzinfo=UTC), seconds=1800, lat=55.5, lon=17.2)
MEET, PART = 660, 1200
ALONGSIDE = (90, 1.0)  # Just enough way to steer.
FENDERS = 4


def files() -> Files:
    vessels = [*_pair(), *_traffic()]
    streams = {
        "ais": sensors.ais(SCENE, vessels, [], receiver="AIS-SELVUDDE"),
        "coastal_radar": sensors.coastal_radar(SCENE, vessels, sensor="CR-SELVUDDE", site=15000j),
        "plane_radar": sensors.plane_radar(
            SCENE, vessels, sensor="PR-SKUA-2", overhead=range(480, 1380)
        ),
    }
    return stream_files(ID, TITLE, streams)


def _pair() -> list[Vessel]:
    abeam = (world.TANKER.beam + world.BUNKER_TANKER.beam) / 2 + FENDERS
    northern = sail(
        {0: (130, 11), 300: (130, 1), 420: ALONGSIDE, PART + 40: (90, 11), PART + 150: (55, 11)},
        seconds=SCENE.seconds,
        passing=(MEET, 0j),
    )
    southern = sail(
        {0: (40, 11), 320: (40, 1), 520: ALONGSIDE, PART: (110, 11), PART + 150: (140, 11)},
        seconds=SCENE.seconds,
        passing=(MEET, -1j * abeam),
        turn_rate=0.4,
    )
    return [
        Vessel(201, "CORVANE SPIRIT", world.TANKER, "FOR ORDERS", northern),
        Vessel(202, "MIRELLE DUSK", world.BUNKER_TANKER, "SELVUDDE", southern),
    ]


def _traffic() -> list[Vessel]:
    return [
        Vessel(
            203, "HALDRIN BRIDGE", world.CONTAINER_SHIP, "OSTVARN", SCENE.transit(86, 12, 2600j)
        ),
        Vessel(204, "NESKA FJORD", world.COASTER, "BRENNHAVN", SCENE.transit(272, 10, -2700j)),
        Vessel(205, "GRAA SILDRE", world.TRAWLER, "FISHING", SCENE.transit(195, 3.2, -3800 + 0j)),
        Vessel(206, "PETREL WALTZ", world.YACHT, None, SCENE.transit(340, 5, 4000 - 300j)),
    ]
