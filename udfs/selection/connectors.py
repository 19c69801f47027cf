"""Ramps and roundabouts, which have no importance of their own and go with their roads."""

import numpy as np
import pyarrow as pa

from udfs.arrays import Tables, column
from udfs.kernel import Array, kernel
from udfs.selection.graph import Graph, Limits, forget, graph_of, new_tree, search, top_level
from udfs.selection.strokes import across_roundabouts

RAMP_M = 3000.0
HALO_M = 2 * RAMP_M


def follow_roads(roads: pa.Table) -> Tables:
    """The owned connectors, `raised`: a ramp to the lesser of the roads that it joins, a roundabout to its best arm."""
    roads, is_ring = across_roundabouts(roads), column(roads, "roundabout")
    graph, levels, is_connector = (
        graph_of(roads, column(roads, "length_m")),
        column(roads, "level"),
        column(roads, "is_connector"),
    )
    of_roads = np.where(is_connector, 0.0, levels)
    levels = np.maximum(levels, _ramp_levels(graph, of_roads, np.select([is_ring, is_connector], [-1.0, 0.0], 1.0)))
    best_arm = np.maximum.reduceat(np.where(is_ring, 0, levels)[graph.edges >> 1], graph.starts[:-1])
    table = pa.table(
        {"segment_id": roads["segment_id"], "level": np.where(is_ring, best_arm[graph.heads[::2]], levels)}
    )
    return {"raised": table.filter(column(roads, "owned") & is_connector)}


@kernel
def _ramp_levels(graph: Graph, of_roads: Array, kinds: Array) -> Array:
    """`kinds` is zero for a ramp and one for a road, so a search keeps to ramps and ends at roads."""
    tree, joined = new_tree(graph), np.zeros((len(kinds), 2))
    for ramp in np.flatnonzero(kinds == 0):
        kinds[ramp] = -1
        for end in range(2):
            source = graph.heads[2 * ramp + end : 2 * ramp + end + 1]
            reach_m = RAMP_M * (top_level(graph, kinds, source[0]) < 1)
            reached = search(graph, kinds, tree, source, Limits(reach_m, 0.0, 1.0, 0.0))
            for node in tree.order[:reached]:
                joined[ramp, end] = max(joined[ramp, end], top_level(graph, of_roads, node))
            forget(tree, reached)
        kinds[ramp] = 0
    return np.minimum(joined[:, 0], joined[:, 1])
