"""What reading a target back has shown."""

from dataclasses import asdict, dataclass, field
from typing import Any

from playhead.core.errors import PlayheadError
from playhead.core.text import counted

VERDICT_VERSION = 1
_FAULTS = ("missing", "altered", "out_of_order", "cannot_tell")


@dataclass(frozen=True)
class Fault:
    kind: str  # missing, altered, out of order, or cannot tell
    place: str  # the file, and the line or row in it
    stream: str
    event_id: str

    def __str__(self) -> str:
        return f"{self.place}: {self.kind} (event {self.event_id} of {self.stream})"


@dataclass(kw_only=True)
class Counts:
    expected: int = 0
    found: int = 0  # and unchanged
    missing: int = 0
    altered: int = 0
    out_of_order: int = 0  # of those found
    cannot_tell: int = 0  # not found, but the target may have dropped them for their age


@dataclass(kw_only=True)
class DayCounts(Counts):
    stream: str
    day: str  # of the event time, in UTC


@dataclass(kw_only=True)
class Verdict(Counts):
    scenario: str
    target: str
    repeats: int = 0
    others: int = 0  # events in the part that was read which are not this replay's
    faults: list[Fault] = field(default_factory=list)  # the first ones
    days: list[DayCounts] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not any(getattr(self, name) for name in _FAULTS)

    @property
    def headline(self) -> str:
        events = f"{counted(self.expected, 'event')} of {self.scenario}"
        if not self.expected:
            return f"Nothing to verify: this replay of {self.scenario} has no events."
        if self.ok:
            return f"Verified: {self.target} has all {events}, unchanged and in order."
        faults = [f"{n:,} {it.replace('_', ' ')}" for it in _FAULTS if (n := getattr(self, it))]
        return f"Not verified: of {events} in {self.target}, {', '.join(faults)}."

    def details(self) -> dict[str, str]:
        """Labelled lines for people, without the ones that say nothing."""
        lines = {
            "Found": self.expected and f"{self.found:,} of {self.expected:,}",
            "Expired": self.cannot_tell
            and f"{self.cannot_tell:,} may be older than the target keeps, or may never have come",
            "Repeats": self.repeats and f"{self.repeats:,}, which consumers can drop by _event_id",
            "Others": self.others and f"{counted(self.others, 'event')} of other senders or runs",
        }
        return {label: text for label, text in lines.items() if isinstance(text, str)}

    def as_json(self) -> dict[str, Any]:
        return {"version": VERDICT_VERSION, "ok": self.ok, **asdict(self)}

    def __str__(self) -> str:
        details = (f"  {label:<9} {text}" for label, text in self.details().items())
        return "\n".join([self.headline, *details, *map(str, self.faults)])


class NotVerified(PlayheadError):
    """The target acknowledged the events, but reading it back did not show them all."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(str(verdict))
        self.verdict = verdict
