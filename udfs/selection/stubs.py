"""Stubs: short stretches that would be shown while the rest of their route is not."""

import heapq

import numpy as np

from udfs.kernel import Array, kernel
from udfs.selection.graph import Graph

STUB_MM = 3.0


@kernel
def trimmed(graph: Graph, levels: Array, metres_per_mm: float) -> Array:
    """The levels, with each stub lowered to that of its way on. A dead end of the source is no stub."""
    lowered, visits = levels.copy(), np.full(len(graph.ids), -1)
    for edge in range(len(graph.heads)):
        mm = min(10 ** levels[edge >> 1] / 1000, metres_per_mm)
        level, ahead_m = _way_on(graph, levels, edge, STUB_MM * mm, visits)
        if level < lowered[edge >> 1]:
            stub_m = ahead_m + _back_to_junction_m(graph, levels, edge ^ 1, level, STUB_MM * mm)
            if stub_m < STUB_MM * mm:
                lowered[edge >> 1] = level
    return lowered


@kernel
def _way_on(graph: Graph, levels: Array, start: int, reach_m: float, visits: Array) -> tuple[float, float]:
    """The highest level at which an edge leads far, round or to a dead end; and how far it gets above that level."""
    queue = [(-levels[start >> 1], 0.0, start)]
    level, ahead_m, furthest_m = levels[start >> 1], 0.0, 0.0
    visits[graph.heads[start ^ 1]] = start
    while True:
        lack, back_m, edge = heapq.heappop(queue)
        if -lack < level:
            level, ahead_m = -lack, furthest_m
        node, furthest_m = graph.heads[edge], max(furthest_m, -back_m)
        if -back_m >= reach_m or visits[node] == start or graph.starts[node + 1] - graph.starts[node] == 1:
            return level, ahead_m
        visits[node] = start
        for onward in graph.edges[graph.starts[node] : graph.starts[node + 1]]:
            if onward != edge ^ 1:
                heapq.heappush(queue, (max(lack, -levels[onward >> 1]), back_m - graph.length_m[onward >> 1], onward))


@kernel
def _back_to_junction_m(graph: Graph, levels: Array, edge: int, level: float, reach_m: float) -> float:
    """The length from an edge's start to where the roads above a level fork or end."""
    metres = 0.0
    while metres < reach_m:
        metres += graph.length_m[edge >> 1]
        node, ways, came = graph.heads[edge], 0, edge
        for onward in graph.edges[graph.starts[node] : graph.starts[node + 1]]:
            if onward != came ^ 1 and levels[onward >> 1] > level:
                edge, ways = onward, ways + 1
        if ways != 1:
            break
    return metres
