"""A CSV file whose last row has no line break: it may be whole, or cut."""

import gzip
import os
import time

import pytest

from playhead.core.errors import BadInput
from playhead.read.formats import csv_rows
from tests.engine.backfills import Nights
from tests.engine.support import at, replay, write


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


def filling_a_buffer(*cells):
    return table("x" * (4096 - len(table("", *cells))), *cells)


@pytest.mark.parametrize(
    ("begun", "rest", "value"),
    [
        (table("1", "2", "12."), "75", 12.75),
        (table('"x\ny"', "z", '"a, '), 'b"', "a, b"),
        (table('"x\ny"', "z", '"a\nb, c\nd'), '"', "a\nb, c\nd"),
        (filling_a_buffer("Oulu", "Hel"), "sinki", "Helsinki"),
        (filling_a_buffer('"Oulu"', ""), "Pori", "Pori"),
    ],
    ids=["number", "quote", "lines in a quote", "buffer", "buffer at a separator"],
)
def test_a_backfill_leaves_a_last_cell_that_looks_cut(scenario, monkeypatch, begun, rest, value):
    monkeypatch.setattr(csv_rows, "BLOCK_BYTES", 40)
    folder, night = scenario({"a.csv": begun}), Nights()
    first = night(folder, "v")
    assert (len(first), night.loaded.unfinished) == (2, ["a.csv"])
    assert night(write(folder, {"a.csv": f"{begun}{rest}\n"}), "v") == [*first, value]


@pytest.mark.parametrize(
    ("name", "content", "hours"),
    [
        ("a.csv", table("a", "b"), 0),
        ("a.csv", table("a", '5" pipe'), 0),
        ("a.csv", table("a", '"b\nc"'), 0),
        ("a.csv", table("a", "b").replace("\n", "\r"), 0),
        ("a.csv", table("1.", "2."), 25),
        ("a.csv", filling_a_buffer("b"), 25),
        ("a.csv.gz", gzip.compress(filling_a_buffer("b").encode(), mtime=0), 0),
    ],
    ids=range(7),
)
def test_a_backfill_sends_the_last_row_of_a_finished_file(scenario, name, content, hours):
    folder, night = scenario({name: content}), Nights()
    os.utime(folder / name, (time.time() - 3600 * hours,) * 2)
    assert (len(night(folder, "v")), night.loaded.unfinished) == (2, [])


def test_half_a_number_is_noticed_among_many_small_files(scenario):
    files = {f"a/{n:03}.csv": table("1.5", "12." if n == 50 else n) for n in range(100)}
    with pytest.raises(BadInput, match=r"a/050\.csv:3: the file ends in the middle"):
        replay(scenario(files))
