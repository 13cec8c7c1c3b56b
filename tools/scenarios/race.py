"""Two short races, as FastF1's laps table with `race_id` and `season` added."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import accumulate
from random import Random
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tools.scenarios.files import Files, Record, manifest

ID = "05-synthetic-race"
TITLE = "A synthetic motor race, lap by lap"
DURATION = pa.duration("ns")
SECTOR_SHARES = (0.32, 0.43, 0.25)
SPEED_TRAPS = {"SpeedI1": 232, "SpeedI2": 251, "SpeedFL": 279, "SpeedST": 301}
SCHEMA = pa.schema(
    {
        "Time": DURATION,
        "Driver": pa.string(),
        "DriverNumber": pa.string(),
        "LapTime": DURATION,
        "LapNumber": pa.float64(),
        "Stint": pa.float64(),
        "PitOutTime": DURATION,
        "PitInTime": DURATION,
        **{f"Sector{sector}Time": DURATION for sector in (1, 2, 3)},
        **{f"Sector{sector}SessionTime": DURATION for sector in (1, 2, 3)},
        **dict.fromkeys(SPEED_TRAPS, pa.float64()),
        "IsPersonalBest": pa.bool_(),
        "Compound": pa.string(),
        "TyreLife": pa.float64(),
        "FreshTyre": pa.bool_(),
        "Team": pa.string(),
        "LapStartTime": DURATION,
        "LapStartDate": pa.timestamp("ns"),
        "TrackStatus": pa.string(),
        "Position": pa.float64(),
        "Deleted": pa.bool_(),
        "DeletedReason": pa.string(),
        "FastF1Generated": pa.bool_(),
        "IsAccurate": pa.bool_(),
        "race_id": pa.string(),
        "season": pa.int64(),
    }
)
LIGHTS_OUT = timedelta(hours=1)  # Session time runs from well before the start.
USED_TYRE_LAPS = 3


class Race(NamedTuple):
    race_id: str
    start: datetime
    laps: int
    lap_seconds: float


class Driver(NamedTuple):
    code: str
    number: str
    team: str
    deficit: float
    """Seconds a lap slower than the quickest car."""
    pit_lap: int
    second_compound: str


RACES = (
    Race("2024_1", datetime.fromisoformat("2024-03-03T14:00:00"), 12, 92.0),
    Race("2024_2", datetime.fromisoformat("2024-03-17T13:00:00"), 8, 84.0),
)
DRIVERS = (
    Driver("VLK", "15", "Arrowmere Racing", 0.0, 7, "MEDIUM"),
    Driver("ORS", "29", "Arrowmere Racing", 0.3, 5, "HARD"),
    Driver("TEV", "36", "Scuderia Lontrava", 0.1, 4, "MEDIUM"),
    Driver("QUI", "48", "Scuderia Lontrava", 0.6, 6, "HARD"),
    Driver("DAX", "52", "Kestrane GP", 0.7, 4, "HARD"),
    Driver("NYB", "73", "Kestrane GP", 0.9, 6, "MEDIUM"),
)
# Holes of the kinds that real timing feeds have, by driver and lap.
_NO_TIME: Record = dict.fromkeys(["LapTime", "Sector1Time", "Sector1SessionTime"])
_NO_TIME["IsAccurate"] = False
_NO_TYRE: Record = dict.fromkeys(["Compound", "TyreLife"])
HOLES = {("DAX", 1): _NO_TIME, ("QUI", 6): _NO_TIME, ("NYB", 7): _NO_TYRE, ("NYB", 8): _NO_TYRE}


def files() -> Files:
    rows = [lap for race in RACES for lap in _race(race)]
    buffer = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, SCHEMA), buffer)
    stream = {"time_field": "LapStartDate", "key": "DriverNumber", "where": {"race_id": "2024_1"}}
    return manifest(TITLE, streams={"laps": stream}) | {"laps.parquet": bytes(buffer.getvalue())}


def _race(race: Race) -> list[Record]:
    rng = Random(race.race_id)
    laps = [lap for driver in DRIVERS for lap in _drive(race, driver, rng)]
    for lap in laps:
        rivals = (other for other in laps if other["LapNumber"] == lap["LapNumber"])
        lap["Position"] = 1 + sum(other["Time"] < lap["Time"] for other in rivals)
    return laps


def _drive(race: Race, driver: Driver, rng: Random) -> Iterator[Record]:
    start, best = LIGHTS_OUT, timedelta.max
    for number in range(1, race.laps + 1):
        tyres = _tyres(driver, number)
        timing = _timing(start, _sectors(race, driver, number, tyres["TyreLife"], rng))
        in_lap, out_lap = number == driver.pit_lap, number == driver.pit_lap + 1
        clean = number > 1 and not in_lap and not out_lap
        yield {
            **tyres,
            **timing,
            **{trap: round(rng.gauss(speed, 3)) for trap, speed in SPEED_TRAPS.items()},
            "Driver": driver.code,
            "DriverNumber": driver.number,
            "Team": driver.team,
            "LapNumber": number,
            "LapStartDate": race.start + (start - LIGHTS_OUT),
            "PitInTime": timing["Time"] - timedelta(seconds=2) if in_lap else None,
            "PitOutTime": start + timedelta(seconds=22) if out_lap else None,
            "IsPersonalBest": clean and timing["LapTime"] < best,
            "TrackStatus": "1",
            "Deleted": False,
            "DeletedReason": "",
            "FastF1Generated": False,
            "IsAccurate": clean,
            "race_id": race.race_id,
            "season": race.start.year,
        } | HOLES.get((driver.code, number), {})
        start, best = timing["Time"], min(best, timing["LapTime"]) if clean else best


def _tyres(driver: Driver, lap: int) -> Record:
    stopped = lap > driver.pit_lap
    return {
        "Stint": 2 if stopped else 1,
        "Compound": driver.second_compound if stopped else "SOFT",
        "TyreLife": lap - driver.pit_lap if stopped else lap + USED_TYRE_LAPS,
        "FreshTyre": stopped,
    }


def _sectors(race: Race, driver: Driver, lap: int, tyre_life: int, rng: Random) -> list[timedelta]:
    pace = race.lap_seconds + driver.deficit + 0.15 * tyre_life
    seconds = [pace * share + rng.gauss(0, 0.12) for share in SECTOR_SHARES]
    if lap == 1:
        seconds[0] += 4 + 0.4 * DRIVERS.index(driver)  # A standing start, from its grid slot.
    if lap == driver.pit_lap:
        seconds[2] += 3
    if lap == driver.pit_lap + 1:
        seconds[0] += rng.uniform(19, 21)
    return [timedelta(milliseconds=round(sector * 1000)) for sector in seconds]


def _timing(start: timedelta, sectors: list[timedelta]) -> Record:
    marks = list(accumulate(sectors, initial=start))
    return {
        "LapStartTime": start,
        "Time": marks[-1],
        "LapTime": marks[-1] - start,
        **{f"Sector{index}Time": sector for index, sector in enumerate(sectors, 1)},
        **{f"Sector{index}SessionTime": mark for index, mark in enumerate(marks[1:], 1)},
    }
