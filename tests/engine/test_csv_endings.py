"""A CSV file whose last row has no line break: it may be whole, or cut."""

import pytest

from playhead.core.errors import BadInput
from tests.engine.support import at, replay


def table(*cells, separator=","):
    rows = (f"{at(n)}{separator}{cell}" for n, cell in enumerate(cells))
    return "\n".join([f"timestamp{separator}v", *rows])


@pytest.mark.parametrize(
    ("text", "why", "kept"),
    [
        (table("1.5", "NA", "12."), "the file ends in the middle of", [1.5, None]),
        (table("1,5", "", "-12,", separator=";"), "the file ends in the middle of", [1.5, None]),
        (table("1", "2", "2.5e-"), "the file ends in the middle of", [1, 2]),
        (table("a", "b", '"c, d'), "the file ends before it closes", ["a", "b"]),
        (table("a", "b", '"c\nd'), "the file ends before it closes", ["a", "b"]),
    ],
)
def test_a_last_cell_that_shows_its_cut_is_a_bad_record(scenario, text, why, kept):
    folder = scenario({"a.csv": text})
    with pytest.raises(BadInput, match=rf"a\.csv:4: .*{why}"):
        replay(folder)
    assert [event["v"] for event in replay(folder, on_bad_record="skip")] == kept


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (table("1.5", "12"), [1.5, 12]),
        (table("1.5", ""), [1.5, None]),
        (table("1.", "2."), ["1.", "2."]),
        (table("1", "2.") + "\n", ["1", "2."]),
        (table("a", '"b\nc"'), ["a", "b\nc"]),
    ],
)
def test_any_other_last_cell_is_played(scenario, text, values):
    assert [event["v"] for event in replay(scenario({"a.csv": text}))] == values
