"""Send: a schedule is played to a target, and what is acknowledged is checkpointed."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack

from playhead.core.credentials import SignIn
from playhead.core.options import RetryOptions
from playhead.order.schedule import Schedule
from playhead.play.checkpoint import CheckpointStore
from playhead.play.connection import Connection
from playhead.play.playback import Playback
from playhead.play.report import Report
from playhead.targets.base import Target

log = logging.getLogger("playhead")

_TICK_SECONDS = 0.25


def send(
    schedule: Schedule,
    target: Target,
    *,
    sign_in: SignIn | None = None,
    store: CheckpointStore | None = None,
    retry: RetryOptions | None = None,
    watch: Callable[[Playback], None] = lambda playback: None,
    save_seconds: float = 1.0,
    connection: Connection | None = None,
) -> Report:
    """Play until everything is acknowledged, resuming from `store` if it holds a checkpoint.

    `watch` is called at once and then four times a second, also while connecting. It may steer
    the playback. Neither it nor the store holds up sending, however long they take.
    """
    playback = Playback(
        schedule, target, sign_in=sign_in, store=store, retry=retry, connection=connection
    )
    with ExitStack() as running:
        running.push(playback)  # closes it, without first waiting for the target
        playback.start()
        _attend(playback, watch, save_seconds)
    assert playback.report is not None
    return playback.report


def _attend(playback: Playback, watch: Callable[[Playback], None], save_seconds: float) -> None:
    next_save, can_save = time.monotonic() + min(save_seconds, 1.0), True
    watch(playback)
    while not playback.wait(_TICK_SECONDS):
        watch(playback)
        if playback.status().state == "stopped":
            return
        if time.monotonic() >= next_save or playback.wants_saving:
            next_save = time.monotonic() + save_seconds
            try:
                playback.save()
                can_save = True
            except Exception as error:
                if can_save:
                    log.warning("The checkpoint was not saved, and sending goes on: %s", error)
                can_save = False
