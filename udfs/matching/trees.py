"""Cheapest routes from the end of an edge, grown on first use and kept.

A tree lists the edges that it reaches in order of cost, so its first entries do not depend on how far it was grown.
"""

from typing import NamedTuple

import numpy as np

from udfs.kernel import Array, inline_kernel, lean_kernel
from udfs.matching.graph import Graph

# The cost and the length are to the start of `edge`. `parent` counts from the tree's first entry.
ENTRY = np.dtype([("cost_cm", "i4"), ("length_cm", "i4"), ("edge", "i4"), ("base", "i4"), ("parent", "i4")], align=True)
TREE = np.dtype([("reach_cm", "i4"), ("first", "i4"), ("end", "i4")], align=True)
VISIT = np.dtype([("search", "i4"), ("cost_cm", "i4"), ("length_cm", "i4"), ("parent", "i4")], align=True)
POOL_ENTRIES = 1 << 24
USED, SEARCHES = range(2)
SPARE_CM = 3000


class Forest(NamedTuple):
    """The kept trees, and room for a search."""

    trees: Array
    pool: Array
    visits: Array
    heap: Array
    counters: Array


def empty_forest(graph: Graph) -> Forest:
    """A forest with no tree yet."""
    edges = len(graph.edges)
    trees = np.zeros(edges, TREE)
    trees["reach_cm"] = -1
    pool = np.empty(POOL_ENTRIES + edges, ENTRY)
    return Forest(trees, pool, np.zeros(edges, VISIT), np.empty(len(graph.turns) + 64, np.int64), np.zeros(2, np.int64))


@inline_kernel
def tree_from(graph: Graph, forest: Forest, source: int, reach_cm: int) -> tuple[int, int, int]:
    """Where in the pool a tree lies, until the next call; and its reach, which is at least the one asked for."""
    tree = forest.trees[source]
    if tree.reach_cm < reach_cm:
        _grow(graph, forest, source, reach_cm + reach_cm // 3 + SPARE_CM)
    return tree.first, tree.end, tree.reach_cm


@lean_kernel
def _grow(graph: Graph, forest: Forest, source: int, reach_cm: int) -> None:
    """Dijkstra's search over turns."""
    if forest.counters[USED] + len(graph.edges) > len(forest.pool):
        forest.counters[USED] = 0
        for tree in forest.trees:
            tree.reach_cm = -1
    forest.counters[SEARCHES] += 1
    search, first = forest.counters[SEARCHES], forest.counters[USED]
    edge, cost_cm, length_cm, settled, size = source, 0, 0, 0, 0
    while edge >= 0:
        for turn in graph.turns[graph.edges[edge].first_turn : graph.edges[edge].end_turn]:
            visit, onward_cm = forest.visits[turn.target], cost_cm + turn.price_cm
            if onward_cm <= reach_cm and (visit.search != search or onward_cm < visit.cost_cm):
                visit.search, visit.cost_cm, visit.length_cm, visit.parent = search, onward_cm, length_cm, settled - 1
                size = _push(forest.heap, size, onward_cm << 32 | turn.target)
        edge = -1
        while size and edge < 0:
            key, size = _pop(forest.heap, size)
            if key >> 32 == forest.visits[key & 0xFFFFFFFF].cost_cm:
                edge = key & 0xFFFFFFFF
        if edge >= 0:
            visit, entry = forest.visits[edge], forest.pool[first + settled]
            entry.cost_cm, entry.length_cm, entry.edge, entry.parent = (
                visit.cost_cm,
                visit.length_cm,
                edge,
                visit.parent,
            )
            entry.base = graph.edges[edge].base
            cost_cm, length_cm = (
                visit.cost_cm + graph.edges[edge].cost_cm,
                visit.length_cm + graph.edges[edge].length_cm,
            )
            settled += 1
    tree = forest.trees[source]
    tree.reach_cm, tree.first, tree.end = reach_cm, first, first + settled
    forest.counters[USED] = first + settled


@inline_kernel
def _push(heap: Array, size: int, key: int) -> int:
    at = size
    while at > 0 and heap[(at - 1) >> 1] > key:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = key
    return size + 1


@inline_kernel
def _pop(heap: Array, size: int) -> tuple[int, int]:
    least, size = heap[0], size - 1
    key, at = heap[size], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += heap[child + 1] < heap[child]  # past the end lies `key`, which ends the loop below
        if heap[child] >= key:
            break
        heap[at], at = heap[child], child
    heap[at] = key
    return least, size
