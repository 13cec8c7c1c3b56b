"""The first run against Azure, with a second stand-in in Azure's place."""

import os

import pytest

from tests import first_run
from tests.standins.hub_log import key_hash

pytestmark = pytest.mark.slow


def test_every_observation_is_made_and_sound(hub, tmp_path):
    seen = first_run.observe("eventhub", hub.options, os.environ, tmp_path / "run", "label")
    assert [code for name, code in seen.items() if name.endswith("exit code")] == [0] * 5
    assert seen["verify: found"] == len(first_run.KEYS) + len(first_run.CASES)
    assert seen["record: keys seen, sent to a partition and by key"] == (100, 100)
    for name, case in first_run.CASES.items():
        message, headers = seen[f"record: {name}"]
        assert {
            k: v for k, v in (message | {"headers": headers or None}).items() if v is not None
        } == case


@pytest.mark.parametrize("kind", ["eventhub", "eventstream"])
def test_a_hub_like_the_stand_in_differs_in_nothing(hub, capsys, kind):
    hub.partitions = 7
    assert first_run.main([*hub.options, "--target", kind, "--transport", "websocket"]) == 0
    assert capsys.readouterr().out.startswith("0 of ")


def test_a_hub_with_another_hash_is_found_out(hub, capsys):
    hub.partition_for = lambda key, count: key_hash(key) % count
    assert first_run.main(hub.options) == 1
    said = capsys.readouterr().out
    assert said.startswith("keys that the hub puts in another partition")
    assert "\n1 of " in said
