"""A run's hypotheses: a few states for each key fix, each with the cheapest path to it and the next cheapest."""

from typing import NamedTuple

import numpy as np

from udfs.kernel import Array, Record, inline_kernel, lean_kernel
from udfs.matching import drift
from udfs.matching.candidates import NEAREST
from udfs.matching.graph import Graph

MAX_STATES = 8
OFF = MAX_STATES  # the slot of the state off the roads
FRESH, ALONG, REVERSING, ROUTED = range(4)  # how a state is reached from the one before it

# `offset_m` runs along the edge. `slack` is how much dearer than the run's best the best path through a state is.
STATE = np.dtype([
    ("total", "f8"), ("rival_total", "f8"), ("slack", "f8"), ("offset_m", "f8"), ("lateral_m", "f8"), *drift.FIELDS,
    ("edge", "i4"), ("route_edge", "i4"), ("route_cm", "i4"), ("back_key", "i4"), ("rival_key", "i4"),
    ("back_slot", "i1"), ("rival_slot", "i1"), ("how", "i1"),
], align=True)  # fmt: skip
# `chosen` is the slot on the cheapest path, or -1 for a stray.
KEY = np.dtype([("best_cost", "f8"), ("fix", "i8"), ("count", "i1"), ("best", "i1"), ("chosen", "i1")], align=True)


class Trellis(NamedTuple):
    """Room for one run; and, by segment, for what is `nearest` to the fix in hand and what `is_driven`."""

    keys: Array
    states: Array
    nearest: Array
    is_driven: Array


class Origin(NamedTuple):
    """Where a path comes from, and by which edge and tree entry it arrives."""

    key: int
    slot: int
    how: int
    route_edge: int
    route_cm: int


def empty_trellis(graph: Graph, longest_run: int) -> Trellis:
    """Room for runs of up to so many key fixes."""
    nearest = np.zeros(len(graph.span_starts), NEAREST)
    nearest["fix"] = -1
    states = np.zeros((longest_run, MAX_STATES + 1), STATE)
    return Trellis(np.zeros(longest_run, KEY), states, nearest, np.zeros(len(graph.edges), bool))


@inline_kernel
def admit(key: Record, states: Array, edge: int, total: float, origin: Origin) -> int:
    """Enter a path to an edge. Returns its state's slot if it is the cheapest to there, and else -1."""
    slot = 0
    while slot < key.count and states[slot].edge != edge:
        slot += 1
    if slot < key.count:
        state = states[slot]
        if total >= state.total:
            if total < state.rival_total:
                state.rival_total, state.rival_key, state.rival_slot = total, origin.key, origin.slot
            return -1
        state.rival_total, state.rival_key, state.rival_slot = state.total, state.back_key, state.back_slot
    else:
        slot = slot if slot < MAX_STATES else _dearest(states)
        if slot < key.count and total >= states[slot].total:
            return -1
        key.count, states[slot].rival_total = max(key.count, slot + 1), np.inf
    enter(states[slot], edge, total, origin)
    if total < key.best_cost:
        key.best, key.best_cost = slot, total
    return slot


@inline_kernel
def enter(state: Record, edge: int, total: float, origin: Origin) -> None:
    """Make a path a state's own."""
    state.edge, state.total, state.slack, state.how = edge, total, np.inf, origin.how
    state.back_key, state.back_slot = origin.key, origin.slot
    state.route_edge, state.route_cm = origin.route_edge, origin.route_cm


@inline_kernel
def _dearest(states: Array) -> int:
    dearest = 0
    for slot in range(1, MAX_STATES):
        dearest = slot if states[slot].total > states[dearest].total else dearest
    return dearest


@lean_kernel
def trace_back(trellis: Trellis, count: int) -> None:
    """Set each key's `chosen`, and each state's `slack`."""
    keys, states, k = trellis.keys, trellis.states, count - 1
    slot = keys[k].best if keys[k].best_cost <= states[k, OFF].total else OFF
    for state in states[k]:
        state.slack = state.total - states[k, slot].total
    while k >= 0:
        keys[k].chosen = slot
        k, slot = states[k, slot].back_key, states[k, slot].back_slot
    for k in range(count - 1, 0, -1):
        for slot in range(keys[k].count + 1):
            state = states[k, slot if slot < keys[k].count else OFF]
            back = states[state.back_key, state.back_slot]
            back.slack = min(back.slack, state.slack)
            if state.rival_total < np.inf:
                rival = states[state.rival_key, state.rival_slot]
                rival.slack = min(rival.slack, state.slack + state.rival_total - state.total)


@lean_kernel
def rate_keys(trellis: Trellis, count: int, legs: Array, matches: Array) -> None:
    """Give each key fix the `margin` by which the route beats the best path that has the fix elsewhere."""
    for leg in legs:
        trellis.is_driven[leg.edge] = True
    for k in range(count):
        margin = trellis.states[k, OFF].slack
        for state in trellis.states[k, : trellis.keys[k].count]:
            margin = margin if trellis.is_driven[state.edge] else min(margin, state.slack)
        matches[trellis.keys[k].fix].margin = margin
    for leg in legs:
        trellis.is_driven[leg.edge] = False
