"""How well a fix fits a place on a road, at the end of some path."""

from typing import NamedTuple

import numpy as np

from udfs.kernel import Record, inline_kernel
from udfs.matching.candidates import Frame, Place, place_on
from udfs.matching.drift import Drift, expected, observe
from udfs.matching.graph import Graph
from udfs.matching.prices import Costs, cost_of, distance_odds, surprise_odds
from udfs.matching.trees import Forest
from udfs.matching.trellis import Origin, Trellis, admit


class Search(NamedTuple):
    """What the search for a route reads and writes."""

    graph: Graph
    forest: Forest
    trellis: Trellis
    costs: Costs


class Sighting(NamedTuple):
    """The key fix in hand, the trip's noise so far, the least that any place can cost, and the beam."""

    k: int
    fix: int
    frame: Frame
    noise_m2: float
    floor: float
    beam: float


@inline_kernel
def is_in_beam(search: Search, seen: Sighting, arrival: float) -> bool:
    """Whether a path of this cost could still be kept."""
    return arrival + seen.floor < search.trellis.keys[seen.k].best_cost + seen.beam


@inline_kernel
def nearest_on(search: Search, edge: int) -> Record:
    """An edge's nearest span. It is to the fix in hand only if it says so."""
    return search.trellis.nearest[np.uint32(edge >> 1)]


@inline_kernel
def place_of(search: Search, seen: Sighting, edge: int) -> Place:
    """Where the fix lies on an edge that is in its reach."""
    return place_on(search.graph, edge, nearest_on(search, edge), seen.frame)


@inline_kernel
def offer(search: Search, seen: Sighting, place: Place, drift: Drift, arrival: float, origin: Origin) -> bool:
    """Add the cost of the fix at a place to a path that arrives there. Returns whether it is the best of all so far."""
    costs, left_x, left_y = search.costs, -place.ahead_y, place.ahead_x
    drift_m, variance_m2 = expected(drift, left_x, left_y)
    surprise_m = place.left_m - search.graph.edges[place.edge].lane_m - drift_m
    variance_m2 += costs.jitter * seen.noise_m2
    beyond_m2 = max(place.squared_m2 - place.left_m**2, 0.0) * costs.overshoot * variance_m2 / seen.noise_m2
    odds = distance_odds(place.squared_m2, costs) * surprise_odds(
        surprise_m**2 + beyond_m2, variance_m2, seen.noise_m2, costs
    )
    total, key, states = arrival + cost_of(odds), search.trellis.keys[seen.k], search.trellis.states[seen.k]
    if total >= key.best_cost + seen.beam:
        return False
    slot = admit(key, states, place.edge, total, origin)
    if slot >= 0:
        state = states[slot]
        state.offset_m, state.lateral_m = place.offset_m, np.copysign(np.sqrt(place.squared_m2), place.left_m)
        observe(state, drift, left_x, left_y, surprise_m, variance_m2)
    return slot == key.best
