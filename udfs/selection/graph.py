"""Roads as an undirected graph, and a bounded search in it. An edge is `2 * row`, or `2 * row + 1` backwards."""

import heapq
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from udfs.arrays import column, starts_of
from udfs.kernel import Array, kernel


class Graph(NamedTuple):
    """Node `n` has the id `ids[n]`, and is left by `edges[starts[n]:starts[n + 1]]`. Edge `e` leads to `heads[e]`."""

    ids: Array
    starts: Array
    edges: Array
    heads: Array
    length_m: Array


class Tree(NamedTuple):
    """The last search. It reached the nodes at the start of `order`, each by the edge `via`."""

    order: Array
    via: Array
    cost: Array
    metres: Array


class Limits(NamedTuple):
    """A search keeps to segments with a level from `low` to below `high`, and ends at nodes that touch a higher one.

    A metre costs one, and `price` more for each unit by which its level is below `high`.
    """

    reach_m: float
    low: float
    high: float
    price: float


def graph_of(roads: pa.Table, length_m: Array) -> Graph:
    """Nodes are numbered in the order of their ids, so every task breaks a tie alike."""
    ends = np.column_stack([column(roads, "from_node"), column(roads, "to_node")]).ravel()
    ids, tails = np.unique(ends, return_inverse=True)
    heads = tails.reshape(-1, 2)[:, ::-1].ravel()
    return Graph(ids, starts_of(np.bincount(tails)), np.argsort(tails, kind="stable"), heads, length_m + 0.01)


@kernel
def new_tree(graph: Graph) -> Tree:
    """Room for one search at a time."""
    count = len(graph.ids)
    return Tree(np.zeros(count, np.int64), np.full(count, -1), np.full(count, np.inf), np.zeros(count))


@kernel
def search(graph: Graph, levels: Array, tree: Tree, sources: Array, limits: Limits) -> int:
    """Grow the cheapest paths from some nodes, and return how many nodes they reach. Call `forget` before the next."""
    queue = [(0.0, source) for source in sources]
    heapq.heapify(queue)
    for source in sources:
        tree.cost[source], tree.metres[source], tree.via[source] = 0.0, 0.0, -1
    count = 0
    while queue:
        cost, node = heapq.heappop(queue)
        if cost > tree.cost[node]:
            continue
        tree.order[count] = node
        count += 1
        if cost > 0 and top_level(graph, levels, node) >= limits.high:
            continue
        for at in range(graph.starts[node], graph.starts[node + 1]):
            edge = graph.edges[at]
            level, length_m, head = levels[edge >> 1], graph.length_m[edge >> 1], graph.heads[edge]
            if limits.low <= level < limits.high and tree.metres[node] + length_m <= limits.reach_m:
                onward = cost + length_m * (1 + (limits.price * (limits.high - level) if limits.price else 0.0))
                if onward < tree.cost[head]:
                    tree.cost[head], tree.metres[head], tree.via[head] = onward, tree.metres[node] + length_m, edge
                    heapq.heappush(queue, (onward, head))
    return count


@kernel
def forget(tree: Tree, count: int) -> None:
    """Clear a search."""
    for at in range(count):
        tree.cost[tree.order[at]] = np.inf


@kernel
def top_level(graph: Graph, levels: Array, node: int) -> float:
    """The highest level among a node's segments."""
    top = -np.inf
    for at in range(graph.starts[node], graph.starts[node + 1]):
        top = max(top, levels[graph.edges[at] >> 1])
    return top
