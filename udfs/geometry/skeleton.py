"""The few paths that run through all of a long, thin graph."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from udfs.arrays import least_of_each
from udfs.kernel import Array, kernel


def skeleton(graph: csr_array, branch_m: float) -> tuple[Array, Array]:
    """The edges of each component's longest path; then, tied to it, of each part that lies `branch_m` away."""
    edges = [np.zeros((0, 2), np.int64)]
    is_covered, far = np.zeros(graph.shape[0], bool), np.arange(graph.shape[0])
    apart_m, towards = np.zeros(len(far)), np.full(len(far), -1)
    while len(far):
        part = graph[far][:, far]
        labels = connected_components(part, directed=False)[1]
        one_end = least_of_each(labels, -dijkstra(part, indices=least_of_each(labels, far), min_only=True))
        from_end_m, previous, _ = dijkstra(part, indices=one_end, min_only=True, return_predecessors=True)
        other_end = least_of_each(labels, -from_end_m)
        edges.append(far[_traced(previous, other_end)])
        ends = far[np.r_[one_end, other_end]]
        is_tied = apart_m[ends] <= 1.5 * branch_m
        is_tied[len(one_end) :] &= ~is_tied[: len(one_end)] | (from_end_m[other_end] > branch_m)
        edges.append(_traced(towards, ends[is_tied]))
        is_covered[ends] = is_covered[np.concatenate(edges[-2:])] = True
        apart_m, towards, _ = dijkstra(
            graph, indices=np.flatnonzero(is_covered), min_only=True, return_predecessors=True
        )
        far = np.flatnonzero(apart_m > branch_m)
    one, other = np.unique(np.sort(np.concatenate(edges)), axis=0).T
    return one, other


@kernel
def _traced(previous: Array, ends: Array) -> Array:
    """The edges from each end back to the root of its tree."""
    edges, is_done, count = np.zeros((len(previous), 2), np.int64), np.zeros(len(previous), np.bool_), 0
    for end in ends:
        vertex = end
        while previous[vertex] >= 0 and not is_done[vertex]:
            edges[count, 0], edges[count, 1], is_done[vertex] = vertex, previous[vertex], True
            vertex, count = previous[vertex], count + 1
    return edges[:count]
