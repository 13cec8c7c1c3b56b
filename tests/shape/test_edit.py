"""Finding and replacing fields, against `json.loads`."""

import json
import random

import numpy as np
import pytest

from playhead.core import columns
from playhead.core.payloads import Form
from playhead.core.times.time_format import SECOND, TimeFormat
from playhead.edit.editor import Editor
from playhead.edit.fields import dropping, setting, tokens_of
from playhead.edit.scan import Scan
from playhead.edit.spans import replaced
from playhead.edit.times import TimeMover
from tests.shape.support import ABSENT, any_path, awkward_object, get, put, remove


def scan_of(texts, form=Form.RECORD):
    # Sliced, as the columns of a batch are.
    return Scan(columns.from_bytes([b"{}", *(it and it.encode() for it in texts)])[1:], form)


def with_field(scan, path, token):
    return replaced(scan.payloads, *setting(scan, path, token))


def without_field(scan, path):
    return replaced(scan.payloads, *dropping(scan, path))


@pytest.mark.parametrize("seed", range(300))
def test_edits_that_share_a_search_give_the_bytes_of_one_after_another(seed):
    chance = random.Random(seed)
    texts = [awkward_object(chance) for _ in range(chance.choice([1, 1, 2, 20]))]
    scan = scan_of(texts)
    editor = Editor(scan.payloads, Form.RECORD)
    for step in sorted(chance.choices(range(3), k=4)):
        path = any_path(chance)
        if step == 0:
            found = editor.scan(path).find(path)
            editor.replace(path, found, columns.from_bytes([b"0"] * len(found)))
            payloads = replaced(scan.payloads, (scan.find(path), b"0"))
        elif step == 1:
            editor.set(path, b'{"a":1}')
            payloads = with_field(scan, path, b'{"a":1}')
        else:
            editor.drop(path)
            payloads = without_field(scan, path)
        scan = Scan(payloads, Form.RECORD)
    assert editor.result(scan.payloads).to_pylist() == scan.payloads.to_pylist()


@pytest.mark.parametrize("seed", range(30))
def test_reading_setting_and_dropping_agree_with_a_parser(seed):
    chance = random.Random(seed)
    texts = [awkward_object(chance) for _ in range(chance.choice([1, 3, 80]))]
    for path in (any_path(chance) for _ in range(8)):
        scan, records = scan_of(texts), list(map(json.loads, texts))
        found = [json.loads(it) if it else ABSENT for it in tokens_of(scan, path).to_pylist()]
        assert found == [get(record, path) for record in records]

        dropped = without_field(scan, path).to_pylist()
        for record in records:
            remove(record, path)
        assert list(map(json.loads, dropped)) == records
        assert not scan_of([it.decode() for it in dropped]).find(path)

        for record in records:
            put(record, path, ["new"])
        assert list(map(json.loads, with_field(scan, path, b'["new"]').to_pylist())) == records


@pytest.mark.parametrize(
    ("text", "after_set", "after_drop"),
    [
        ('{ "a" : 1.50 , "b":2 }', '{ "a" : 9 , "b":2 }', '{ "b":2 }'),
        ('{"b": 1e2, "a": {"a": 1}}', '{"b": 1e2, "a": 9}', '{"b": 1e2}'),
        ('{"a":1,"\\u0061":2}', '{"a":9,"\\u0061":9}', "{}"),
        ('{"b":"\\"a\\":1","c":{"a":1}}', '{"b":"\\"a\\":1","c":{"a":1},"a":9}', None),
        ('{"b":"a","c":["a"]}', '{"b":"a","c":["a"],"a":9}', None),
        (
            '\ufeff {\n    "a": NaN\n}\n\n\n',
            '\ufeff {\n    "a": 9\n}\n\n\n',
            "\ufeff {\n    }\n\n\n",
        ),
    ],
)
def test_what_is_not_named_keeps_its_bytes(text, after_set, after_drop):
    scan = scan_of([text], Form.ANY)
    assert with_field(scan, "a", b"9")[0].as_py().decode() == after_set
    dropped = without_field(scan, "a")[0].as_py().decode()
    assert dropped.split() == (after_drop or text).split()


def test_payloads_that_are_no_objects_stay_and_mislead_nobody():
    texts = ['say "a', None, '{"a":1}', '[{"a":1}]', "", '{"a":', '{"a":2}']
    edited = with_field(scan_of(texts, Form.ANY), "a", b"99").to_pylist()
    assert edited == [b'say "a', None, b'{"a":99}', b'[{"a":1}]', b"", b'{"a":', b'{"a":99}']


def test_a_name_may_hold_the_dots_itself():
    scan = scan_of(['{"a.b":1}', '{"a":{"b":2}}', '{"a.b":3,"a":{"b":4}}'])
    assert without_field(scan, "a.b").to_pylist() == [b"{}", b'{"a":{}}', b'{"a":{}}']
    assert with_field(scan, "a.b", b"0").to_pylist()[:2] == [b'{"a.b":0}', b'{"a":{"b":0}}']


TIMES = [
    *('"2025-03-18T05:30:{s}Z"', '"2025-03-18 23:59:{s}.{d}"', '"2024-02-28T23:59:{s}.{d}+02:00"'),
    *('"2025-10-26T03:30:{s}.{d}-0330"', "17422758{s}", '"17422758{s}123"', "17422758{s}.{d}"),
    *(
        "17422758{s}123456789",
        '"18 Mar 2025 05:29:{s}"',
        '"2025-02-30T05:30:{s}Z"',
        '"soon"',
        "{s}",
    ),
    *("6387787260{s}000000", '"2025-03-18T05:30:{s}.{d}Z "', "-17422758{s}", "1.7422758{s}e9"),
    *('"2025-03-18T05:30:{s},{d}"', '"2025-03-18 23:59:{s}.{d}x"', "17422758{s}1e1"),
]
SPELLINGS = [
    *(TimeFormat(), TimeFormat(), TimeFormat(zone="Europe/Helsinki"), TimeFormat("epoch_ms")),
    *(TimeFormat("dotnet_ticks"), TimeFormat(origin=0), TimeFormat("%Y-%d-%mT%H:%M:%S%z")),
]


@pytest.mark.parametrize("seed", range(200))
def test_times_move_all_at_once_as_they_do_one_by_one(seed):
    chance = random.Random(seed)
    mover = TimeMover(chance.choice(SPELLINGS), is_event_time=chance.random() < 0.5)
    forms, widths = chance.sample(TIMES, chance.choice([1, 1, 3])), chance.sample(range(1, 10), 2)
    tokens = [
        chance.choice(forms)
        .format(
            s=chance.randrange(10, 60 if seed % 2 else 12),
            d=str(chance.randrange(10**9, 10**10))[-chance.choice(widths) :],
        )
        .encode()
        for _ in range(30)
    ]
    grain = chance.choice([1, 10**6, SECOND])
    by = np.array([chance.randrange(-(10**16), 10**17) // grain * grain for _ in tokens])
    if seed % 2 == 0:  # as in a shifted replay of a busy stream
        by[:] = by[0] // SECOND * SECOND
    moved = mover.column(columns.from_bytes(tokens), by, np.zeros(len(by), np.int64))
    assert moved.to_pylist() == [
        mover.token(*it, 0) for it in zip(tokens, by.tolist(), strict=True)
    ]
