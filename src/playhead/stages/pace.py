"""Pace: each event of a window gets the offset at which it is due."""

from playhead.core.errors import BadInput
from playhead.core.options import PaceOptions
from playhead.core.text import listing
from playhead.order import Window
from playhead.order.schedule import Schedule


def pace(window: Window, options: PaceOptions | None = None) -> Schedule:
    options = options or window.whole.catalogue.options
    messages = [stream.name for stream in window.whole.catalogue.streams if stream.is_messages]
    if options.retime != "off" and messages:
        raise BadInput(
            f"--retime: {listing(messages)} hold messages, which are delivered byte for byte. "
            "Leave out --retime, or those streams."
        )
    if options.max_gap and options.pace == "asfast":
        raise BadInput(
            "--max-gap: as fast as possible, there are no silences to shorten. "
            "Add --pace realtime or --pace accelerated N."
        )
    return Schedule(window, options)
