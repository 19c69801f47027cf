"""Keep each piece of the source connected at every scale, along its spanning tree of the highest levels.

1. A node has a demand: the level up to which a road there is worth connecting. A piece's heart has the highest.
2. The tree's path from each node to the heart is raised to that node's demand.
3. A node's ceiling is the lowest level on that path. No road is shown above the ceilings of both its ends.

A task settles the branches that lie wholly in its cell. What leads to other cells is a much smaller `skeleton`,
which is solved alike. The tree is unique, so the result is that of one task.
"""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from conf.tables import BBOX, ID, REAL
from udfs.arrays import Tables, column, columns, least_of_each
from udfs.components import component_labels
from udfs.kernel import Array, kernel

ENDS = ("from", "to")
WORTH_MM = 3  # a stroke is worth connecting at the scales at which it is this long
_EDGE = {"segment_id": ID, "from_node": ID, "to_node": ID, "level": REAL}
SCHEMAS = {
    "skeleton": pa.schema({**_EDGE, "from_demand": REAL, "to_demand": REAL, "bbox": BBOX}),
    # An end's ceiling is still to be lowered to that of its anchor, a node of the skeleton, if it has one.
    "settled": pa.schema({**_EDGE, "from_anchor": ID, "from_ceiling": REAL, "to_anchor": ID, "to_ceiling": REAL}),
}


def settle_branches(seen: pa.Table) -> Tables:
    """Each owned segment, as a row of `settled` or of `skeleton`."""
    edges, others = seen.filter(seen["owned"]), seen.filter(~column(seen, "owned"))
    nodes, ends = np.unique([column(edges, f"{end}_node") for end in ENDS], return_inverse=True)
    count, levels, demand = len(nodes), column(edges, "level").copy(), np.zeros(len(nodes))
    np.maximum.at(demand, ends, np.array([column(edges, f"{end}_demand") for end in ENDS]))
    piece, is_border = (
        component_labels(ends[0], ends[1], count),
        np.isin(nodes, [column(others, f"{end}_node") for end in ENDS]),
    )
    hearts, is_open = least_of_each(piece, -demand), np.bincount(piece, is_border)[piece] > 0
    order, parents, upward = _spanning_tree(ends, levels, hearts, count)

    is_kept = is_border.copy()
    is_kept[hearts] = is_open[hearts]
    is_kept[order[np.isin(parents[order], hearts)]] |= is_open[order[np.isin(parents[order], hearts)]]
    _hand_up(order[len(hearts) :], parents, upward, is_kept, demand, levels)
    anchors, ceilings = np.arange(count), np.where(is_kept, np.inf, demand)
    _hand_down(order[len(hearts) :], parents, upward, is_kept, levels, anchors, ceilings)

    # An open piece that is one loop has no tree, and is handed on as it is.
    in_skeleton = (
        np.isin(np.arange(len(edges)), upward[is_kept]) | (is_open & (np.bincount(piece)[piece] == 1))[ends[0]]
    )
    table = {**columns(edges, (*_EDGE, "bbox")), "level": levels}
    for end, node in zip(ENDS, ends, strict=True):
        anchor = pa.array(nodes[anchors[node]], mask=~is_open[node])
        table |= {f"{end}_demand": demand[node], f"{end}_anchor": anchor, f"{end}_ceiling": ceilings[node]}
    return {"skeleton": pa.table(table).filter(in_skeleton), "settled": pa.table(table).filter(~in_skeleton)}


def _spanning_tree(ends: Array, levels: Array, hearts: Array, count: int) -> tuple[Array, Array, Array]:
    """The nodes from the hearts outwards; and each one's parent, and the segment that leads there (-1 from a heart)."""
    by_rank = np.argsort(-levels, kind="stable")
    one, other = np.sort(ends[:, by_rank], axis=0)
    ranks = np.unique(one * count + other, return_index=True)[1]
    one, other = np.r_[one[ranks], hearts], np.r_[other[ranks], np.full(len(hearts), count)]  # a root above all hearts
    tree = minimum_spanning_tree(csr_array((np.r_[ranks + 2.0, np.ones(len(hearts))], (one, other)), (count + 1,) * 2))
    order, parents = breadth_first_order(tree, count, directed=False)
    upward = np.r_[-1, by_rank][(tree + tree.T)[np.arange(count), parents[:count]].astype(np.int64) - 1]
    return order[1:].astype(np.int64), parents.astype(np.int64), upward


@kernel
def _hand_up(order: Array, parents: Array, upward: Array, is_kept: Array, demand: Array, levels: Array) -> None:
    for node in order[::-1]:
        if is_kept[node]:
            is_kept[parents[node]] = True
        else:
            levels[upward[node]] = max(levels[upward[node]], demand[node])
            demand[parents[node]] = max(demand[parents[node]], demand[node])


@kernel
def _hand_down(
    order: Array, parents: Array, upward: Array, is_kept: Array, levels: Array, anchors: Array, ceilings: Array
) -> None:
    for node in order:
        if not is_kept[node]:
            anchors[node], ceilings[node] = anchors[parents[node]], min(ceilings[parents[node]], levels[upward[node]])
