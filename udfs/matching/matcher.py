"""Match pieces of trips to a graph."""

from typing import NamedTuple

import numpy as np

from udfs.kernel import Array, kernel, lean_kernel
from udfs.matching.emissions import Search
from udfs.matching.fixes import MATCH, MATCHED
from udfs.matching.graph import Graph
from udfs.matching.grid import Grid, build_grid
from udfs.matching.prices import Costs
from udfs.matching.routes import LEG, lay_route, place_between, time_legs
from udfs.matching.trees import Forest
from udfs.matching.trellis import empty_trellis, rate_keys
from udfs.matching.viterbi import decode


class Pieces(NamedTuple):
    """Piece `p` has the fixes `starts[p]:starts[p + 1]`, and owns `core_firsts[p]:core_ends[p]` of all fixes."""

    fixes: Array
    starts: Array
    core_firsts: Array
    core_ends: Array


class Matched(NamedTuple):
    """A match for each fix, and the legs that the cores own. A `stretch` is named by its first fix."""

    matches: Array
    legs: Array


def match_pieces(graph: Graph, forest: Forest, pieces: Pieces, costs: Costs) -> Matched:
    """The pieces' matches and legs."""
    matches = np.zeros(len(pieces.fixes), MATCH)
    matches["status"], matches["edge"] = pieces.fixes["status"], -1
    grid = build_grid(pieces.fixes, graph.spans, costs.radius_m)
    trellis = empty_trellis(graph, int(np.diff(pieces.starts).max(initial=0)))
    return Matched(matches, _match(Search(graph, forest, trellis, costs), grid, pieces, matches))


@kernel
def _match(search: Search, grid: Grid, pieces: Pieces, matches: Array) -> Array:
    graph, forest, trellis, costs = search
    fixes, leg_of = pieces.fixes, np.empty(len(pieces.fixes), np.int32)
    legs, used = np.empty(len(fixes) + 2 * len(graph.edges) + 1, LEG), 0
    for piece in range(len(pieces.core_firsts)):
        at, end = pieces.starts[piece], pieces.starts[piece + 1]
        while at < end:
            at, count = _next_run(fixes, at, end, trellis.keys)
            if not count:
                continue
            keys = trellis.keys[:count]
            decode(search, grid, fixes, count)
            laid = -1
            while laid < 0:
                laid = lay_route(graph, forest, trellis, count, matches, leg_of, legs[used:])
                legs = np.concatenate((legs, np.empty_like(legs))) if laid < 0 else legs
            own = legs[used : used + laid]
            rate_keys(trellis, count, own, matches)
            place_between(graph, keys, fixes, matches, leg_of, own, costs.radius_m)
            time_legs(keys, fixes, matches, leg_of, own)
            used += _keep_core(keys, pieces, piece, matches, leg_of, own)
    return legs[:used]


@lean_kernel
def _next_run(fixes: Array, first: int, end: int, keys: Array) -> tuple[int, int]:
    """List the key fixes from `first` to the end of its run. Returns that end, and how many they are."""
    count = 0
    for i in range(first, end):
        if fixes[i].starts_run and i > first:
            return i, count
        if fixes[i].is_key:
            keys[count].fix = i
            count += 1
    return end, count


@lean_kernel
def _keep_core(keys: Array, pieces: Pieces, piece: int, matches: Array, leg_of: Array, legs: Array) -> int:
    """Cut a run's legs at the first matched key fix of this core and of the next. Returns how many are left."""
    first = last = -1
    for key in keys:
        if matches[key.fix].status == MATCHED and key.fix >= pieces.core_firsts[piece]:
            first, last = key.fix if first < 0 else first, key.fix
            if key.fix >= pieces.core_ends[piece]:
                break
    if first < 0 or first >= pieces.core_ends[piece]:
        return 0
    opening, closing = legs[leg_of[first]], legs[leg_of[last]]
    opening.from_m, opening.entered_at = matches[first].offset_m, pieces.fixes[first].time
    closing.to_m, closing.left_at = max(matches[last].offset_m, closing.from_m), pieces.fixes[last].time
    count = leg_of[last] + 1 - leg_of[first]
    for leg in range(count):
        legs[leg] = legs[leg_of[first] + leg]
    return count
