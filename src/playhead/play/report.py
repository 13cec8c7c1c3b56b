"""What a replay did."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from playhead.core.errors import Explained, Setting
from playhead.core.text import counted, human_duration, iso_time, listing
from playhead.core.times.time_format import SECOND
from playhead.order import Timeline
from playhead.order.schedule import Schedule
from playhead.play.tally import Lateness
from playhead.play.throughput import Throughput
from playhead.shape.retime import Retiming
from playhead.shape.view import time_at

REPORT_VERSION = 1
_UNNOTICED_SECONDS = 2.0  # a shift is rounded to whole seconds

Outcome = Literal["finished", "stopped", "already finished", "empty"]


@dataclass(frozen=True)
class Receipt:
    """What it takes to find a play's events again, in all its runs together."""

    retiming: Retiming
    position: int
    began: float = 0.0  # seconds since 1970, or 0 where that is not known
    ended: float = 0.0


@dataclass(frozen=True)
class Report:
    scenario: str
    target: str
    outcome: Outcome
    window: str  # the first and last event time that it holds
    scenario_range: str
    skipped: int
    rejects_file: str
    streams: dict[str, int] = field(default_factory=dict)  # events acknowledged in this run
    resumed_at: int = 0
    position: int = 0  # everything before it is acknowledged
    seconds: float = 0.0
    lateness: Lateness | None = None
    retries: int = 0
    seconds_ahead: float = 0.0  # of the clock, that the last event's shifted time was
    throughput: Throughput | None = None  # where a pace or a cap asked for a rate
    receipt: Receipt | None = None

    @property
    def sent(self) -> int:
        return sum(self.streams.values())

    @property
    def rate(self) -> float:
        return self.sent / self.seconds if self.seconds else 0.0

    @property
    def headline(self) -> str:
        sent = f"{counted(self.sent, 'event')} of {self.scenario} to {self.target}"
        done = "all " * (self.position != 1) + counted(self.position, "event")
        return {
            "finished": f"Sent {sent}.",
            "stopped": f"Stopped after {sent}.",
            "already finished": f"Nothing to send: the checkpoint says that {done} reached "
            f"{self.target}.",
            "empty": f"Nothing to send: the window holds no events. "
            f"{self.scenario} has {self.scenario_range}.",
        }[self.outcome]

    def details(self) -> dict[str, str]:
        """Labelled lines for people, without the ones that say nothing."""
        late = self.lateness
        played = {
            "Window": self.window,
            "Streams": listing(f"{name} {count:,}" for name, count in self.streams.items()),
            "Resumed": self.resumed_at and f"at position {self.resumed_at:,}",
            "Duration": human_duration(self.seconds),
            "Rate": self._rate_in_words(),
            "Lateness": late
            and "median {}, p99 {}, worst {}".format(
                *map(human_duration, (late.median, late.p99, late.worst))
            ),
            "Times": self.seconds_ahead > _UNNOTICED_SECONDS
            and f"ran {human_duration(self.seconds_ahead)} ahead of the clock. "
            f"{Explained.wording(Setting('retime', 'wall'))} keeps them at the present",
            "Retries": self.retries and f"{self.retries:,}",
        }
        lines = played if self.outcome in ("finished", "stopped") else {}
        if self.skipped:
            lines["Skipped"] = f"{counted(self.skipped, 'bad record')}, kept in {self.rejects_file}"
        return {label: str(text) for label, text in lines.items() if text}

    def _rate_in_words(self) -> str:
        if not (rates := self.throughput):
            return _per_second(self.rate)
        holder = {None: "", "target": "The target", "playhead": "Playhead, on this machine,"}
        text = f"{_per_second(rates.reached)} reached, {_per_second(rates.asked)} asked for"
        return text + (f". {holder[rates.held_back_by]} held it back" * bool(rates.held_back_by))

    def as_json(self) -> dict[str, Any]:
        rates = self.throughput
        return {
            "report_version": REPORT_VERSION,
            **{k: v for k, v in asdict(self).items() if k not in ("throughput", "receipt")},
            "sent": self.sent,
            "rate_asked": rates and rates.asked,
            "rate_reached": rates.reached if rates else self.rate,
            "held_back_by": rates and rates.held_back_by,
        }

    def __str__(self) -> str:
        details = (f"  {label:<9} {text}" for label, text in self.details().items())
        return "\n".join([self.headline, *details])


def _per_second(rate: float) -> str:
    return f"{rate:,.{0 if rate >= 10 else 2}f} events/s"


def report_of(schedule: Schedule, target: str, outcome: Outcome, receipt: Receipt) -> Report:
    """All of it that is known without counting what the target took."""
    catalogue = schedule.timeline.catalogue
    whole = schedule.window.whole
    return Report(
        catalogue.scenario,
        target,
        outcome,
        time_range(schedule.window.timeline),
        f"events from {time_range(whole)}"
        if whole
        else "no events" + " that the filter keeps" * bool(catalogue.removed),
        catalogue.skipped,
        catalogue.rejects_file,
        position=receipt.position,
        seconds_ahead=_seconds_ahead(schedule, receipt),
        receipt=receipt,
    )


def _seconds_ahead(schedule: Schedule, receipt: Receipt) -> float:
    if receipt.retiming.mode != "shift" or not receipt.position:
        return 0.0
    passes, index = divmod(receipt.position - 1, len(schedule.timeline))
    recorded = time_at(schedule.timeline, index) + passes * schedule.recorded_period
    return max((recorded + receipt.retiming.shift_ns) / SECOND - receipt.ended, 0.0)


def time_range(timeline: Timeline) -> str:
    if not timeline:
        return "empty"
    if timeline.has_own_origin:
        return f"+{timeline.first / 1e9:g}s to +{timeline.last / 1e9:g}s"
    return f"{iso_time(timeline.first)} to {iso_time(timeline.last)}"
