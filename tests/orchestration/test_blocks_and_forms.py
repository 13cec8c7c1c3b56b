import json
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prefect.utilities.names import generate_slug
from pydantic import ValidationError

from playhead.core.errors import BadInput
from playhead.core.options import ReplayOptions, validated
from playhead.deployments.blocks import (
    BLOCKS,
    CredentialsBlock,
    EventHubBlock,
    FileBlock,
    HttpBlock,
)
from playhead.deployments.forms import folded, option_names, unfolded
from playhead.deployments.run_names import is_made_up
from playhead.flows.backfill import BackfillForm, backfill
from playhead.flows.laps import laps
from playhead.flows.record import record
from playhead.flows.replay import replay
from playhead.flows.rerun_failed import rerun_failed
from playhead.tasks.markdown import plain

STORED = json.loads((Path(__file__).parents[1] / "stored" / "blocks-v1.json").read_bytes())
CLIENT_ID = "00000000-0000-4000-8000-00000000abcd"


def test_prefect_finds_the_blocks_by_entry_point():
    assert entry_points(group="prefect.collections")["playhead"].load().BLOCKS is BLOCKS


@pytest.mark.parametrize("kind", sorted(STORED.keys() & BLOCKS.keys()))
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


def test_a_stored_block_with_a_relative_file_of_authorities_opens():
    assert (
        EventHubBlock.model_validate(STORED["eventhub"] | {"ca_file": "ca.pem"}).ca_file == "ca.pem"
    )


@pytest.mark.parametrize("given", [["A: 1", "B: 2"], '["A: 1", "B: 2"]', "A: 1", "", []])
def test_a_webhooks_headers_are_one_secret_of_its_block(given):
    block = HttpBlock(endpoint_url="http://localhost/in", header=given)
    saved = block.model_dump(mode="json", context={"include_secrets": True})
    headers = [it.get_secret_value() for it in HttpBlock.model_validate(saved).target().header]
    assert headers == [it for it in ("A: 1", "B: 2") if it in given]
    assert "header" in HttpBlock.model_json_schema()["secret_fields"]


def test_a_blocks_form_begins_with_what_is_required():
    assert next(iter(BLOCKS["kafka"].model_json_schema()["properties"])) == "bootstrap_servers"


def test_blocks_that_cannot_work_are_refused():
    with pytest.raises(ValidationError, match="needs its client id"):
        CredentialsBlock(identity="user-assigned")
    with pytest.raises(ValidationError, match="absolute path"):
        FileBlock(output="events.ndjson")
    with pytest.raises(BadInput, match="Entra") as refusal:
        EventHubBlock(namespace="Endpoint=sb://standin.test/;SharedAccessKey=hunter2", hub="h")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "flow", [replay, backfill, laps, record, rerun_failed], ids=lambda it: it.name
)
def test_every_input_of_a_form_is_plain_and_has_help(flow):
    inputs = dict(flow.parameters.properties)
    for group in {"window", "pacing", "reading", "shaping", "delivery"} & inputs.keys():
        inputs |= inputs.pop(group)["anyOf"][1]["properties"]
    for name, schema in inputs.items():
        assert schema["description"], name
        assert name.endswith("_block") or schema["type"] not in ("object", "null"), name
        assert "default" not in schema, name
        assert "--" not in schema["description"], name


def test_the_replay_form_has_every_option_and_shows_those_of_a_demo():
    form = replay.parameters.properties
    assert ReplayOptions.model_fields.keys() - set(option_names(form)) == {"mask_key"}
    assert list(form)[:4] == ["scenario", "target_block", "pace", "speed"]
    assert list(form)[4:] == ["window", "pacing", "reading", "shaping", "delivery"]
    assert replay.parameters.required == ["scenario"]


@pytest.mark.parametrize(
    ("flow", "group", "text"),
    [
        (replay, "pacing", "Loops, a rate limit and live times."),
        (replay, "delivery", "Verifying what arrived, the checkpoint and retries."),
        (backfill, "pacing", "A rate limit."),
        (record, "delivery", "Retries."),
    ],
)
def test_a_groups_help_names_only_what_it_holds(flow, group, text):
    assert flow.parameters.properties[group]["description"] == text


@given(st.data())
def test_folding_keeps_every_option_and_one_given_by_name_comes_first(data):
    form = replay.parameters.properties
    names = sorted(ReplayOptions.model_fields.keys() - {"mask_key"})
    saved, given = (data.draw(st.dictionaries(st.sampled_from(names), st.integers())) for _ in "12")
    parameters = folded(saved, form)
    assert parameters.keys() <= form.keys()
    assert unfolded(parameters | given) == saved | given
    assert folded(parameters, form) == parameters


@pytest.mark.parametrize("name", ["friday-demo", "Board demo", "incident-4711", "Small-test", "x"])
def test_a_typed_name_is_told_from_those_that_prefect_makes_up(name):
    assert not is_made_up(name)
    assert all(is_made_up(generate_slug(2)) for _ in range(200))


@pytest.mark.parametrize("length", ["30s", "36h", "400d", "soon"])
def test_a_slice_length_that_makes_no_grid_is_refused(length):
    with pytest.raises(BadInput, match="--slice-length"):
        validated(BackfillForm, {"scenario": "s", "target_block": "b", "slice_length": length})


def test_text_cannot_break_out_of_a_table_cell():
    assert plain("a|b\n<img src=x> [c](d)") == r"a\|b \<img src=x\> \[c\](d)"
