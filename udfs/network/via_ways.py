"""Turn restrictions that run over ways. Whether they apply depends on where a vehicle came from."""

import numpy as np
import pyarrow as pa

from udfs.arrays import equal_pairs, flatten
from udfs.kernel import Array
from udfs.network.turns import Turns, way_ids_of


def with_via_ways(segments: pa.Table, turns: Turns) -> tuple[Turns, Array]:
    """The turns of a graph with more edges, and the edge that each is a copy of.

    1. A segment that starts such restrictions gets its own copies of the edges of their via ways.
    2. Its turns into those edges lead to the copies, and so do the copies' turns among themselves.
    3. `no_*` bans the turn from a copy of its last via way into its `to` way. `only_*` bans every other way out.
    """
    edges = 2 * len(segments)
    ways = np.repeat(way_ids_of(segments), 2)
    row, rules = flatten(segments, "restrictions")
    vias = rules.field("via_ways")
    rule, via_way = vias.value_parent_indices().to_numpy(), vias.flatten().to_numpy()
    listed, via_edge = equal_pairs(via_way, ways)
    copies = np.unique(row[rule[listed]] * edges + via_edge)
    if not len(copies):
        return turns, np.arange(edges)
    origin, original = np.divmod(copies, edges)

    def copy_of(rows: Array, wanted: Array) -> Array:
        at = np.searchsorted(copies, rows * edges + wanted).clip(max=len(copies) - 1)
        return np.where(copies[at] == rows * edges + wanted, edges + at, wanted)

    entering = turns._replace(target=copy_of(turns.source >> 1, turns.target))
    copy, turn = equal_pairs(original, turns.source)
    onward = copy_of(origin[copy], turns.target[turn])
    leaves = onward < edges
    added = entering.where(turn)._replace(source=edges + copy, target=np.where(leaves, entering.target[turn], onward))

    last = np.flatnonzero(np.append(rule[1:] != rule[:-1], True))
    at, out = equal_pairs(row[rule[last]], origin[copy])
    only = rules.field("only").to_numpy(zero_copy_only=False)[rule[last][at]]
    named = ways[turns.target[turn[out]]] == rules.field("to_way").to_numpy()[rule[last][at]]
    from_last = ways[original[copy[out]]] == via_way[last][at]
    added.banned[out[from_last & np.where(only, leaves[out] & ~named, named)]] = True
    together = Turns(*(np.concatenate(values) for values in zip(entering, added, strict=True)))
    return together, np.concatenate([np.arange(edges), original])
