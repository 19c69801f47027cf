"""Selection's strokes. Each keeps to its class, crosses roundabouts and holds a multilane road whole."""

import numpy as np
import pandas as pd
import pyarrow as pa

from udfs.arrays import Tables, column, columns
from udfs.components import component_labels
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.network.strokes import mutual_choices, onward_turns

SIZES = ("stroke_m", "stroke_segments")
HALO_M = 1000  # and the longest roundabout that a stroke crosses, since a task may see only a part of a longer one
MAX_TURN_DEG, MAX_CORNER_DEG, NAMESAKE_DEG = 45, 110, 60


def cut_strokes(roads: pa.Table) -> Tables:
    """The owned `roads`, each with the `stroke_id` and the sizes of its stroke's part in this task.

    `links` tie a part to other tasks' segments and to its multilane road. The tied `parts` are listed with their sizes.
    Sizes are in thousandths, since integers add up in any order.
    """
    own = roads.filter(roads["owned"])
    ids, is_connector = column(own, "segment_id"), column(own, "is_connector")
    member, other = _links(roads)
    member, at = np.searchsorted(ids, member), np.searchsorted(ids, other).clip(max=len(ids) - 1)
    is_local = ids[at] == other
    part = component_labels(member[is_local], at[is_local], len(ids))
    firsts, tied = np.unique(part, return_index=True)[1], member[~is_local]
    amounts = dict(zip(SIZES, (column(own, "length_m") + 0.001, 1), strict=True))
    found = {
        "stroke_id": np.where(is_connector, 0, ids[firsts][part]),
        **{
            name: np.bincount(part, np.ceil(column(own, "share") * amount * 1000)).astype(np.int64)[part]
            for name, amount in amounts.items()
        },
    }
    return {
        "roads": pa.table(columns(own, own.column_names) | found),
        "parts": pa.table(found).take(firsts[np.unique(part[tied])]),
        "links": pa.table(
            {"member": np.tile(found["stroke_id"][tied], 2), "other": np.r_[ids[tied], other[~is_local]]}
        ),
    }


def _links(roads: pa.Table) -> tuple[Array, Array]:
    """The id of each owned segment, with those of the segments that carry it on and of its multilane road."""
    body = across_roundabouts(roads, HALO_M).filter(~column(roads, "is_connector"))
    if not len(body):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    turns, classes, routes = onward_turns(body, Lines.from_table(body)), codes(body, "class"), route_codes(body)
    turns = turns.where(classes[turns.source >> 1] == classes[turns.target >> 1])
    is_namesake = (routes[turns.source >> 1] == routes[turns.target >> 1]) & (routes[turns.source >> 1] >= 0)
    has_no_rival = np.bincount(turns.source)[turns.source] == 1
    is_fit = np.abs(turns.turn_deg) <= np.where(is_namesake | has_no_rival, MAX_CORNER_DEG, MAX_TURN_DEG)
    cost = np.abs(turns.turn_deg) - NAMESAKE_DEG * is_namesake
    onward = mutual_choices(turns.where(is_fit), cost[is_fit], 2 * len(body)).reshape(-1, 2)
    ids, road_ids, owned = (column(body, name) for name in ("segment_id", "road_id", "owned"))
    others = np.column_stack([np.where(onward >= 0, ids[onward >> 1], ids[:, None]), np.where(road_ids, road_ids, ids)])
    return ids[owned].repeat(3), others[owned].ravel()


def codes(roads: pa.Table, name: str) -> Array:
    """A number for each value of a column; -1 for null."""
    return pd.factorize(column(roads, name))[0]


def route_codes(roads: pa.Table) -> Array:
    """A number for each `ref`, or for each name where there is none; -1 with neither."""
    return pd.factorize(roads["ref"].to_pandas().fillna(roads["name"].to_pandas()))[0]


def across_roundabouts(roads: pa.Table, max_ring_m: float = np.inf) -> pa.Table:
    """The roads, with all nodes of each roundabout made one. Its arms grow by the way to its middle."""
    nodes, ends = np.unique([column(roads, "from_node"), column(roads, "to_node")], return_inverse=True)
    is_ring, length_m = column(roads, "roundabout"), column(roads, "length_m")
    merged = component_labels(ends[0, is_ring], ends[1, is_ring], len(nodes))[ends]
    ring_m = np.bincount(merged[0], length_m * is_ring, len(nodes))
    is_merged = ring_m[merged] < max_ring_m
    length_m = length_m + (ring_m[merged] * is_merged).sum(axis=0) / 2
    merged = np.where(is_merged, merged, len(nodes) + ends)
    changed = {"from_node": merged[0], "to_node": merged[1], "length_m": length_m}
    return pa.table(columns(roads, roads.column_names) | changed)
