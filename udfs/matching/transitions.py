"""The routes from an earlier key fix's states to the fix in hand."""

from typing import NamedTuple

from udfs.kernel import Record, inline_kernel
from udfs.matching.candidates import metres_to
from udfs.matching.drift import Drift, aged
from udfs.matching.emissions import Search, Sighting, is_in_beam, nearest_on, offer, place_of
from udfs.matching.fixes import SECOND
from udfs.matching.graph import CM
from udfs.matching.prices import Costs, reach_m, speed_cost
from udfs.matching.trees import tree_from
from udfs.matching.trellis import ALONG, REVERSING, ROUTED, Origin


class Step(NamedTuple):
    """From an earlier key fix to the one in hand. Of the drift, a share is `kept`, and `added_m2` is new."""

    back_key: int
    straight_m: float
    seconds: float
    detour_m: float
    kept: float
    added_m2: float


class Source(NamedTuple):
    """A state of the earlier fix, with the cost of its path and its drift as they are at the fix in hand."""

    state: Record
    slot: int
    so_far: float
    drift: Drift


@inline_kernel
def step_from(back_key: int, earlier: Record, fix: Record, seen: Sighting, costs: Costs) -> Step:
    """The step between two key fixes."""
    straight_m, seconds = metres_to(seen.frame, earlier), (fix.time - earlier.time) / SECOND
    detour_m = costs.detour_m + costs.detour_per_m * straight_m + costs.detour_per_s * min(seconds, 60)
    kept = 1 / (1 + seconds / (2 * costs.drift_s)) ** 2
    added_m2 = (1 - kept * kept) * seen.noise_m2 + costs.wander_m2_per_m * min(straight_m, 200)
    return Step(back_key, straight_m, seconds, detour_m, kept, added_m2)


@inline_kernel
def connect(search: Search, seen: Sighting, step: Step, joined: float) -> None:
    """Offer the routes from each state, the best one first because it narrows the others' search.

    `joined` is the cost of reaching any road with no route.
    """
    before = search.trellis.keys[step.back_key]
    for turn in range(before.count):
        slot = before.best if turn == 0 else turn - (turn <= before.best)
        state = search.trellis.states[step.back_key, slot]
        so_far = state.total + (seen.k - 1 - step.back_key) * search.costs.stray
        if is_in_beam(search, seen, so_far):
            source = Source(state, slot, so_far, aged(state, step.kept, step.added_m2))
            if nearest_on(search, state.edge).fix == seen.fix:
                _stay_on_segment(search, seen, step, source)
            _follow_tree(search, seen, step, source, joined)


@inline_kernel
def _stay_on_segment(search: Search, seen: Sighting, step: Step, source: Source) -> None:
    """Offer the two moves that pass no node: going on, and turning round."""
    state, costs = source.state, search.costs
    edge, place = search.graph.edges[state.edge], place_of(search, seen, state.edge)
    ahead_m = place.offset_m - state.offset_m
    price_m = edge.surcharge * abs(ahead_m)
    arrival = source.so_far + _route_cost(step, ahead_m, price_m, edge, costs)
    offer(search, seen, place, source.drift, arrival, Origin(step.back_key, source.slot, ALONG, state.route_edge, 0))
    if not search.graph.spans[nearest_on(search, state.edge).span].oneway:
        arrival = source.so_far + _route_cost(step, abs(ahead_m), price_m + costs.u_turn_m, edge, costs)
        if is_in_beam(search, seen, arrival):
            origin = Origin(step.back_key, source.slot, REVERSING, state.edge ^ 1, 0)
            offer(search, seen, place_of(search, seen, state.edge ^ 1), source.drift, arrival, origin)


@inline_kernel
def _follow_tree(search: Search, seen: Sighting, step: Step, source: Source, joined: float) -> None:
    """Offer the edges beyond a state's own, cheapest first. Each new best path shortens the search."""
    graph, forest, trellis, _ = search
    edge = graph.edges[source.state.edge]
    rest_m = (edge.length_m - source.state.offset_m) * (1 + edge.surcharge)
    likely_cm, known_cm, done = int((step.straight_m + seen.beam * step.detour_m - rest_m) * CM), -1, 0
    while True:
        afford = min(trellis.keys[seen.k].best_cost - seen.floor, joined) + seen.beam - source.so_far
        limit_m = min(reach_m(step.straight_m, step.seconds), step.straight_m + afford * step.detour_m)
        limit_cm = int((limit_m - rest_m) * CM)
        if known_cm >= limit_cm:
            return
        wanted_cm = min(limit_cm, max(known_cm + 1, likely_cm))
        first, end, known_cm = tree_from(graph, forest, source.state.route_edge, wanted_cm)
        for entry in forest.pool[first + done : end]:
            if entry.cost_cm > limit_cm:
                return
            done += 1
            if nearest_on(search, entry.base).fix == seen.fix and _offer_entry(search, seen, step, source, entry):
                known_cm = entry.cost_cm - 1
                break


@inline_kernel
def _offer_entry(search: Search, seen: Sighting, step: Step, source: Source, entry: Record) -> bool:
    first, last = search.graph.edges[source.state.edge], search.graph.edges[entry.base]
    rest_m, place = first.length_m - source.state.offset_m, place_of(search, seen, entry.base)
    route_m = rest_m + entry.length_cm * (1 / CM) + place.offset_m
    price_m = first.surcharge * rest_m + (entry.cost_cm - entry.length_cm) * (1 / CM) + last.surcharge * place.offset_m
    arrival = source.so_far + _route_cost(step, route_m, price_m, last, search.costs)
    origin = Origin(step.back_key, source.slot, ROUTED, entry.edge, entry.cost_cm)
    return offer(search, seen, place, source.drift, arrival, origin)


@inline_kernel
def _route_cost(step: Step, route_m: float, price_m: float, last: Record, costs: Costs) -> float:
    """For a route's length beside the straight line, its price, and its speed beside its last road's."""
    for_speed = speed_cost(max(route_m, step.straight_m), step.seconds, last.speed_mps, costs)
    return (abs(route_m - step.straight_m) + price_m) * (1 / step.detour_m) + for_speed
