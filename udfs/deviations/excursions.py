"""Excursions: a vehicle moves aside from its route, stays out there for a stretch, and comes back."""

import numpy as np

from udfs.kernel import Array, Record, kernel, lean_kernel
from udfs.matching.fixes import SECOND

OUT_M, STILL_OUT_M = 7, 5  # from the line, beyond any lane of an ordinary road
MIN_JUMP_M, MIN_JUMP_IN_NOISE = 5, 2
MIN_LENGTH_M, MAX_LENGTH_M = 45, 3000
BRAKING_M, CRUISING_M = 70, 220  # the speed on the main road is taken between these distances from either end
MAX_INTERVAL_S, MAX_SPREAD_M = 12, 10
MIN_KEYS = 8

# `entry` and `exit` count key fixes from the stretch's start. `lateral_m` is positive to the left.
EXCURSION = np.dtype([
    ("entry", "f8"), ("exit", "f8"), ("lateral_m", "f8"), ("jump_m", "f8"), ("wobble_m", "f8"), ("noise_m", "f8"),
    ("speed_mps", "f8"), ("main_speed_mps", "f8"),
], align=True)  # fmt: skip


@kernel
def find_excursions(fixes: Array, matches: Array, numbers: Array, starts: Array) -> tuple[Array, Array, Array]:
    """The excursions of stretches of matched key fixes, whose `numbers` are their places among all fixes.

    Also the start of each one's stretch, and whether each stretch is dense and exact enough to show any.
    """
    found, firsts, count = np.zeros(len(fixes) // 3 + 1, EXCURSION), np.zeros(len(fixes) // 3 + 1, np.int64), 0
    is_usable = np.zeros(len(starts) - 1, np.bool_)
    for stretch in range(len(starts) - 1):
        first, end = starts[stretch], starts[stretch + 1]
        if end - first < MIN_KEYS:
            continue
        seconds, lateral_m = (fixes["time"][first:end] - fixes[first].time) / SECOND, matches["lateral_m"][first:end]
        interval_s = np.median(np.diff(seconds) / np.diff(numbers[first:end]))
        is_usable[stretch] = interval_s <= MAX_INTERVAL_S and 1.48 * np.median(np.abs(lateral_m)) <= MAX_SPREAD_M
        if not is_usable[stretch]:
            continue
        steady_m, noise_m = _without_spikes(lateral_m), 1.48 * np.median(np.abs(lateral_m[1:] - lateral_m[:-1]))
        for side in (1.0, -1.0):
            out_m, at = side * steady_m, 1
            while at < len(out_m):
                last = at
                if out_m[at] > OUT_M:
                    while last + 1 < len(out_m) and out_m[last + 1] > STILL_OUT_M:
                        last += 1
                    excursion = found[count]
                    excursion.noise_m, firsts[count] = noise_m, first
                    if _measure(out_m, matches["progress_m"][first:end], seconds, at, last, excursion):
                        excursion.lateral_m, count = side * excursion.lateral_m, count + 1
                at = last + 1
    return found[:count], firsts[:count], is_usable


@kernel
def _without_spikes(values: Array) -> Array:
    """A running median of three."""
    steady = values.copy()
    for i in range(1, len(values) - 1):
        steady[i] = max(min(values[i - 1], values[i]), min(max(values[i - 1], values[i]), values[i + 1]))
    return steady


@lean_kernel
def _rise_m(out_m: Array, gap: int) -> float:
    """How much further out the two fixes after a gap lie than the two before it."""
    return (out_m[gap + 1] + out_m[min(gap + 2, len(out_m) - 1)] - out_m[gap] - out_m[max(gap - 1, 0)]) / 2


@kernel
def _measure(out_m: Array, progress_m: Array, seconds: Array, first: int, last: int, found: Record) -> bool:
    """Take the steepest rise and a later steepest fall among some fixes that lie out. Drift does neither quickly."""
    rising, entry, leaving, best_m = first - 1, -1, -1, 0.0
    for gap in range(first + 1, min(last + 1, len(out_m) - 1)):
        if _rise_m(out_m, gap - 2) > _rise_m(out_m, rising) and gap - 2 > rising:
            rising = gap - 2
        if _rise_m(out_m, rising) - _rise_m(out_m, gap) > best_m:
            entry, leaving, best_m = rising, gap, _rise_m(out_m, rising) - _rise_m(out_m, gap)
    if entry < 0:
        return False
    inside_m = out_m[entry + 1 : leaving + 1]
    found.lateral_m = np.median(inside_m)
    before_m, after_m = (
        out_m[max(entry - 2, 0) : max(entry, 1)].mean(),
        out_m[min(leaving + 2, len(out_m) - 1) : leaving + 4].mean(),
    )
    found.jump_m = min(inside_m[:3].max() - before_m, inside_m[-3:].max() - after_m)
    if found.jump_m < max(MIN_JUMP_M, MIN_JUMP_IN_NOISE * found.noise_m):
        return False
    found.entry = _crossing(out_m, entry, (before_m + inside_m[:3].max()) / 2, 1.0)
    found.exit = _crossing(out_m, leaving, (after_m + inside_m[-3:].max()) / 2, -1.0)
    from_m, to_m = _at(progress_m, found.entry), _at(progress_m, found.exit)
    if not MIN_LENGTH_M <= to_m - from_m <= MAX_LENGTH_M or np.floor(found.exit) - np.floor(found.entry) < 2:
        return False
    found.wobble_m = np.abs(inside_m - found.lateral_m).mean()
    found.speed_mps = (to_m - from_m) / (_at(seconds, found.exit) - _at(seconds, found.entry))
    found.main_speed_mps = max(
        _speed_mps(progress_m, seconds, from_m - CRUISING_M, from_m - BRAKING_M),
        _speed_mps(progress_m, seconds, to_m + BRAKING_M, to_m + CRUISING_M),
    )
    return True


@lean_kernel
def _crossing(out_m: Array, gap: int, level_m: float, way: float) -> float:
    """Where the fixes pass a level, in a gap or one next to it."""
    at = (
        gap
        - (gap > 0 and way * out_m[gap] > way * level_m)
        + (gap + 2 < len(out_m) and way * out_m[gap + 1] < way * level_m)
    )
    step_m = out_m[at + 1] - out_m[at]
    return at + (min(max((level_m - out_m[at]) / step_m, 0.0), 0.999) if way * step_m > 0 else 0.5)


@lean_kernel
def _at(values: Array, place: float) -> float:
    return values[int(place)] + (place - int(place)) * (values[int(place) + 1] - values[int(place)])


@lean_kernel
def _speed_mps(progress_m: Array, seconds: Array, from_m: float, to_m: float) -> float:
    last = min(max(int(np.searchsorted(progress_m, to_m)), 1), len(seconds) - 1)
    first = max(min(int(np.searchsorted(progress_m, from_m)), last) - 1, 0)
    return (progress_m[last] - progress_m[first]) / (seconds[last] - seconds[first])
