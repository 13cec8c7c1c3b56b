"""Seeded events, written once and kept between runs."""

import gzip
import random
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import count, cycle, islice
from pathlib import Path

START = datetime(2025, 3, 18, tzinfo=UTC)
# A public recording, where the folder of shared data lies beside this project.
ADSB = Path(__file__).parents[2] / "shared" / "data" / "adsb_jet1090.jsonl.gz"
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


def shaped(folder: Path, shape: str, events: int) -> Path:
    """Five sorted NDJSON streams of another shape of record, whose events take turns."""

    def write(draft: Path) -> None:
        with ExitStack() as stack:
            files = [
                stack.enter_context((draft / f"s{stream}.ndjson").open("w", encoding="utf-8"))
                for stream in range(5)
            ]
            for file, line in zip(cycle(files), islice(_SHAPES[shape](), events)):
                file.write(line)

    return made_once(folder / f"{shape}-{events}", write)


def _moments() -> Iterator[str]:
    chance, moment = random.Random(0), START
    while moment := moment + timedelta(microseconds=chance.randrange(1, 20_000)):
        yield f"{moment.isoformat(timespec='microseconds')[:-6]}Z"


def _short() -> Iterator[str]:
    chance = random.Random(1)
    for moment in _moments():
        yield f'{{"timestamp":"{moment}","id":{chance.randrange(999)},"v":{chance.random():.4f}}}\n'


def _nested() -> Iterator[str]:
    """Orders with arrays, escapes and text that is not ASCII. The time comes last."""
    chance = random.Random(2)
    for number, moment in enumerate(_moments()):
        items = ",".join(
            f'{{"sku":"A-{chance.randrange(10**6)}","title":"Kävelysauva \\"{item}\\"",'
            f'"price":{{"amount":{chance.random() * 99:.2f},"currency":"EUR"}},"tags":["new","b"]}}'
            for item in range(chance.randrange(2, 10))
        )
        yield (
            f'{{"order":{number},"buyer":{{"id":{chance.randrange(10**5)},"city":"Hämeenlinna"}},'
            f'"items":[{items}],"note":"Ring twice.\\nThen wait.","timestamp":"{moment}"}}\n'
        )


def _adsb() -> Iterator[str]:
    """The recording again and again, each time a day later."""
    with gzip.open(ADSB, "rt", encoding="utf-8") as file:
        lines = [line.removeprefix('{"timestamp":').split(",", 1) for line in file]
    for day in count():
        for seconds, rest in lines:
            yield f'{{"timestamp":{Decimal(seconds) + day * 86_400},{rest}'


_SHAPES = {"short": _short, "nested": _nested, "adsb": _adsb}
