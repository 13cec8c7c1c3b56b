"""The load stage for a race: its chosen laps become a tape."""

from collections.abc import Sequence

import msgspec
import numpy as np
import pyarrow as pa
import xxhash

from playhead.core import columns
from playhead.core.credentials import SignIn, default_chain
from playhead.core.errors import BadInput, Setting
from playhead.core.options import ReplayOptions
from playhead.core.stream import Stream
from playhead.core.text import listing, shortened
from playhead.core.times.time_format import SECOND
from playhead.laps.options import LapsOptions, lap_range
from playhead.laps.table import Lap, Race, read_race
from playhead.read.files import DataFile
from playhead.read.locations import folder_at
from playhead.read.records import ReadSettings, Records, digests_of
from playhead.read.scenarios import BUNDLED
from playhead.read.tape_builder import TapeBuilder
from playhead.stages import Loaded
from playhead.tape.cache import Cache, explained

LAPS = Stream("laps", played_at_field="ingested_at")
BUNDLED_RACES = BUNDLED / "05-synthetic-race" / "laps.parquet"
_EVEN_LAP = 90 * SECOND
_LONGEST_RACE = 366 * 86_400 * SECOND


def load_race(options: LapsOptions, sign_in: SignIn | None) -> Loaded:
    builder, location = TapeBuilder(Cache()), options.parquet_path or str(BUNDLED_RACES)
    try:
        file = _file_at(location, sign_in or default_chain(), builder.cache)
        race = read_race(file, options.race_id)
        laps = _of_numbers(_of_drivers(race.laps, options.driver), options.lap)
        records = _records(race, _timed(laps, options.timing, file.name))
        content = b"".join(np.asarray(it).tobytes() for it in (records.digests, records.offsets))
        content_id = "laps", xxhash.xxh3_128_hexdigest(content + records.places.tobytes())
        recording = builder.record(
            content_id, lambda: [lambda: records], ReadSettings(LAPS), file.name
        )
    except OSError as error:
        raise explained(error, location) from None
    finally:
        builder.close()
    replay = ReplayOptions.of(options, scenario=location, speed=options.speed, pace="accelerated")
    return Loaded(race.id, [LAPS], [recording], replay, f"Race {race.id}")


def _file_at(location: str, sign_in: SignIn, cache: Cache) -> DataFile:
    place = folder_at(location, sign_in)
    if not place.is_file():
        raise BadInput(
            f"there is no file at {shortened(location, 300)}. "
            "Name a Parquet file, or leave it out for the bundled races.",
            option="parquet_path",
        )
    return DataFile(place.parent(), place.parent().entry(place.name), cache)


def _of_drivers(laps: list[Lap], drivers: Sequence[str]) -> list[Lap]:
    codes = {lap.driver_id: lap.driver_code or "" for lap in laps}
    chosen = set()
    for driver in drivers:
        wanted = driver.strip().casefold()
        found = {it for it, code in codes.items() if wanted in (it, code.casefold() or it)}
        if not found:
            names = (f"{number} {code}".strip() for number, code in codes.items())
            raise BadInput(
                f"there is no driver {shortened(driver)!r} in this race. "
                f"It has: {listing(names, 100)}.",
                option="driver",
            )
        chosen |= found
    return [lap for lap in laps if lap.driver_id in chosen] if drivers else laps


def _of_numbers(laps: list[Lap], texts: Sequence[str]) -> list[Lap]:
    ranges, driven = [lap_range(text) for text in texts], {lap.number for lap in laps}
    for text, numbers in zip(texts, ranges, strict=True):
        if not any(number in numbers for number in driven):
            raise BadInput(
                f"there is no lap {text}. The laps are {min(driven)} to {max(driven)}.",
                option="lap",
            )
    return [lap for lap in laps if any(lap.number in it for it in ranges)] if texts else laps


def _timed(laps: list[Lap], timing: str, file: str) -> list[tuple[int, Lap]]:
    """The laps in the order of play, each with its offset in ns."""
    timed = []
    for lap in sorted(laps, key=lambda lap: (lap.number, lap.ended is None, lap.ended or 0)):
        if (time := lap.number * _EVEN_LAP if timing == "even" else lap.ended) is None:
            raise BadInput(
                *("this lap has no Time. Fill it in, or use ", Setting("timing", "even"), "."),
                place=file,
                line=lap.row,
            )
        timed.append((time, lap))
    timed.sort(key=lambda it: it[0])
    (first, _), (last, latest) = timed[0], timed[-1]
    if last - first > _LONGEST_RACE:
        raise BadInput(
            "this lap is due more than a year after the first, "
            "which is the limit. Check its LapNumber and Time.",
            place=file,
            line=latest.row,
        )
    return [(time - first, lap) for time, lap in timed]


def _records(race: Race, timed: list[tuple[int, Lap]]) -> Records:
    offsets, laps = zip(*timed, strict=True)
    payloads = [_payload(race.id, lap) for lap in laps]
    return Records(
        columns.from_bytes(payloads),
        # The end is no part of the payload, yet it tells apart two rows that are otherwise alike.
        digests_of(b"%b%a" % (it, lap.ended) for it, lap in zip(payloads, laps, strict=True)),
        np.array([lap.row for lap in laps]),
        lambda field: pa.nulls(len(laps), columns.TEXT),
        offsets=np.array(offsets, np.int64),
    )


def _payload(race_id: str, lap: Lap) -> bytes:
    seconds = None if lap.lap_time is None else msgspec.Raw(b"%.3f" % (lap.lap_time / SECOND))
    return msgspec.json.encode(
        {
            "driver_id": lap.driver_id,
            "race_id": race_id,
            "lap_number": lap.number,
            "lap_time": seconds,
            "compound": lap.compound,
            "tyre_life": lap.tyre_life,
            LAPS.played_at_field: None,
        }
    )
