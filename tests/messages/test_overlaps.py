"""A message that is in two files would be sent twice."""

import random

import pytest

from playhead.core.errors import BadInput
from playhead.read import twins
from playhead.tape import writer
from tests.engine.support import ndjson, write
from tests.messages.support import START_MS, played
from tests.messages.test_envelopes import kcat


@pytest.mark.parametrize("seed", range(30))
def test_one_shared_message_is_found_however_few_are_compared_at_once(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(twins, "_MARKS_AT_ONCE", 8)
    monkeypatch.setattr(writer, "BLOCK_ROWS", 5)
    chance = random.Random(seed)
    instants, stay = chance.choice([1, 4, 1000]), chance.choice([1, 7, 20])
    times = sorted(chance.randrange(instants) for _ in range(60))
    dumps = {"a.json": [], "b.json": [], "c.json": []}
    for n, time in enumerate(times):
        dumps[list(dumps)[n // stay % 3]].append(kcat(n, ts=START_MS + time))
    assert len(played(write(tmp_path, {name: ndjson(it) for name, it in dumps.items()}))) == 60
    one, other = chance.sample(list(dumps), 2)
    dumps[other].append(dumps[one][chance.choice([0, -1, 10])])
    with pytest.raises(BadInput, match=f"{max(one, other)}: .* messages as {min(one, other)}"):
        played(write(tmp_path, {other: ndjson(dumps[other])}))
