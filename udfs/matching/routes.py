"""From a run's chosen states to its route, and to a place on that route for every fix."""

import numpy as np

from udfs.kernel import Array, Record, inline_kernel, lean_kernel
from udfs.matching.candidates import frame_at, project
from udfs.matching.fixes import MATCHED, OFF_ROAD, STRAY
from udfs.matching.graph import Graph
from udfs.matching.trees import Forest, tree_from
from udfs.matching.trellis import ALONG, FRESH, OFF, REVERSING, Trellis

# One pass along an edge. Offsets run along the edge; `origin_m` is the route's progress at the edge's start.
LEG = np.dtype([
    ("from_m", "f8"), ("to_m", "f8"), ("origin_m", "f8"), ("entered_at", "i8"), ("left_at", "i8"), ("edge", "i4"),
    ("stretch", "i4"),
], align=True)  # fmt: skip
WINDOW_M = 30  # how far beyond its two key fixes a fix between them may be placed


@lean_kernel
def lay_route(
    graph: Graph, forest: Forest, trellis: Trellis, count: int, matches: Array, leg_of: Array, legs: Array
) -> int:
    """Write a run's legs, and its key fixes' matches and legs. Returns how many legs, or -1 if there is no room."""
    used = 0
    for k in range(count):
        key = trellis.keys[k]
        match = matches[key.fix]
        if key.chosen < 0 or key.chosen == OFF:
            match.status = STRAY if key.chosen < 0 else OFF_ROAD
            continue
        if used + len(graph.edges) >= len(legs):
            return -1
        state = trellis.states[k, key.chosen]
        if state.how == FRESH:
            _open(legs[used], state.edge, state.offset_m, -state.offset_m, key.fix)
            used += 1
        elif state.how == REVERSING:
            last, length_m = legs[used - 1], graph.edges[state.edge].length_m
            last.to_m = max(last.to_m, length_m - state.offset_m)
            _open(legs[used], state.edge, length_m - last.to_m, last.origin_m + 2 * last.to_m - length_m, last.stretch)
            used += 1
        elif state.how != ALONG:
            source = trellis.states[state.back_key, state.back_slot].route_edge
            first, end, _ = tree_from(graph, forest, source, state.route_cm)
            used = _follow(graph, forest.pool[first:end], state.route_edge, legs, used)
        legs[used - 1].to_m = max(legs[used - 1].to_m, state.offset_m)
        _place(match, legs[used - 1], state.offset_m, state.lateral_m)
        leg_of[key.fix] = used - 1
    return used


@inline_kernel
def _open(leg: Record, edge: int, from_m: float, origin_m: float, stretch: int) -> None:
    leg.edge, leg.from_m, leg.to_m, leg.origin_m, leg.stretch = edge, from_m, from_m, origin_m, stretch


@inline_kernel
def _place(match: Record, leg: Record, offset_m: float, lateral_m: float) -> None:
    match.edge, match.stretch, match.offset_m, match.lateral_m = leg.edge, leg.stretch, offset_m, lateral_m
    match.status, match.progress_m = MATCHED, leg.origin_m + offset_m


@lean_kernel
def _follow(graph: Graph, tree: Array, target: int, legs: Array, used: int) -> int:
    """Add the legs of a tree's route to an edge."""
    found = 0
    while tree[found].edge != target:
        found += 1
    at, end = found, used
    while at >= 0:
        at, end = tree[at].parent, end + 1
    for leg in range(end - 1, used - 1, -1):
        legs[leg].edge, found = tree[found].base, tree[found].parent
    for leg in range(used, end):
        last = legs[leg - 1]
        last.to_m = graph.edges[last.edge].length_m
        _open(legs[leg], legs[leg].edge, 0.0, last.origin_m + last.to_m, last.stretch)
    return end


@lean_kernel
def place_between(
    graph: Graph, keys: Array, fixes: Array, matches: Array, leg_of: Array, legs: Array, radius_m: float
) -> None:
    """Place each fix that is no key on the route between the matched key fixes around it."""
    before, k = -1, 0
    for i in range(keys[0].fix, keys[-1].fix + 1):
        if fixes[i].is_key:
            before = i if matches[i].status == MATCHED else before if matches[i].status == STRAY else -1
        elif fixes[i].status == MATCHED:
            while keys[k].fix < i or keys[k].chosen < 0:
                k += 1
            after = keys[k].fix if keys[k].chosen != OFF else before
            first = before if before >= 0 else after
            matches[i].status = OFF_ROAD
            if first >= 0:
                low_m, high_m = matches[first].progress_m - WINDOW_M, matches[after].progress_m + WINDOW_M
                if matches[first].stretch != matches[after].stretch:
                    after, high_m = first, matches[first].progress_m + WINDOW_M
                matches[i].margin = min(matches[first].margin, matches[after].margin)
                _place_nearest(
                    graph, fixes[i], matches[i], legs[leg_of[first] : leg_of[after] + 1], low_m, high_m, radius_m
                )


@inline_kernel
def _place_nearest(
    graph: Graph, fix: Record, match: Record, legs: Array, low_m: float, high_m: float, radius_m: float
) -> None:
    frame, best_m2 = frame_at(fix), radius_m**2
    for leg in legs:
        length_m, is_backward = graph.edges[leg.edge].length_m, leg.edge & 1
        from_m, to_m = low_m - leg.origin_m, high_m - leg.origin_m
        if is_backward:
            from_m, to_m = length_m - to_m, length_m - from_m
        for span in graph.spans[graph.span_starts[leg.edge >> 1] : graph.span_starts[(leg.edge >> 1) + 1]]:
            if span.along_m > to_m:
                break
            if span.along_m + span.length_m >= from_m:
                squared_m2, share, side = project(frame, span)
                if squared_m2 < best_m2:
                    best_m2, along_m = squared_m2, span.along_m + share * span.length_m
                    offset_m = length_m - along_m if is_backward else along_m
                    _place(match, leg, offset_m, (-side if is_backward else side) * np.sqrt(squared_m2))


@lean_kernel
def time_legs(keys: Array, fixes: Array, matches: Array, leg_of: Array, legs: Array) -> None:
    """Set when each leg was entered and left, at an even speed between matched key fixes."""
    before = -1
    for key in keys:
        i = key.fix
        if matches[i].status != MATCHED:
            continue
        if before < 0 or matches[before].stretch != matches[i].stretch:
            legs[leg_of[i]].entered_at = fixes[i].time
        else:
            covered_m, lasted = matches[i].progress_m - matches[before].progress_m, fixes[i].time - fixes[before].time
            for leg in range(leg_of[before], leg_of[i]):
                share = (legs[leg].origin_m + legs[leg].to_m - matches[before].progress_m) / max(covered_m, 1e-6)
                legs[leg].left_at = legs[leg + 1].entered_at = fixes[before].time + int(
                    min(max(share, 0.0), 1.0) * lasted
                )
        legs[leg_of[i]].left_at, before = fixes[i].time, i
