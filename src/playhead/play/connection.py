"""A sink that stays open from one play to the next, where opening costs more than playing."""

import logging
import threading

from playhead.targets.base import Opening, Sink, Target

log = logging.getLogger("playhead")

_CLOSE_SECONDS = 0.2


class Connection:
    """For plays of the same streams, one after another. Close it after one that did not finish."""

    def __init__(self) -> None:
        self._open: tuple[Target, Sink] | None = None

    def open(self, target: Target, opening: Opening) -> Sink:
        if self._open is None or self._open[0] != target:
            self.close()
            self._open = target, target.open(opening)
        return self._open[1]

    def close(self) -> None:
        if self._open:
            close_sink(self._open[1])
        self._open = None


def close_sink(sink: Sink) -> None:
    """Closing a stalled connection may block, and nothing depends on it any more."""

    def close() -> None:
        try:
            sink.close()
        except Exception as error:
            log.debug("Closing the target failed: %s", type(error).__name__)

    closing = threading.Thread(target=close, name="playhead-close", daemon=True)
    closing.start()
    closing.join(_CLOSE_SECONDS)
