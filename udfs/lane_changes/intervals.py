"""The side-road paper's mutation intervals, found along a stretch of matched key fixes.

Projection distance (PD) is a fix's `lateral_m`: measured to the route's line, and carried across segment ends. A step's
angle is taken against the route, so that a bend is no lane change; angular distance (AD) is one less its cosine.
"""

from typing import NamedTuple

import numpy as np

from udfs.geometry.frames import metres_per_degree, wrapped
from udfs.kernel import Array, Record, kernel, lean_kernel
from udfs.matching.fixes import SECOND

INTERVAL = np.dtype([
    ("first", "i8"), ("last", "i8"), ("from_lateral_m", "f8"), ("to_lateral_m", "f8"), ("from_speed_mps", "f8"),
    ("to_speed_mps", "f8"), ("angular_distance", "f8"),
], align=True)  # fmt: skip
WINDOW_M = 150  # either side of an interval; it stands for the paper's road segment in Equation 5
MAX_STEP_M = 150  # a longer step could hide a whole manoeuvre
MIN_DEVIATION_RAD = 0.02
SETTLED = 3  # key fixes that show where a vehicle was before, and after


class Thresholds(NamedTuple):
    """The `lane_changes` settings."""

    min_range_m: float
    min_deviation_m: float
    min_angular_distance: float
    surge: float
    turn_deg: float


@kernel
def find_intervals(fixes: Array, matches: Array, starts: Array, limits: Thresholds) -> Array:
    """The intervals of stretches of fixes, with their first and last fix.

    1. A step whose angle surges above the stretch's usual one starts an interval.
    2. The interval extends over steps that drift the same way, and merges with a like one a step away.
    3. It is kept if its surroundings pass Equation 5, if it is no turn (Equation 2), and if the vehicle stays over.
    """
    found, count = np.empty(len(fixes) // 2 + 1, INTERVAL), 0
    for stretch in range(len(starts) - 1):
        own, placed = fixes[starts[stretch] : starts[stretch + 1]], matches[starts[stretch] : starts[stretch + 1]]
        if len(own) < 2 * SETTLED:
            continue
        advance_m = placed["progress_m"][1:] - placed["progress_m"][:-1]
        angles = np.arctan2(placed["lateral_m"][1:] - placed["lateral_m"][:-1], np.abs(advance_m)) * (
            advance_m < MAX_STEP_M
        )
        deviation = max(1.48 * np.median(np.abs(angles)), MIN_DEVIATION_RAD)  # a spread that the surges do not inflate
        step = floor = 0
        while step < len(angles):
            if abs(angles[step]) <= limits.surge * deviation:
                step += 1
                continue
            first, last = _extend(angles, step, floor, deviation, limits.surge * deviation)
            interval = found[count]
            interval.first, interval.last = starts[stretch] + first, starts[stretch] + last
            interval.angular_distance = 1 - np.cos(np.abs(angles[first:last]).max())
            if first > 0 and last < len(angles) and _is_lane_change(own, placed, first, last, interval, limits):
                count += 1
            step = floor = last
    return found[:count]


@lean_kernel
def _extend(angles: Array, step: int, floor: int, drift: float, surge: float) -> tuple[int, int]:
    way, first, last = np.sign(angles[step]), step, step + 1
    while first > floor and way * angles[first - 1] > drift:
        first -= 1
    while last < len(angles):
        merges = last + 1 < len(angles) and way * angles[last] > -drift and way * angles[last + 1] > surge
        if way * angles[last] <= drift and not merges:
            break
        last += 1
    return first, last


@kernel
def _is_lane_change(fixes: Array, matches: Array, first: int, last: int, interval: Record, limits: Thresholds) -> bool:
    turn_deg = wrapped(_azimuth_deg(fixes[last], fixes[last + 1]) - _azimuth_deg(fixes[first - 1], fixes[first]))
    if abs(turn_deg) > limits.turn_deg or interval.angular_distance <= limits.min_angular_distance:
        return False
    low, high = first, last
    while low > 0 and matches[first].progress_m - matches[low - 1].progress_m < WINDOW_M:
        low -= 1
    while high + 1 < len(matches) and matches[high + 1].progress_m - matches[last].progress_m < WINDOW_M:
        high += 1
    around_m = matches["lateral_m"][low : high + 1]
    before, after = max(first + 1 - SETTLED, 0), min(last + SETTLED, len(matches))
    interval.from_lateral_m = np.median(matches["lateral_m"][before : first + 1])
    interval.to_lateral_m = np.median(matches["lateral_m"][last:after])
    interval.from_speed_mps = _speed_mps(fixes, matches, before, first)
    interval.to_speed_mps = _speed_mps(fixes, matches, last, after - 1)
    moved_m = (interval.to_lateral_m - interval.from_lateral_m) * np.sign(
        matches[last].lateral_m - matches[first].lateral_m
    )
    varies = around_m.max() - around_m.min() > limits.min_range_m and around_m.std() > limits.min_deviation_m
    return varies and moved_m > limits.min_range_m / 2


@lean_kernel
def _azimuth_deg(origin: Record, target: Record) -> float:
    east, north = metres_per_degree(origin.lat)
    return np.degrees(np.arctan2(wrapped(target.lon - origin.lon) * east, (target.lat - origin.lat) * north))


@lean_kernel
def _speed_mps(fixes: Array, matches: Array, first: int, last: int) -> float:
    return (
        max(matches[last].progress_m - matches[first].progress_m, 0.0) * SECOND / (fixes[last].time - fixes[first].time)
    )
