"""A record from 1970 or 2099 among a day's: what it would do to a replay, and how to go on."""

from collections.abc import Sequence
from typing import NoReturn

import msgspec

from playhead.core.errors import BadInput, Setting, Words
from playhead.core.options import PaceOptions
from playhead.core.text import human_duration, iso_time
from playhead.core.times.time_format import SECOND
from playhead.order import Timeline, Window
from playhead.shape.view import time_at

_YEAR = 366 * 86_400 * SECOND
_BEARABLE_SECONDS = 60


class _Silence(msgspec.Struct, frozen=True):
    timeline: Timeline
    position: int  # of the event after it
    start: int
    end: int

    @property
    def follows_strays(self) -> bool:
        """Whether the odd records are those before it."""
        return 2 * self.position <= len(self.timeline)

    @property
    def window_without_strays(self) -> Setting:
        if self.follows_strays:
            return Setting("start", iso_time(self.end))
        return Setting("end", iso_time(self.start + SECOND))

    def refuse(self, harm: Sequence[Words], way: Sequence[Words]) -> NoReturn:
        stray, side = (
            self.position - self.follows_strays,
            "before" if self.follows_strays else "after",
        )
        raise BadInput(
            f"this record is from {iso_time(time_at(self.timeline, stray))}, more than a year "
            f"{side} its neighbour, so ",
            *(*harm, ".\nCorrect its time, or use ", *way, "."),
            place=self.timeline.place(stray),
        )


def _first_silence(timeline: Timeline) -> _Silence | None:
    """Of more than a year."""
    time = timeline.first
    while time + _YEAR < timeline.last:
        position = timeline.position_at(time + _YEAR)
        start, time = time_at(timeline, position - 1), time_at(timeline, position)
        if time - start > _YEAR:
            return _Silence(timeline, position, start, time)
    return None


def refuse_strays(window: Window, options: PaceOptions, speed: float | None) -> None:
    _refuse_offsets_from_strays(window)
    if not (silence := _first_silence(window.timeline)):
        return
    leave_out = silence.window_without_strays, " or "
    if options.retime == "shift":
        harm = Setting("retime", "shift"), " would move events years away from now"
        silence.refuse(harm, [*leave_out, Setting("retime", "wall")])
    wait = (silence.end - silence.start) / SECOND / speed if speed and not options.max_gap else 0
    if wait > _BEARABLE_SECONDS:
        silence.refuse(
            [f"this pace would send nothing for {human_duration(wait)}"],
            [*leave_out, Setting("max_gap", "1m")],
        )


def _refuse_offsets_from_strays(window: Window) -> None:
    whole, bounds = window.whole, {"start": window.start, "end": window.end}
    offsets = {
        name: bound - whole.origin
        for name, bound in bounds.items()
        if bound is not None and getattr(whole.catalogue.options, name).strip().startswith("+")
    }
    silence = _first_silence(whole) if offsets else None
    if silence and silence.follows_strays and whole.origin + min(offsets.values()) < silence.end:
        meant = [
            Setting(name, iso_time(silence.end + offset))
            for name, offset in ({"start": 0} | offsets).items()
        ]
        silence.refuse(
            ["an offset in ", Setting(next(iter(offsets))), " would count from it"],
            [word for setting in meant for word in (" with ", setting)][1:],
        )
