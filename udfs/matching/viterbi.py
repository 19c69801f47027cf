"""The cheapest sequence of states for a run's key fixes.

Besides its states on roads, every fix has one off them, and a route may pass over a few fixes. So there is always
a path, and a detour is taken only where it costs less than admitting that the fixes fit no road.
"""

import numpy as np

from udfs.kernel import Array, Record, inline_kernel, lean_kernel
from udfs.matching.candidates import frame_at, mark_nearest, metres_to
from udfs.matching.drift import unknown
from udfs.matching.emissions import Search, Sighting, is_in_beam, offer, place_of
from udfs.matching.fixes import SECOND
from udfs.matching.grid import Grid
from udfs.matching.prices import MAX_STRAYS, OFF_ROAD_MPS, cost_of, distance_odds, speed_cost
from udfs.matching.transitions import connect, step_from
from udfs.matching.trellis import FRESH, OFF, Origin, enter, trace_back

DENSE_S = 8.0
SKIP_BEAM = 2.0  # ignoring a fix is tried only where it can come this near to the best path


@lean_kernel
def decode(search: Search, grid: Grid, fixes: Array, count: int) -> None:
    """Set `chosen` for the first `count` keys of the trellis."""
    graph, _, trellis, costs = search
    keys, noise_m2 = trellis.keys, costs.noise_m**2
    off_road = cost_of(distance_odds(costs.off_road_m**2, costs)) + costs.off_road
    for k in range(count):
        key, fix, before = keys[k], fixes[keys[k].fix], fixes[keys[max(k - 1, 0)].fix]
        frame, square = frame_at(fix), grid.square[key.fix]
        key.count, key.best, key.best_cost, key.chosen = 0, 0, np.inf, -1
        seconds = (fix.time - before.time) / SECOND
        for_speed = speed_cost(metres_to(frame, before), seconds, OFF_ROAD_MPS, costs) if k else 0.0
        origin, left = _leave_roads(search, k, off_road + for_speed)
        near = grid.spans[grid.starts[square] : grid.starts[square + 1]]
        least_m2 = mark_nearest(graph, near, frame, key.fix, costs.radius_m, trellis.nearest)
        if least_m2 < costs.radius_m**2:
            beam = costs.beam + costs.dense_beam / (1 + (seconds / DENSE_S) ** 2)
            seen = Sighting(k, key.fix, frame, noise_m2, cost_of(distance_odds(least_m2, costs)), beam)
            joined = left + for_speed + costs.leave * (k > 0)
            _follow_roads(search, seen, fixes, joined)
            if is_in_beam(search, seen, joined):
                _join_roads(search, seen, near, origin, joined)
            noise_m2 = _learned_noise_m2(search, trellis.states[k, key.best], noise_m2)
    trace_back(trellis, count)


@inline_kernel
def _leave_roads(search: Search, k: int, cost: float) -> tuple[Origin, float]:
    """Fill the state off the roads. Returns where its path comes from, and its cost before this fix's own."""
    trellis, arrival, back_slot = search.trellis, 0.0, OFF
    if k:
        before, arrival = trellis.keys[k - 1], trellis.states[k - 1, OFF].total
        if before.best_cost + search.costs.leave < arrival:
            arrival, back_slot = before.best_cost + search.costs.leave, before.best
    origin, state = Origin(k - 1, back_slot, FRESH, -1, 0), trellis.states[k, OFF]
    enter(state, -1, arrival + cost, origin)
    state.rival_total = np.inf
    return origin, arrival


@inline_kernel
def _follow_roads(search: Search, seen: Sighting, fixes: Array, joined: float) -> None:
    """Offer the routes from the key fix before, and from earlier ones if those between may be strays."""
    keys, costs = search.trellis.keys, search.costs
    for back_key in range(seen.k - 1, max(seen.k - 2 - MAX_STRAYS, -1), -1):
        skipped = (seen.k - 1 - back_key) * costs.stray
        best = min(keys[seen.k].best_cost - seen.floor, joined)
        if not skipped or keys[back_key].best_cost + skipped < best + SKIP_BEAM:
            connect(search, seen, step_from(back_key, fixes[keys[back_key].fix], fixes[seen.fix], seen, costs), joined)


@lean_kernel
def _join_roads(search: Search, seen: Sighting, near: Array, origin: Origin, arrival: float) -> None:
    """Offer every edge in reach, with no route to it."""
    for number in near:
        span = search.graph.spans[number]
        nearest = search.trellis.nearest[span.segment]
        if nearest.fix == seen.fix and nearest.span == number:
            for edge in range(2 * span.segment, 2 * span.segment + 2 - span.oneway):
                own = Origin(origin.key, origin.slot, FRESH, edge, 0)
                offer(search, seen, place_of(search, seen, edge), unknown(seen.noise_m2), arrival, own)


@inline_kernel
def _learned_noise_m2(search: Search, best: Record, noise_m2: float) -> float:
    """A running mean of the squared distance from the lane, which no single fix can move far."""
    error_m2 = min((best.lateral_m - search.graph.edges[best.edge].lane_m) ** 2, 9 * noise_m2)
    return max(noise_m2 + search.costs.learning * (error_m2 - noise_m2), search.costs.min_noise_m**2)
