"""Betweenness and closeness within a distance, which makes them the same in every task that sees that far."""

import numpy as np
import pyarrow as pa

from udfs.arrays import least_of_each
from udfs.geometry.frames import on_sphere
from udfs.geometry.lines import Lines
from udfs.kernel import Array, kernel
from udfs.selection.graph import Graph, Limits, forget, graph_of, new_tree, search

TILES_PER_REACH = 8
HALO_PER_REACH = 1 + 2 / TILES_PER_REACH  # and the whole tile of each source


def centralities(roads: pa.Table, lines: Lines, slowness: Array, reach_m: float) -> Array:
    """The logarithms of each segment's betweenness and of the nodes in its reach, and its closeness.

    A metre counts as `slowness` metres, at least one. In each tile one node stands for all, so dense maps cost no more.
    """
    graph = graph_of(roads, lines.length_m * slowness)
    places = np.zeros((len(graph.ids), 2))
    places[graph.heads] = np.stack([lines.lasts, lines.firsts], axis=1).reshape(-1, 2)
    tiles = np.floor(on_sphere(places) * TILES_PER_REACH / reach_m)
    _, tile, weights = np.unique(tiles, axis=0, return_inverse=True, return_counts=True)
    passing, nodes = _sweep(graph, least_of_each(tile, graph.ids), weights, float(reach_m))
    reached, apart_m = nodes[:, graph.heads].reshape(2, -1, 2).sum(axis=2)
    return np.column_stack([np.log1p(passing), np.log1p(reached), reach_m * reached / (apart_m + reach_m)])


@kernel
def _sweep(graph: Graph, sources: Array, weights: Array, reach_m: float) -> tuple[Array, Array]:
    """The paths over each segment; and for each node, the paths that end there and the sum of their lengths."""
    tree, levels, limits = new_tree(graph), np.zeros(len(graph.length_m)), Limits(reach_m, 0.0, 1.0, 0.0)
    passing, nodes, beyond = np.zeros(len(levels)), np.zeros((2, len(graph.ids))), np.zeros(len(graph.ids))
    for number in range(len(sources)):
        count, weight = search(graph, levels, tree, sources[number : number + 1], limits), weights[number]
        for at in range(count - 1, -1, -1):
            node = tree.order[at]
            edge = tree.via[node]
            nodes[0, node] += weight
            nodes[1, node] += weight * np.rint(tree.metres[node])
            if edge >= 0:
                passing[edge >> 1] += weight * (beyond[node] + 1)
                beyond[graph.heads[edge ^ 1]] += beyond[node] + 1
            beyond[node] = 0
        forget(tree, count)
    return passing, nodes
