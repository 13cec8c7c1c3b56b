"""Seeded events of about 400 bytes, written once and kept between runs."""

import random
import shutil
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

START = datetime(2025, 3, 18, tzinfo=UTC)
_START_MS = int(START.timestamp()) * 1000


def made_once(path: Path, make: Callable[[Path], None]) -> Path:
    """A folder that `make` fills, unless an earlier run has done so."""
    if not path.exists():
        draft = path.with_name(path.name + ".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        make(draft)
        draft.rename(path)
    return path


def lines(
    numbers: range | list[int], *, step_ms: int = 10, keys: int = 40, padding: int = 0
) -> Iterator[str]:
    chance = random.Random(numbers[0])
    for number in numbers:
        moment = START + timedelta(milliseconds=number * step_ms)
        vessel = chance.randrange(keys)
        yield (
            f'{{"timestamp":"{moment.isoformat(timespec="milliseconds")[:-6]}Z",'
            f'"ts_epoch_ms":{_START_MS + number * step_ms},"mmsi":{299000000 + vessel},'
            f'"imo":{9800000 + vessel},"name":"SYNTHETIC TRADER {vessel}","callsign":"QX{vessel}",'
            f'"ship_type":70,"loa_m":180.5,"beam_m":28.4,"lat":{55 + chance.random():.6f},'
            f'"lon":{17 + chance.random():.6f},"sog_kn":{chance.random() * 20:.1f},'
            f'"cog_deg":{chance.random() * 360:.1f},"heading_deg":{chance.random() * 360:.1f},'
            f'"nav_status":0,"destination":"OUTER ANCHORAGE NORTH{"." * padding}","msg_class":"A",'
            f'"source_receiver":"coastal-receiver-north-{number % 89:02}","seq":{number}}}\n'
        )


def scenario(
    folder: Path,
    events: int,
    *,
    streams: int = 5,
    step_ms: int = 10,
    keys: int = 40,
    padding: int = 0,
    shuffled: bool = False,
) -> Path:
    """NDJSON streams whose events take turns. `mmsi` is the key, and `seq` the place in time."""

    def write(draft: Path) -> None:
        for stream in range(streams):
            numbers = list(range(stream, events, streams))
            if shuffled:
                random.Random(stream).shuffle(numbers)
            with (draft / f"s{stream}.ndjson").open("w", encoding="utf-8", newline="") as file:
                file.writelines(lines(numbers, step_ms=step_ms, keys=keys, padding=padding))

    name = f"{events}-{streams}-{step_ms}-{keys}-{padding}{'-shuffled' * shuffled}"
    return made_once(folder / name, write)
