"""Mend the network at every scale at once. Distances are millimetres on a map of a road's own scale.

1. A stub is trimmed: a short stretch that would end while its route goes on.
2. A loose end that remains is carried on to the nearest road that is shown with it.
3. A short way is added between two roads that would otherwise be far apart. Of several, the shortest wins.

A raised path always ends on a road of at least its new level, so it makes no new loose end.
"""

import numpy as np
import pyarrow as pa

from conf.tables import ID, REAL
from models.selection.design import DROP, KEEP
from udfs.arrays import Tables, column
from udfs.kernel import Array, kernel
from udfs.selection.graph import Graph, Limits, Tree, forget, graph_of, new_tree, search, top_level
from udfs.selection.strokes import HALO_M as RING_M
from udfs.selection.strokes import across_roundabouts
from udfs.selection.stubs import STUB_MM, trimmed

COLUMNS = ("segment_id", "from_node", "to_node", "length_m", "roundabout", "is_connector", "stroke_id", "road_id",
           "mark", "level",
           "bbox", "cell")  # fmt: skip
CHANGED = pa.schema({"segment_id": ID, "level": REAL})
END_MM, END_DETOUR = 10.0, 1.3
GAP_MM, GAP_DETOUR, DETOUR_MM = 4.0, 4.0, 16.0
PRICE = 3.0  # what raising a metre by one level costs, beside the metre itself
LEAST_LEVEL, TOP_LEVEL = 4.0, 9.0  # no road is lowered past the first for being short


def halo_m(max_level: float) -> float:
    """How far a repair can depend on other roads."""
    return (END_MM + DETOUR_MM + 2 * STUB_MM) * 10**max_level / 1000 + 2 * RING_M


def repair(roads: pa.Table, max_level: float) -> Tables:
    """The `trimmed` owned roads, and those `raised` for their sake. No distance is measured above `max_level`."""
    roads = across_roundabouts(roads).filter(~column(roads, "roundabout"))
    if not len(roads):
        return {}
    graph, marks, owned = graph_of(roads, column(roads, "length_m")), column(roads, "mark"), column(roads, "owned")
    before, metres_per_mm = column(roads, "level"), 10**max_level / 1000
    levels = np.where(marks == KEEP, before, trimmed(graph, before.copy(), metres_per_mm))
    passable, raised = np.where(marks == DROP, -1.0, levels), np.zeros(len(roads))
    # A node is owned with its first segment.
    is_own = owned[graph.edges[graph.starts[:-1]] >> 1]
    # A multilane road is shown whole, which is too much for the sake of a short cut over a piece of it.
    singles = graph._replace(length_m=np.where(column(roads, "road_id"), np.inf, graph.length_m))
    _bridge(graph, singles, passable, column(roads, "stroke_id").copy(), is_own, metres_per_mm, raised)
    ids = column(roads, "segment_id")
    return {
        "trimmed": pa.table({"segment_id": ids, "level": levels}).filter(owned & (levels < before)),
        "raised": pa.table({"segment_id": ids, "level": raised}).filter(raised > levels),
    }


@kernel
def _bridge(
    graph: Graph, singles: Graph, levels: Array, strokes: Array, is_own: Array, metres_per_mm: float, raised: Array
) -> None:
    """Rules 2 and 3."""
    path, kept, count = new_tree(graph), new_tree(graph), len(graph.ids)
    tops = np.array([top_level(graph, levels, node) for node in range(count)])
    gaps_m, sources = np.full(count, np.inf), np.arange(count)
    for is_raising in (False, True):  # first every gap is measured, so that each can be weighed against its rivals
        for node in range(count):
            if not 0 < tops[node] < TOP_LEVEL or (is_raising and not (is_own[node] and gaps_m[node] < np.inf)):
                continue
            source, mm = sources[node : node + 1], min(10 ** tops[node] / 1000, metres_per_mm)
            loose = _only_top(graph, levels, node)
            ways = graph if loose >= 0 else singles
            reached = search(
                ways, levels, path, source, Limits((END_MM if loose >= 0 else GAP_MM) * mm, 0.0, tops[node], PRICE)
            )
            if (tops[path.order[1:reached]] >= tops[node]).any():
                near = search(graph, levels, kept, source, Limits(DETOUR_MM * mm, tops[node], np.inf, 0.0))
                target = _target(graph, levels, strokes, path, kept, reached, mm)
                if target >= 0 and not is_raising:
                    gaps_m[node] = 0 if loose >= 0 else path.cost[target]
                elif target >= 0 and (loose >= 0 or _is_shortest(gaps_m, kept, near, END_MM * mm)):
                    _raise(graph, path, target, tops[node], raised)
                forget(kept, near)
            forget(path, reached)


@kernel
def _only_top(graph: Graph, levels: Array, node: int) -> int:
    """The segment that ends loose at a node, if one alone has the highest level; else -1."""
    top, found = top_level(graph, levels, node), -1
    for at in range(graph.starts[node], graph.starts[node + 1]):
        if levels[graph.edges[at] >> 1] == top:
            if found >= 0:
                return -1
            found = graph.edges[at] >> 1
    return found


@kernel
def _target(graph: Graph, levels: Array, strokes: Array, path: Tree, kept: Tree, reached: int, mm: float) -> int:
    """The first node on a kept road to which the path is a great saving; or -1."""
    level, loose = top_level(graph, levels, path.order[0]), _only_top(graph, levels, path.order[0])
    for node in path.order[1:reached]:
        if top_level(graph, levels, node) < level or path.cost[node] > (END_MM if loose >= 0 else GAP_MM) * mm:
            continue
        if loose < 0:
            if kept.cost[node] > max(GAP_DETOUR * path.metres[node], DETOUR_MM * mm / 2):
                return node
        elif kept.cost[node] > END_DETOUR * path.metres[node]:
            other = _only_top(graph, levels, node)
            is_twin = (
                other >= 0 and strokes[loose] != 0 and strokes[other] == strokes[loose] and path.metres[node] < 100
            )
            if not is_twin:  # the two carriageways of a road that ends do not carry each other on
                return node
    return -1


@kernel
def _is_shortest(gaps_m: Array, kept: Tree, near: int, within_m: float) -> bool:
    own = kept.order[0]
    for node in kept.order[1:near]:
        if kept.cost[node] <= within_m and (gaps_m[node], node) < (gaps_m[own], own):
            return False
    return True


@kernel
def _raise(graph: Graph, path: Tree, node: int, level: float, raised: Array) -> None:
    while path.via[node] >= 0:
        edge = path.via[node]
        raised[edge >> 1], node = max(raised[edge >> 1], level), graph.heads[edge ^ 1]
