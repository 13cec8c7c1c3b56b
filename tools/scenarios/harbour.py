"""A minute of a harbour fire exercise, as message folders and one topic log."""

import json
from datetime import UTC, datetime
from xml.etree import ElementTree

from tools.scenarios.files import Files, Record, manifest
from tools.scenarios.motion import KNOT, Point, bearing, towards
from tools.scenarios.world import Scene

ID = "04-harbour-exercise"
TITLE = "A fire exercise in a harbour (synthetic)"
SCENE = Scene(datetime(2025, 6, 12, 9, 0, tzinfo=UTC), seconds=60, lat=55.8, lon=18.0)
EXERCISE = "Ember Quay"
LOG_TOPIC = "unit_positions"
# Name: where it starts, a point that bends its route, and where it ends.
ROUTES = {
    "Fireboat 1": (-260 - 150j, -90 - 170j, -20 - 40j),
    "Tug Brannock": (190 - 160j, 90 - 160j, 50 - 80j),
    "Engine 7": (-330 + 220j, -20 + 240j, -15 + 40j),
    "Ambulance 3": (380 + 260j, 340 + 90j, 130 + 110j),
}


def files() -> Files:
    return {
        **manifest(TITLE),
        "exercise_control/Briefing.json": _note("briefing", "A coaster burns at berth 4."),
        "exercise_control/00000_Exercise_starts.json": _note("running", "All units stand by."),
        "exercise_control/30000_Wind_backs_to_west.json": _note("running", "Wind 270, 14 knots."),
        "exercise_control/60000_Exercise_ends.json": _note("ended", "Debrief at the pilot house."),
        "alerts/Radio_check.xml": _alert(0, "Minor", "Radio check on the exercise channel"),
        "alerts/04000_Fire_at_berth_4.xml": _alert(4, "Severe", "Fire on a coaster at berth 4"),
        "alerts/18000_Harbour_closed.xml": _alert(18, "Moderate", "Harbour closed to traffic"),
        "alerts/56000_Fire_under_control.xml": _alert(56, "Minor", "The fire is under control"),
        "dispatch/07000_Fireboat_sent.json": _order("Fireboat 1", "Cool the hull from the water"),
        "dispatch/10000_Engine_sent.json": _order("Engine 7", "Attack the fire from the quay"),
        "dispatch/22000_Tug_stands_by.json": _order("Tug Brannock", "Be ready to tow her clear"),
        "dispatch/38000_Ambulance_to_muster_point.json": _order("Ambulance 3", "Meet the crew"),
        "map_layers/Harbour_basin.geojson": _area(
            "Harbour basin", [-400 + 20j, -400 - 250j, 400 - 250j, 400 + 20j]
        ),
        "map_layers/14000_Exclusion_zone.geojson": _area(
            "Exclusion zone", [towards(-angle, 120) for angle in range(0, 360, 30)]
        ),
        "map_layers/33000_Smoke_plume.geojson": _area("Smoke plume", [0j, 330 - 70j, 350 + 50j]),
        "map_layers/45000_Oil_boom_laid.geojson": _area(
            "Oil boom", [-70 + 20j, -60 - 30j, 60 - 30j, 70 + 20j]
        ),
        f"{LOG_TOPIC}/topic_log.json": _json(_topic_log()),
    }


def _json(document: object) -> bytes:
    return (json.dumps(document, indent=2) + "\n").encode()


def _note(phase: str, text: str) -> bytes:
    return _json({"exercise": EXERCISE, "phase": phase, "text": text})


def _order(unit: str, task: str) -> bytes:
    return _json({"exercise": EXERCISE, "unit": unit, "task": task})


def _alert(second: int, severity: str, headline: str) -> bytes:
    alert = ElementTree.Element("alert", id=f"ember-quay-{second}", status="Exercise")
    for tag, text in {"sent": SCENE.iso(second), "severity": severity, "text": headline}.items():
        ElementTree.SubElement(alert, tag).text = text
    ElementTree.indent(alert)
    text = ElementTree.tostring(alert, encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _area(name: str, corners: list[Point]) -> bytes:
    ring = [[place["lon"], place["lat"]] for place in map(SCENE.where, [*corners, corners[0]])]
    geometry = {"type": "Polygon", "coordinates": [ring]}
    feature = {"type": "Feature", "properties": {"name": name}, "geometry": geometry}
    return _json({"type": "FeatureCollection", "features": [feature]})


def _topic_log() -> list[Record]:
    reports = sorted(
        (time, unit)
        for index, unit in enumerate(ROUTES)
        for time in SCENE.every(2, first=index * 0.5)
    )
    return [
        {
            "topic": LOG_TOPIC,
            "key": {"senderID": unit, "dateTimeSent": SCENE.epoch_ms(time)},
            "value": _unit_report(unit, time),
            "partition": 0,
            "offset": offset,
        }
        for offset, (time, unit) in enumerate(reports)
    ]


def _unit_report(unit: str, time: float) -> Record:
    position = _on_route(unit, time)
    velocity = _on_route(unit, time + 1) - position
    return {
        "name": unit,
        **SCENE.where(position),
        "sog_kn": round(abs(velocity) / KNOT, 1),
        "cog_deg": round(bearing(velocity), 1),
    }


def _on_route(unit: str, time: float) -> Point:
    start, bend, end = ROUTES[unit]
    done = time / SCENE.seconds
    return (1 - done) ** 2 * start + 2 * done * (1 - done) * bend + done**2 * end
