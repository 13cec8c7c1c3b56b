"""What the later stages know about a stream."""

from dataclasses import dataclass, field

from playhead.core.times.time_format import TimeFormat

TIME_FIELDS = ("timestamp", "processingTimestamp", "ts_epoch_ms")
CONTROL_FIELDS = ("_stream", "_scenario", "_event_id", "_emit_ts")


@dataclass(frozen=True)
class Stream:
    name: str
    # Where the event time is looked for, in order.
    time_fields: tuple[str, ...] = TIME_FIELDS
    spelling: TimeFormat = field(default_factory=TimeFormat)
    key: str = ""
    # Further fields that move when the stream is retimed.
    retime_fields: tuple[str, ...] = ()
    # A field that is set to the wall-clock time at which each event is played.
    played_at_field: str = ""
    # Recorded messages, whose payloads may be any bytes.
    is_messages: bool = False
    vary: tuple[str, ...] = ()  # the fields that differ between copies, in place of the key
    masked: tuple[str, ...] = ()  # the fields whose recorded values may be shown nowhere
