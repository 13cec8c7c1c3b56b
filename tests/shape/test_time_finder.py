import errno
import random

import pytest

from playhead.shape import time_finder
from playhead.shape.retime import Retiming
from playhead.tape.cache import Cache, cache_folder
from tests.engine.support import at, schedule_of
from tests.shape.support import awkward_object, read_all

AN_HOUR_LATER = Retiming("shift", 3600 * 10**9)


@pytest.fixture(autouse=True)
def _note_everything(monkeypatch):
    monkeypatch.setattr(time_finder, "LEAST_EVENTS", 0)
    monkeypatch.setattr(time_finder, "LEAST_BATCH_BYTES", 0)


def lines(seed, later=0):
    chance = random.Random(seed)
    fields = '"a":"{}","timestamp":"{}","p":{{"seen":{}}}'.format
    return [
        awkward_object(
            chance, first=[fields("x" * chance.randrange(9), at(n + later), 1742275800 + n + later)]
        )
        for n in range(60)
    ]


def shifted(schedule):
    return [it.payload.decode() for it in read_all(schedule, retiming=AN_HOUR_LATER)]


def notes():
    return set(cache_folder().glob("*.note"))


@pytest.mark.usefixtures("any_memory")
@pytest.mark.parametrize("seed", range(3))
def test_a_second_play_moves_the_same_times_without_a_search(scenario, monkeypatch, seed):
    files = {"a.ndjson": "\n".join(lines(seed)), "scenario.yaml": "retime_fields: [p.seen]"}
    schedule = schedule_of(scenario(files), retime="shift")
    assert shifted(schedule) == lines(seed, 3600)
    monkeypatch.delattr(time_finder, "find_times")
    assert shifted(schedule) == lines(seed, 3600)


def test_what_was_noted_for_other_fields_is_not_used(scenario):
    folder = scenario({"a.ndjson": "\n".join(lines(0))})
    assert shifted(schedule_of(folder, retime="shift")) != lines(0, 3600)
    (folder / "scenario.yaml").write_text("retime_fields: [p.seen]")
    assert shifted(schedule_of(folder, retime="shift")) == lines(0, 3600)


def test_a_damaged_note_and_a_full_disk_change_nothing(scenario, monkeypatch):
    def full(self):
        raise OSError(errno.ENOSPC, "No space left on device")

    files = {"a.ndjson": "\n".join(lines(1)), "scenario.yaml": "retime_fields: [p.seen]"}
    schedule, before = schedule_of(scenario(files), retime="shift"), notes()
    shifted(schedule)
    [note] = notes() - before
    note.write_bytes(note.read_bytes().replace(b"60", b"59"))
    monkeypatch.setattr(Cache, "_scratch_file", full)
    assert shifted(schedule) == lines(1, 3600)


def test_copies_are_not_noted(scenario):
    folder = scenario({"a.ndjson": "\n".join(lines(2))})
    schedule, before = schedule_of(folder, retime="shift", copies=5, key="p.seen"), notes()
    assert len(shifted(schedule)) == 300
    assert notes() == before
