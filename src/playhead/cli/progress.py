"""One line of progress on stderr, for work that lasts longer than a moment."""

import shutil
import sys
import time
from typing import TYPE_CHECKING

from playhead.core.text import counted

if TYPE_CHECKING:
    from playhead.play.playback import Playback

_SILENT_SECONDS = 1.0
_ON_TERMINAL_EVERY, _IN_LOGS_EVERY = 0.9, 5.0


class Progress:
    """It rewrites its line on a terminal, and adds one now and then to a log."""

    def __init__(self, *, events_on_stdout: bool = False, quiet: bool = False) -> None:
        # Events that scroll by on the same terminal are their own progress.
        self._rewrites = sys.stderr.isatty() and not (events_on_stdout and sys.stdout.isatty())
        self._shown_at = time.monotonic()
        self._next = self._shown_at + _SILENT_SECONDS
        self._read = self._sent = 0
        self._read_back: int | None = None
        self._quiet = quiet
        self.playback: Playback | None = None

    def loading(self, count: int) -> None:
        self._read += count
        self.tell(f"Loading: {counted(self._read, 'event')} read")

    def verifying(self, count: int) -> None:
        if self._read_back is None:  # the time that loading and sending took does not count
            self._read_back, self._next = 0, time.monotonic() + _SILENT_SECONDS
        self._read_back += count
        so_far = f": {counted(self._read_back, 'event')} read back" if self._read_back else ""
        self.tell(f"Verifying{so_far}")

    def clear(self) -> None:
        if self._rewrites:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def tell(self, line: str) -> None:
        if time.monotonic() >= self._next:
            self._show(line)

    def sending(self, playback: "Playback") -> None:
        now = time.monotonic()
        if self.playback is None:
            self.playback, self._shown_at = playback, now
            self._next = now + _SILENT_SECONDS
        if now < self._next or self._quiet:
            return
        status = playback.status()
        share = f" ({status.acknowledged / status.end:.0%})" if status.end else ""
        rate = (status.sent - self._sent) / (now - self._shown_at)
        parts = [
            "Connecting"
            if status.state == "connecting"
            else f"Sending: {counted(status.sent, 'event')}{share}, {rate:,.0f}/s",
            status.lag_note,
            f"retries {status.retries:,}" if status.retries else "",
        ]
        self._sent = status.sent
        self._show(", ".join(filter(None, parts)))

    def _show(self, line: str) -> None:
        self._shown_at = time.monotonic()
        self._next = self._shown_at + (_ON_TERMINAL_EVERY if self._rewrites else _IN_LOGS_EVERY)
        if self._rewrites:
            line = f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}"
        print(line, end="" if self._rewrites else "\n", file=sys.stderr, flush=True)
