"""Reads one race from FastF1's laps table."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from playhead.core.columns import TEXT, Column
from playhead.core.errors import BadInput
from playhead.core.text import listing, shortened
from playhead.read.files import DataFile

_NOT_A_TIME = np.iinfo(np.int64).min  # pandas' NaT, once it has been cast to a plain number


class Lap(NamedTuple):
    row: int  # in the file, from 1
    driver_id: str
    number: int
    ended: int | None  # ns of session time
    lap_time: int | None  # ns
    compound: str | None
    tyre_life: int | None
    driver_code: str | None = None


class Race(NamedTuple):
    id: str
    laps: list[Lap]


def _whole_numbers(column: Column) -> Column:
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    return column.cast(pa.int64())


def _nanoseconds(column: Column) -> Column:
    if pa.types.is_duration(column.type):
        column = column.cast(pa.duration("ns"))
    numbers = _whole_numbers(column)
    return pc.if_else(pc.equal(numbers, _NOT_A_TIME), None, numbers)


def _texts(column: Column) -> Column:
    return (_whole_numbers(column) if pa.types.is_floating(column.type) else column).cast(TEXT)


_WANTED: dict[Callable[[Column], Column], str] = {
    _whole_numbers: "whole numbers",
    _nanoseconds: "durations or nanoseconds",
    _texts: "text",
}
# In the order of a Lap's fields.
_COLUMNS = {
    "DriverNumber": _texts,
    "LapNumber": _whole_numbers,
    "Time": _nanoseconds,
    "LapTime": _nanoseconds,
    "Compound": _texts,
    "TyreLife": _whole_numbers,
    "Driver": _texts,
}
_NEEDED = ("race_id", *(name for name in _COLUMNS if name != "Driver"))
_NEVER_NULL = ("DriverNumber", "LapNumber")


def read_race(file: DataFile, race_id: str) -> Race:
    """A file with one race needs no id."""
    table = _read_table(file)
    race_ids = _converted(file, table, "race_id", _texts)
    race_id = _choose_race(file, race_id, race_ids.unique().drop_null().to_pylist())
    rows = pc.indices_nonzero(pc.equal(race_ids, race_id))
    table, places = table.take(rows), (rows.to_numpy() + 1).tolist()
    values: dict[str, list[Any]] = {
        name: _converted(file, table, name, convert).to_pylist()
        for name, convert in _COLUMNS.items()
        if name in table.column_names
    }
    for name in _NEVER_NULL:
        if None in values[name]:
            row = places[values[name].index(None)]
            raise BadInput(
                f"this lap has no {name}. Fill it in, or remove it.", place=file.name, line=row
            )
    return Race(race_id, [Lap(*lap) for lap in zip(places, *values.values(), strict=True)])


def _read_table(file: DataFile) -> pa.Table:
    try:
        with pyarrow.parquet.ParquetFile(file.path) as parquet:
            names = parquet.schema_arrow.names
            if lacking := [name for name in _NEEDED if name not in names]:
                raise BadInput(
                    f"is not a race's laps. It lacks the columns {listing(lacking)}.\n"
                    "Give FastF1's laps table with a race_id column, or use `playhead replay`.",
                    place=file.name,
                )
            wanted = [name for name in ("race_id", *_COLUMNS) if name in names]
            if twice := [name for name in wanted if names.count(name) > 1]:
                raise BadInput(f"two columns are named {twice[0]}. Rename one.", place=file.name)
            return parquet.read(wanted)
    except (pa.ArrowException, OSError) as error:
        raise BadInput(f"is not readable Parquet: {error}", place=file.name) from None


def _converted(
    file: DataFile, table: pa.Table, name: str, convert: Callable[[Column], Column]
) -> Column:
    try:
        return convert(table[name].combine_chunks())
    except pa.ArrowException as error:
        raise BadInput(
            f"the column {name} must hold {_WANTED[convert]}: {shortened(str(error), 120)}.",
            place=file.name,
        ) from None


def _choose_race(file: DataFile, wanted: str, races: list[str]) -> str:
    if wanted in races or (not wanted and len(races) == 1):
        return wanted or races[0]
    # Shorter first within a season, so that 2024_2 comes before 2024_10.
    races.sort(key=lambda race: (race.partition("_")[0], len(race), race))
    problem = f"there is no race {shortened(wanted)!r}" if wanted else "name one of the races"
    raise BadInput(f"{problem} in {file.name}. It holds: {listing(races, 500)}.", option="race_id")
