"""Where things really are, in metres east and north of a scenario's origin."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import accumulate

KNOT = 1852 / 3600
SHIP_ACCELERATION = 0.03  # knots per second
DRONE_SPEED = 14.0  # metres per second
DRONE_ACCELERATION = 2.0  # metres per second, per second

Point = complex
"""East is the real part and north the imaginary one, so abs(a - b) is a distance."""


def towards(degrees: float, length: float) -> Point:
    """The vector of this length along a compass bearing."""
    angle = math.radians(degrees)
    return complex(math.sin(angle), math.cos(angle)) * length


def bearing(vector: Point) -> float:
    return math.degrees(math.atan2(vector.real, vector.imag)) % 360


@dataclass(frozen=True)
class Track:
    """A position for each second of the scenario. Every sensor observes the same track."""

    points: list[Point]

    def position(self, time: float) -> Point:
        return self.points[int(time)] + self.velocity(time) * (time % 1)

    def velocity(self, time: float) -> Point:
        return self.points[int(time) + 1] - self.points[int(time)]


def sail(
    orders: Mapping[int, tuple[float, float]],
    *,
    seconds: int,
    passing: tuple[int, Point],
    turn_rate: float = 0.3,
) -> Track:
    """Follow helm orders, `{second: (course, knots)}`, as fast as a ship can answer them.

    Courses do not wrap: from 90, an order of 450 is a full circle to starboard. The track is
    then placed so that it is at the point in `passing` at that second.
    """
    course, knots = ordered = orders[0]
    steps = []
    for second in range(seconds + 1):
        ordered = orders.get(second, ordered)
        course += _limited(ordered[0] - course, turn_rate)
        knots += _limited(ordered[1] - knots, SHIP_ACCELERATION)
        steps.append(towards(course, knots * KNOT))
    points = list(accumulate(steps, initial=0j))
    second, place = passing
    return Track([point - points[second] + place for point in points])


def fly(goal: Callable[[int], Point], *, seconds: int) -> Track:
    """Chase a moving goal within a multirotor's limits, slowing on approach."""
    points, velocity = [goal(0)], 0j
    for second in range(seconds + 1):
        wanted = _capped((goal(second) - points[-1]) / 8, DRONE_SPEED)
        velocity += _capped(wanted - velocity, DRONE_ACCELERATION)
        points.append(points[-1] + velocity)
    return Track(points)


def _limited(change: float, limit: float) -> float:
    return max(-limit, min(limit, change))


def _capped(vector: Point, limit: float) -> Point:
    return vector if abs(vector) <= limit else vector * limit / abs(vector)
