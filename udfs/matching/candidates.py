"""The places on roads where a key fix may have been."""

from typing import NamedTuple

import numpy as np

from udfs.geometry.frames import metres_per_degree, wrapped
from udfs.kernel import Array, Record, inline_kernel, lean_kernel
from udfs.matching.graph import Graph
from udfs.matching.prices import Costs, distance_cost

MAX_CANDIDATES = 8
FRESH, ALONG, REVERSING, ROUTED = range(4)  # how a state is reached from the one before it

# `offset_m` runs along the edge. `arrival` is the cost of the best path to here, without this fix's own `emission`.
STATE = np.dtype([
    ("offset_m", "f8"), ("lateral_m", "f8"), ("emission", "f8"), ("arrival", "f8"), ("edge", "i4"),
    ("route_edge", "i4"), ("route_cm", "i4"), ("back_key", "i4"), ("back_slot", "i1"), ("how", "i1"),
], align=True)  # fmt: skip


class Frame(NamedTuple):
    """A fix as the origin of a plane in metres."""

    lon: float
    lat: float
    east: float
    north: float


class Course(NamedTuple):
    """The steps into and out of a fix, as unit vectors, and the cost of lying square to both."""

    in_x: float
    in_y: float
    out_x: float
    out_y: float
    weight: float


@inline_kernel
def frame_at(fix: Record) -> Frame:
    """The fix's frame."""
    east, north = metres_per_degree(fix.lat)
    return Frame(fix.lon, fix.lat, east, north)


@inline_kernel
def step_to(frame: Frame, fix: Record) -> tuple[float, float, float]:
    """Metres east and north to another fix, and the distance."""
    x, y = wrapped(fix.lon - frame.lon) * frame.east, (fix.lat - frame.lat) * frame.north
    return x, y, np.sqrt(x * x + y * y)


@inline_kernel
def project(frame: Frame, span: Record) -> tuple[float, float, float]:
    """The squared distance to a span, the share of the span before its nearest point, and which side: +1 is left."""
    x, y = (frame.lon - span.lon) * frame.east, (frame.lat - span.lat) * frame.north
    dx, dy = span.dlon * frame.east, span.dlat * frame.north
    share = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
    return (x - share * dx) ** 2 + (y - share * dy) ** 2, share, 1.0 if dx * y >= dy * x else -1.0


@inline_kernel
def course_at(frame: Frame, before: Record, after: Record, costs: Costs) -> Course:
    """The course between two neighbours, of which one is the fix itself at the end of a run."""
    back_x, back_y, back_m = step_to(frame, before)
    out_x, out_y, out_m = step_to(frame, after)
    if back_m < costs.noise_m:
        back_x, back_y, back_m = -out_x, -out_y, out_m
    if out_m < costs.noise_m:
        out_x, out_y, out_m = -back_x, -back_y, back_m
    if out_m < costs.noise_m:
        return Course(0.0, 0.0, 0.0, 0.0, 0.0)
    weight = costs.heading / (1 + (min(back_m, out_m) / costs.heading_fade_m) ** 2)
    return Course(-back_x / back_m, -back_y / back_m, out_x / out_m, out_y / out_m, weight)


@lean_kernel
def find_candidates(graph: Graph, near: Array, frame: Frame, course: Course, costs: Costs, states: Array) -> int:
    """Fill `states` with the cheapest edges among the spans `near`, cheapest first. Returns how many."""
    count, at = 0, 0
    while at < len(near):
        segment = graph.spans[near[at]].segment
        best, best_m2, best_share, best_side = -1, costs.radius_m**2, 0.0, 0.0
        while at < len(near) and graph.spans[near[at]].segment == segment:
            squared_m2, share, side = project(frame, graph.spans[near[at]])
            if squared_m2 < best_m2:
                best, best_m2, best_share, best_side = near[at], squared_m2, share, side
            at += 1
        if best < 0:
            continue
        span = graph.spans[best]
        dx, dy = span.dlon * frame.east / (span.length_m + 1e-9), span.dlat * frame.north / (span.length_m + 1e-9)
        coming, going = dx * course.in_x + dy * course.in_y, dx * course.out_x + dy * course.out_y
        away, along_m = distance_cost(best_m2, costs), span.along_m + best_share * span.length_m
        lateral_m = best_side * np.sqrt(best_m2)
        forward = away + course.weight * (1 - max(coming, going))
        count = _insert(states, count, forward, 2 * segment, along_m, lateral_m)
        if not span.oneway:
            backward, rest_m = (
                away + course.weight * (1 + min(coming, going)),
                graph.edges[2 * segment].length_m - along_m,
            )
            count = _insert(states, count, backward, 2 * segment + 1, rest_m, -lateral_m)
    return count


@inline_kernel
def _insert(states: Array, count: int, emission: float, edge: int, offset_m: float, lateral_m: float) -> int:
    if count == MAX_CANDIDATES and emission >= states[count - 1].emission:
        return count
    slot = min(count, MAX_CANDIDATES - 1)
    while slot > 0 and states[slot - 1].emission > emission:
        states[slot] = states[slot - 1]
        slot -= 1
    state = states[slot]
    state.emission, state.edge, state.offset_m, state.lateral_m = emission, edge, offset_m, lateral_m
    return min(count + 1, MAX_CANDIDATES)
