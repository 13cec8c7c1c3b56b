import json
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from pydantic import ValidationError

from playhead.core.errors import BadInput
from playhead.core.options import ReplayOptions, validated
from playhead.deployments.blocks import BLOCKS, CredentialsBlock, EventHubBlock, FileBlock
from playhead.flows.backfill import BackfillForm, backfill
from playhead.flows.laps import laps
from playhead.flows.replay import replay
from playhead.flows.rerun_failed import rerun_failed
from playhead.tasks.markdown import plain

STORED = json.loads((Path(__file__).parents[1] / "stored" / "blocks-v1.json").read_bytes())
CLIENT_ID = "00000000-0000-4000-8000-00000000abcd"


def test_prefect_finds_the_blocks_by_entry_point():
    assert entry_points(group="prefect.collections")["playhead"].load().BLOCKS is BLOCKS


@pytest.mark.parametrize("kind", BLOCKS)
def test_a_stored_block_opens_and_a_later_version_is_refused(kind):
    block = BLOCKS[kind].model_validate(STORED[kind])
    assert block.target().address.startswith(kind)
    assert not block.model_extra
    with pytest.raises(BadInput, match="Upgrade Playhead"):
        BLOCKS[kind].model_validate(STORED[kind] | {"version": 2})


@pytest.mark.parametrize(
    ("identity_kind", "client_id"),
    [("system-assigned", None), ("user-assigned", CLIENT_ID), ("default-chain", CLIENT_ID)],
)
def test_credentials_sign_in_as_the_chosen_identity(identity, identity_kind, client_id):
    block = CredentialsBlock(identity=identity_kind, client_id=client_id or "")
    token = block.sign_in()().get_token(f"https://{identity_kind}.test/.default").token
    assert [(it.client_id, it.token) for it in identity.requests] == [(client_id, token)]


def test_blocks_that_cannot_work_are_refused():
    with pytest.raises(ValidationError, match="needs its client id"):
        CredentialsBlock(identity="user-assigned")
    with pytest.raises(ValidationError, match="absolute path"):
        FileBlock(output="events.ndjson")
    with pytest.raises(BadInput, match="Entra") as refusal:
        EventHubBlock(namespace="Endpoint=sb://standin.test/;SharedAccessKey=hunter2", hub="h")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("flow", [replay, backfill, laps, rerun_failed], ids=lambda it: it.name)
def test_every_input_of_a_form_is_plain_and_has_help(flow):
    for name, schema in flow.parameters.properties.items():
        assert schema["description"], name
        assert name == "target_block" or schema["type"] not in ("object", "null"), name
        assert schema.get("default", "") is not None, name


def test_the_replay_form_has_every_option():
    assert replay.parameters.properties.keys() > ReplayOptions.model_fields.keys()
    assert replay.parameters.required == ["scenario"]


@pytest.mark.parametrize("length", ["30s", "36h", "400d", "soon"])
def test_a_slice_length_that_makes_no_grid_is_refused(length):
    with pytest.raises(BadInput, match="--slice-length"):
        validated(BackfillForm, {"scenario": "s", "target_block": "b", "slice_length": length})


def test_text_cannot_break_out_of_a_table_cell():
    assert plain("a|b\n<img src=x> [c](d)") == r"a\|b \<img src=x\> \[c\](d)"
