import json

import pytest


def tracks(console, session):
    return {track["name"]: track for track in console.get(f"/summaries/{session}/tracks")["tracks"]}


def test_the_ship_goes_dark_while_radar_follows_her(console):
    found = tracks(console, "01-ais-dark-near-cable")
    before, after = found["VELDRA MERIDIAN"]["legs"]
    assert (before[-1][0], after[0][0]) == (10 * 60, 40 * 60)
    assert [name for name, track in found.items() if len(track["legs"]) > 1] == ["VELDRA MERIDIAN"]
    assert found["CR-101"]["topic"] == "coastal_radar"
    fixed = {name for name, track in found.items() if track["is_fixed"]}
    assert fixed == {f"CABLE MARK {number}" for number in range(1, 10)}


def test_a_log_is_grouped_by_name_and_geojson_gives_shapes(console):
    chart = console.get("/summaries/04-harbour-exercise/tracks")
    assert [len(track["legs"][0]) for track in chart["tracks"]] == [30] * 4
    assert ("Exclusion zone", 14) in [(it["name"], it["offset"]) for it in chart["shapes"]]


@pytest.mark.parametrize(
    "fields",
    [
        {"LAT": 57.5, "LON": 19.5},
        {"Latitude": "57.5", "Longitude": "19.5"},
        {"location": {"latitude": 57.5, "longitude": 19.5}},
        {"location": {"type": "Point", "coordinates": [19.5, 57.5]}},
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": [19.5, 57.5, 0]}},
    ],
)
def test_positions_are_found_however_they_are_spelled(console, fields):
    unusable = [{"lat": 91, "lon": 181}, {"lat": None, "lon": []}, {"geometry": {"type": []}}]
    records = [{"timestamp": 1742275800, "Name": "Tern"} | it for it in (fields, *unusable)]
    console.write("spelled/a.ndjson", "\n".join(map(json.dumps, records)))
    console.settle("spelled")
    assert tracks(console, "spelled")["Tern"]["legs"] == [[[0, 57.5, 19.5]]]


def test_density_counts_every_event_where_it_lies(console):
    outline = console.settle(console.record("dense", a=[0, 0, 240], b=[120]))
    a, b = (topic["density"] for topic in outline["topics"])
    assert (a[0], a[-1], sum(a), b[120], sum(b)) == (2, 1, 3, 1, 1)
