"""One record from far in the past or future, among a day's."""

import pytest

from playhead.core.errors import BadInput
from tests.engine.support import at, ndjson, schedule_of

DAY = [at(0), at(100), at(200), at(400)]


def folder_with(scenario, stray):
    return scenario({"a.ndjson": ndjson({"timestamp": it} for it in [*DAY[:2], stray, *DAY[2:]])})


@pytest.mark.parametrize(
    "stray", ["1970-01-01T00:00:00Z", "2099-12-31T00:00:00Z", "2023-01-01T00:00:00Z"]
)
@pytest.mark.parametrize("options", [{"pace": "realtime"}, {"speed": 600}, {"retime": "shift"}])
def test_a_pace_or_a_shift_is_refused_with_the_place_and_each_way_on_works(
    scenario, stray, options
):
    folder = folder_with(scenario, stray)
    with pytest.raises(BadInput, match=rf"a\.ndjson:3: this record is from {stray}") as error:
        schedule_of(folder, **options)
    window, other = error.value.hints[-2:]
    assert schedule_of(folder, **options, **{window.name: window.value}).length == 400
    kept = schedule_of(folder, **options | {other.name: other.value})
    assert len(kept.timeline) == 5 and (kept.expected_seconds or 0) < 500


@pytest.mark.parametrize(
    ("window", "count"), [({"end": "+5m"}, 3), ({"start": "+1m", "end": "+5m"}, 2)]
)
def test_an_offset_from_such_a_record_is_refused_with_the_times_that_were_meant(
    scenario, window, count
):
    folder = folder_with(scenario, "1970-01-01T00:00:00Z")
    with pytest.raises(BadInput, match=r"a\.ndjson:3: .*would count from it") as error:
        schedule_of(folder, **window)
    assert (
        len(schedule_of(folder, **{it.name: it.value for it in error.value.hints}).timeline)
        == count
    )


def test_it_is_played_where_it_does_no_harm(scenario):
    assert len(schedule_of(folder_with(scenario, "1970-01-01T00:00:00Z")).timeline) == 5
    assert len(schedule_of(folder_with(scenario, "2099-01-01T00:00:00Z"), end="+5m").timeline) == 3
    monthly = ndjson({"timestamp": at(n * 30 * 86400)} for n in range(60))
    assert len(schedule_of(scenario({"a.ndjson": monthly}), pace="realtime").timeline) == 60
