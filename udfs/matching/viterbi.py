"""The cheapest sequence of states for a run's key fixes.

Besides its candidates, every fix has a state off the roads, and a route may pass over a few fixes. So there is always
a path, and a detour is taken only where it costs less than admitting that the fixes fit no road.
"""

from typing import NamedTuple

import numpy as np

from udfs.kernel import Array, Record, inline_kernel, lean_kernel
from udfs.matching.candidates import (
    ALONG,
    FRESH,
    MAX_CANDIDATES,
    REVERSING,
    ROUTED,
    STATE,
    course_at,
    find_candidates,
    frame_at,
    step_to,
)
from udfs.matching.fixes import SECOND
from udfs.matching.graph import CM, Graph
from udfs.matching.grid import Grid
from udfs.matching.prices import MAX_STRAYS, Costs, distance_cost, reach_m
from udfs.matching.trees import Forest, tree_from

OFF = MAX_CANDIDATES  # the slot of the state off the roads
SKIP_BEAM = 2.0  # ignoring a fix is tried only where it can come this near to the best path

# `chosen` is the slot on the cheapest path, or -1 for a stray.
KEY = np.dtype([("best_cost", "f8"), ("fix", "i8"), ("count", "i1"), ("best", "i1"), ("chosen", "i1")], align=True)


class Trellis(NamedTuple):
    """Room for one run. `slot_of` maps an edge to its slot at the fix in hand, or to -1."""

    keys: Array
    states: Array
    slot_of: Array


class Step(NamedTuple):
    """From an earlier key fix to the one in hand."""

    back_key: int
    straight_m: float
    detour_m: float
    reach_m: float


def empty_trellis(graph: Graph, longest_run: int) -> Trellis:
    """Room for runs of up to so many key fixes."""
    states = np.zeros((longest_run, MAX_CANDIDATES + 1), STATE)
    return Trellis(np.zeros(longest_run, KEY), states, np.full(len(graph.edges), -1, np.int8))


@lean_kernel
def decode(graph: Graph, grid: Grid, forest: Forest, trellis: Trellis, fixes: Array, count: int, costs: Costs) -> None:
    """Set `chosen` for the first `count` keys of the trellis."""
    keys, off_road = trellis.keys, distance_cost(costs.off_road_m**2, costs)
    for k in range(count):
        fix, states = fixes[keys[k].fix], trellis.states[k]
        frame, square = frame_at(fix), grid.square[keys[k].fix]
        course = course_at(frame, fixes[keys[max(k - 1, 0)].fix], fixes[keys[min(k + 1, count - 1)].fix], costs)
        near = grid.spans[grid.starts[square] : grid.starts[square + 1]]
        keys[k].count, keys[k].chosen = find_candidates(graph, near, frame, course, costs, states), -1
        states[OFF].emission = off_road
        _start_afresh(trellis, k, costs)
        own = states[: keys[k].count]
        for slot in range(len(own)):
            trellis.slot_of[own[slot].edge] = slot
        for back_key in range(k - 1, max(k - 2 - MAX_STRAYS, -1), -1):
            skipped = (k - 1 - back_key) * costs.stray
            if len(own) and (
                not skipped or keys[back_key].best_cost + skipped + own[0].emission < keys[k].best_cost + SKIP_BEAM
            ):
                straight_m, seconds = (
                    step_to(frame, fixes[keys[back_key].fix])[2],
                    (fix.time - fixes[keys[back_key].fix].time) / SECOND,
                )
                detour_m = costs.detour_m + costs.detour_per_m * straight_m + costs.detour_per_s * min(seconds, 60)
                step = Step(back_key, straight_m, detour_m, reach_m(straight_m, seconds))
                _connect(graph, forest, trellis, k, step, costs)
        for state in own:
            trellis.slot_of[state.edge] = -1
    _trace_back(trellis, count)


@inline_kernel
def _total(state: Record) -> float:
    return state.arrival + state.emission


