"""Mark the fixes that cannot be used, the gaps, and the key fixes. No fix is removed."""

from typing import NamedTuple

from udfs.geometry.frames import apart_m
from udfs.kernel import Array, Record, inline_kernel, lean_kernel
from udfs.matching.fixes import DUPLICATE, IMPOSSIBLE_SPEED, INACCURATE, ISOLATED, MATCHED, SECOND, STAY

KEY_SPACING_M = 20  # nearer fixes share their error, and their direction is mostly noise
JITTER_M = 60  # a jump of this size says nothing of speed, however short its time
MAX_ASTRAY = 10  # fixes; after more than this, the trip has really gone on elsewhere


class Limits(NamedTuple):
    """The `cleaning` settings."""

    max_accuracy_m: float
    max_speed_mps: float
    gap_s: float
    gap_m: float
    stay_s: float
    stay_m: float


@lean_kernel
def clean(fixes: Array, starts: Array, limits: Limits) -> None:
    """Clean trips whose fixes are in order of time, the most accurate first."""
    for trip in range(len(starts) - 1):
        own = fixes[starts[trip] : starts[trip + 1]]
        _screen(own, limits)
        first = 0
        for end in range(1, len(own) + 1):
            if end == len(own) or own[end].starts_run:
                _mark_stays(own[first:end], limits)
                _mark_keys(own[first:end])
                first = end


@inline_kernel
def _is_reachable(origin: Record, target: Record, limits: Limits) -> bool:
    return apart_m(origin, target) <= JITTER_M + limits.max_speed_mps * (target.time - origin.time) / SECOND


@lean_kernel
def _screen(trip: Array, limits: Limits) -> None:
    """Drop inaccurate fixes, repeated times and impossible jumps, and start a run after each gap."""
    last = -1
    for i in range(len(trip)):
        fix = trip[i]
        if fix.accuracy_m > limits.max_accuracy_m:
            fix.status = INACCURATE
        elif last < 0:
            fix.starts_run = True
        elif fix.time == trip[last].time:
            fix.status = DUPLICATE
        elif _is_reachable(trip[last], fix, limits):
            is_late = fix.time - trip[last].time > limits.gap_s * SECOND
            fix.starts_run = is_late or apart_m(trip[last], fix) > limits.gap_m
        elif _comes_back(trip, last, i, limits):
            fix.status = IMPOSSIBLE_SPEED
        else:
            fix.starts_run = True
            if trip[last].starts_run:
                trip[last].status = IMPOSSIBLE_SPEED
        if fix.status == MATCHED:
            last = i


@lean_kernel
def _comes_back(trip: Array, last: int, jump: int, limits: Limits) -> bool:
    """Whether the trip soon goes on from before a jump, or ends with it. Two fixes outweigh a lone first one."""
    if trip[last].starts_run and jump + 1 < len(trip) and _is_reachable(trip[jump], trip[jump + 1], limits):
        return False
    for i in range(jump + 1, min(jump + 1 + MAX_ASTRAY, len(trip))):
        if _is_reachable(trip[last], trip[i], limits):
            return True
    return jump == len(trip) - 1


@lean_kernel
def _mark_stays(run: Array, limits: Limits) -> None:
    """Of the fixes that stay near one place for long, keep the first and the last."""
    anchor = last = -1
    for i in range(len(run) + 1):
        if i < len(run) and run[i].status != MATCHED:
            continue
        if anchor >= 0 and i < len(run) and apart_m(run[anchor], run[i]) <= limits.stay_m:
            last = i
            continue
        if anchor >= 0 and run[last].time - run[anchor].time >= limits.stay_s * SECOND:
            for inner in run[anchor + 1 : last]:
                if inner.status == MATCHED:
                    inner.status = STAY
        anchor = last = i


@lean_kernel
def _mark_keys(run: Array) -> None:
    first = key = last = -1
    for i in range(len(run)):
        if run[i].status == MATCHED:
            first, last = i if first < 0 else first, i
            if key < 0 or apart_m(run[key], run[i]) >= KEY_SPACING_M:
                run[i].is_key, key = True, i
    if last >= 0:
        run[last].is_key = last != first
        run[last].status = MATCHED if last != first else ISOLATED
