"""A bar chart of a window's events over event time, as SVG."""

from collections import Counter
from collections.abc import Iterator
from html import escape
from itertools import pairwise

from playhead.core.text import human_duration, printable, shortened
from playhead.order import Timeline
from playhead.play.report import time_range

_BARS, _BAR_WIDTH, _LEFT, _TOP, _HEIGHT = 60, 12, 60, 56, 150
_RIGHT, _BOTTOM = _LEFT + _BARS * _BAR_WIDTH, _TOP + _HEIGHT
_COLOURS = ["#3b82f6", "#f59e0b", "#10b981", "#ec4899", "#8b5cf6"]
_GREY = "#8b93a1"  # readable on the light theme and on the dark one


def events_over_time(timeline: Timeline) -> str:
    """The largest streams are stacked in colour, and the rest in grey."""
    length = timeline.last + 1 - timeline.first
    edges = [timeline.first + length * bar // _BARS for bar in range(_BARS + 1)]
    bars = [timeline.between(start, end).counts() for start, end in pairwise(edges)]
    largest = [name for name, _ in Counter(timeline.counts()).most_common(len(_COLOURS))]
    tallest = max(sum(bar.values()) for bar in bars)
    first, _, last = time_range(timeline).partition(" to ")
    shapes = [
        _text(_LEFT, 14, f"Events per {human_duration(length / _BARS / 1e9)} of event time"),
        *_legend(largest),
        *(
            shape
            for number, bar in enumerate(bars)
            for shape in _stack(_LEFT + number * _BAR_WIDTH, bar, largest, _HEIGHT / tallest)
        ),
        _box(_LEFT, _BOTTOM, _RIGHT - _LEFT, 1, _GREY),
        _text(_LEFT - 8, _TOP + 8, f"{tallest:,}", "end"),
        _text(_LEFT - 8, _BOTTOM, "0", "end"),
        _text(_LEFT, _BOTTOM + 18, first),
        _text(_RIGHT, _BOTTOM + 18, last, "end"),
    ]
    width, height = _RIGHT + 10, _BOTTOM + 26
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="14" fill="{_GREY}">'
        f"{''.join(shapes)}</svg>"
    )


def _legend(names: list[str]) -> Iterator[str]:
    for number, (name, colour) in enumerate(zip(names, _COLOURS, strict=False)):
        left = _LEFT + number * 144
        yield _box(left, 28, 10, 10, colour) + _text(left + 15, 37, shortened(name, 16))


def _stack(left: int, counts: dict[str, int], largest: list[str], scale: float) -> Iterator[str]:
    layers = [(counts[name], colour) for name, colour in zip(largest, _COLOURS, strict=False)]
    layers.append((sum(counts.values()) - sum(count for count, _ in layers), _GREY))
    top = float(_BOTTOM)
    for count, colour in layers:
        if count:
            top -= count * scale
            yield _box(left, top, _BAR_WIDTH - 2, count * scale, colour)


def _box(left: float, top: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{left}" y="{top:.1f}" width="{width}" height="{height:.1f}" fill="{colour}"/>'


def _text(left: float, top: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{escape(printable(text))}</text>'