@inline_kernel
def _start_afresh(trellis: Trellis, k: int, costs: Costs) -> None:
    """Reach every state without a route: by leaving the roads, by joining them, or by both."""
    key, arrival, joining, back_slot = trellis.keys[k], 0.0, 0.0, OFF
    if k:
        before = trellis.keys[k - 1]
        arrival, joining = _total(trellis.states[k - 1, OFF]), costs.leave
        if before.best_cost + costs.leave < arrival:
            arrival, back_slot = before.best_cost + costs.leave, before.best
    for slot in range(OFF + 1):
        state = trellis.states[k, slot]
        state.arrival = arrival if slot == OFF else arrival + joining
        state.how, state.back_key, state.back_slot, state.route_edge = FRESH, k - 1, back_slot, state.edge
    key.best, key.best_cost = 0, _total(trellis.states[k, 0]) if key.count else np.inf


@lean_kernel
def _connect(graph: Graph, forest: Forest, trellis: Trellis, k: int, step: Step, costs: Costs) -> None:
    """Offer the routes from an earlier fix's states, the best one first because it narrows the others' search."""
    key, before, states = trellis.keys[k], trellis.keys[step.back_key], trellis.states[k]
    for turn in range(before.count):
        back_slot = before.best if turn == 0 else turn - (turn <= before.best)
        source = trellis.states[step.back_key, back_slot]
        so_far = _total(source) + (k - 1 - step.back_key) * costs.stray
        afford_m = (key.best_cost + costs.beam - so_far - states[0].emission) * step.detour_m
        if afford_m <= 0:
            continue
        edge = graph.edges[source.route_edge]
        _stay_on_segment(trellis, k, back_slot, edge, so_far, step, costs)
        rest_m = edge.length_m - source.offset_m
        reach_cm = int((min(step.reach_m, step.straight_m + afford_m) - rest_m) * CM)
        if reach_cm < 0:
            continue
        first, end = tree_from(graph, forest, source.route_edge, reach_cm)
        for entry in forest.pool[first:end]:
            if entry.cost_cm > reach_cm:
                break
            target = graph.edges[entry.edge]
            slot = trellis.slot_of[target.base]
            if slot >= 0:
                into_m = states[slot].offset_m
                price_m = (entry.cost_cm - entry.length_cm) / CM + edge.surcharge * rest_m + target.surcharge * into_m
                if _offer(key, states, slot, so_far, rest_m + entry.length_cm / CM + into_m, price_m, step):
                    _link(states[slot], step.back_key, back_slot, ROUTED, entry.edge)
                    states[slot].route_cm = entry.cost_cm


@inline_kernel
def _stay_on_segment(
    trellis: Trellis, k: int, back_slot: int, edge: Record, so_far: float, step: Step, costs: Costs
) -> None:
    """Offer the two moves that pass no node: going on, and turning round."""
    key, states, source = trellis.keys[k], trellis.states[k], trellis.states[step.back_key, back_slot]
    slot = trellis.slot_of[source.edge]
    if slot >= 0:
        ahead_m = states[slot].offset_m - source.offset_m
        if _offer(key, states, slot, so_far, ahead_m, edge.surcharge * abs(ahead_m), step):
            _link(states[slot], step.back_key, back_slot, ALONG, source.route_edge)
    slot = trellis.slot_of[source.edge ^ 1]
    if slot >= 0:
        apart_m = abs(edge.length_m - states[slot].offset_m - source.offset_m)
        if _offer(key, states, slot, so_far, apart_m, edge.surcharge * apart_m + costs.u_turn_m, step):
            _link(states[slot], step.back_key, back_slot, REVERSING, source.edge ^ 1)


@inline_kernel
def _offer(key: Record, states: Array, slot: int, so_far: float, route_m: float, price_m: float, step: Step) -> bool:
    """Take a route to a state if it is the cheapest yet."""
    state, arrival = states[slot], so_far + (abs(route_m - step.straight_m) + price_m) / step.detour_m
    if arrival >= state.arrival:
        return False
    state.arrival = arrival
    if _total(state) < key.best_cost:
        key.best, key.best_cost = slot, _total(state)
    return True


@inline_kernel
def _link(state: Record, back_key: int, back_slot: int, how: int, route_edge: int) -> None:
    state.back_key, state.back_slot, state.how, state.route_edge = back_key, back_slot, how, route_edge


@lean_kernel
def _trace_back(trellis: Trellis, count: int) -> None:
    k = count - 1
    slot = trellis.keys[k].best if trellis.keys[k].best_cost <= _total(trellis.states[k, OFF]) else OFF
    while k >= 0:
        trellis.keys[k].chosen = slot
        k, slot = trellis.states[k, slot].back_key, trellis.states[k, slot].back_slot
