"""Prefect's automations for runs with the tag `playhead`. They match no other run."""

from datetime import timedelta

from prefect.client.schemas.objects import BlockDocument, StateType
from prefect.events.actions import ChangeFlowRunState, SendNotification
from prefect.events.schemas.automations import AutomationCore, EventTrigger

from playhead.deployments.api import prefect_api
from playhead.deployments.destinations import find_block, saved_blocks
from playhead.deployments.run_controls import (
    BAD_INPUT,
    NOT_VERIFIED,
    RECOVERED_EVENT,
    REFUSED,
    STALLED_EVENT,
)

_OUR_RUNS = {
    "match": {"prefect.resource.id": "prefect.flow-run.*"},
    "match_related": {"prefect.resource.id": "prefect.tag.playhead"},
}
_FAILURES = ("Failed", "Crashed", BAD_INPUT, REFUSED, NOT_VERIFIED)


def crash_silent_runs() -> None:
    """Without it, a run that dies with its worker stays Running, and keeps its checkpoint."""
    trigger = {
        "posture": "Proactive",
        "after": {"prefect.flow-run.Submitting", "prefect.flow-run.heartbeat"},
        "expect": {"prefect.flow-run.*"},
        "for_each": {"prefect.resource.id"},
        "threshold": 1,
        "within": timedelta(seconds=180),
    }
    automation = AutomationCore(
        name="Playhead: crash runs whose worker died",
        description="A run sends a heartbeat every 30 s. A short outage is not taken for a death.",
        trigger=EventTrigger.model_validate(_OUR_RUNS | trigger),
        actions=[ChangeFlowRunState(state=StateType.CRASHED, message="No heartbeat for 180 s.")],
    )
    _create(automation)


def find_notifier(name: str) -> BlockDocument:
    saved = saved_blocks(block_schemas={"block_capabilities": {"all_": ["notify"]}})
    remedy = "Save one in Prefect's UI under Blocks, such as a Slack or a custom webhook."
    return find_block(name, saved, "notification", remedy, "notify")


def notify(block: BlockDocument) -> None:
    events = {STALLED_EVENT, RECOVERED_EVENT, *(f"prefect.flow-run.{it}" for it in _FAILURES)}
    action = SendNotification(
        block_document_id=block.id,
        subject="Playhead: {{ event.event.split('.')[-1] }}, {{ flow_run.name }}",
        body="{{ event.resource['prefect.state-message'] }}\n{{ flow_run|ui_url }}",
    )
    automation = AutomationCore(
        name=f"Playhead: notify {block.name}",
        description="When a run fails, stalls or recovers.",
        trigger=EventTrigger.model_validate(_OUR_RUNS | {"expect": events}),
        actions=[action],
    )
    _create(automation, replace=True)


def _create(automation: AutomationCore, *, replace: bool = False) -> None:
    with prefect_api() as client:
        if not (found := client.read_automations_by_name(automation.name)):
            client.create_automation(automation)
        elif replace:
            client.update_automation(found[0].id, automation)
