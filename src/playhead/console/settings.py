"""Each session's settings: how its next play begins, and how its last one ended."""

import logging
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, Literal

import xxhash
from pydantic import BaseModel, Field, ValidationError

from playhead.console.bodies import PlayRequest
from playhead.console.play_state import Controls, PlayState
from playhead.console.snapshot import Snapshot
from playhead.core.durable import replace_file
from playhead.core.options import validated
from playhead.read.storage import Folder, LocalFolder
from playhead.tape.cache import Cache

log = logging.getLogger("playhead")


class Settings(Controls):
    target: str = ""
    reading: dict[str, str] = Field({}, description="Reading options that were chosen from advice.")
    last: PlayState | None = Field(None, description="The play that ended last.")


class _Stored(BaseModel):
    version: Literal[1, 2]  # the first has no `last`
    sessions: dict[str, Settings]


def request_for(controls: Controls, snapshot: Snapshot, target: str) -> PlayRequest:
    values = {
        "pace": {None: "asfast", 1: "realtime"}.get(controls.speed, "accelerated"),  # type: ignore[arg-type]
        "speed": None if controls.speed == 1 else controls.speed,
        "exclude_stream": [it for it in controls.exclude_stream if it in snapshot.topics],
        "start": snapshot.moment_at(controls.start),
        "end": snapshot.moment_at(controls.end),
    }
    values |= controls.model_dump(include={"loop", "where", "prime"})
    # Only what is set is stated, so that scenario.yaml and the server's options decide the rest.
    stated = {name: value for name, value in values.items() if value}
    return validated(PlayRequest, stated | {"target": target, "paused": True})


class SettingsStore:
    """They are kept beside the cache, so that they outlast the server."""

    def __init__(self, folder: Folder, targets: Sequence[str]) -> None:
        place = folder.path.resolve() if isinstance(folder, LocalFolder) else folder
        name = xxhash.xxh3_64_hexdigest(ascii(str(place)).encode())
        self._path = Cache().folder.with_name("console") / f"{name}.json"
        self._lock = threading.Lock()
        self.default = Settings(target=targets[0])
        # Replaced whole, never changed, so that readers need no lock.
        self.all: dict[str, Settings] = {}
        with suppress(OSError, ValidationError):
            stored = _Stored.model_validate_json(self._path.read_bytes()).sessions
            self.all = {
                session: it
                if it.target in targets
                else it.model_copy(update={"target": targets[0], "last": None})
                for session, it in stored.items()
            }

    def of(self, session: str) -> Settings:
        return self.all.get(session, self.default)

    def change(self, session: str, **changes: Any) -> Settings:
        with self._lock:
            if (changed := self.of(session).model_copy(update=changes)) != self.of(session):
                self.all = self.all | {
                    session: changed.model_copy(update={"as_of": time.monotonic()})
                }
                self._save()
            return self.of(session)

    def note_play(self, play: PlayState, topics: Collection[str]) -> None:
        """The next play goes on where this one is, with its controls."""
        names = Controls.model_fields.keys() - {"as_of"}
        if play.state == "failed" and not play.position:  # perhaps before it was moved to its place
            names -= {"offset", "next", "at_end"}
        changes = {name: getattr(play, name) for name in names}
        changes["exclude_stream"] = off_topics(play, topics)
        last = play if play.closed else None
        self.change(play.session, **changes, target=play.target_name, last=last)

    def _save(self) -> None:
        text = _Stored(version=2, sessions=self.all).model_dump_json(
            exclude={"sessions": {"__all__": {"as_of": True, "last": {"as_of"}}}}
        )
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(self._path, text.encode())
        except OSError as error:
            log.debug("The console's settings were not saved: %s", error.strerror)


def off_topics(play: PlayState, topics: Collection[str]) -> list[str]:
    return [it for it in topics if it in play.exclude_stream or it not in (play.stream or topics)]
