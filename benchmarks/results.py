"""The results as a Markdown table and as a chart."""

import math
from collections.abc import Sequence
from html import escape

from benchmarks.harness import Row


def _amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{number}{'' if unit in ('x', '%') else ' '}{unit}"


def _goal(row: Row, goal: float | None) -> str:
    return (
        "" if goal is None else _amount(goal, row.unit) + ("" if row.reaches(goal) else " (missed)")
    )


def table(rows: Sequence[Row]) -> str:
    lines = [
        ("Work", "Playhead", "Beside", "Result", "Must", "Aim"),
        ("---",) * 6,
        *(
            (
                it.work,
                it.ours,
                it.beside,
                _amount(it.value, it.unit),
                _goal(it, it.must),
                _goal(it, it.aim),
            )
            for it in rows
        ),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def chart(rows: Sequence[Row]) -> str:
    """A bar for each row that compares speed with a rival, on a logarithmic scale."""
    bars = [
        (it.work, it.value)
        for it in rows
        if it.value and it.unit == "x" and it.must and not it.less_is_better
    ]
    left, width, step = 470, 330, 26
    widest = math.log(max(2.0, *(ratio for _, ratio in bars)))
    shapes = [
        '<text x="12" y="24" font-weight="bold">Times as fast as the rival (log scale)</text>'
    ]
    for number, (work, ratio) in enumerate(bars):
        top, length = 40 + number * step, max(math.log(ratio) / widest * width, 1)
        shapes += [
            f'<text x="{left - 8}" y="{top + 14}" text-anchor="end">{escape(work)}</text>',
            f'<rect x="{left}" y="{top}" width="{length:.0f}" height="18" fill="#2563eb"/>',
            f'<text x="{left + length + 6:.0f}" y="{top + 14}">{_amount(ratio, "x")}</text>',
        ]
    size = f'width="{left + width + 60}" height="{52 + len(bars) * step}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">\n'
        f'<rect {size} fill="white"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )
