"""The centre lines of whole roads.

Rungs are cut across the carriageways at even steps. They are the vertices of a graph, whose edges run along the
carriageways and between them. A road's centre line follows the middles of the rungs on its longest path.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from udfs.arrays import column, least_of_each, spread, starts_of
from udfs.geometry.across import look_across
from udfs.geometry.frames import moved, norm, offsets_m
from udfs.geometry.ids import mix, position_ids
from udfs.geometry.lines import Lines
from udfs.geometry.skeleton import skeleton
from udfs.geometry.smoothing import smoothed
from udfs.kernel import Array
from udfs.multilane.sides import REACH_M

STEP_M = 15
SMOOTH_M = 45
BRANCH_M = 250  # a part of a road that lies further from its centre line gets a branch
ACROSS_COST = 0.3  # per metre, so that a path keeps to one carriageway without minding a change much


class Centres(NamedTuple):
    """Lines, in the order of their `road`; and each road's usual width and number of carriageways."""

    lines: Lines
    road: Array
    width_m: Array
    carriageways: Array


class _Rungs(NamedTuple):
    road: Array
    middle: Array
    width_m: Array
    carriageways: Array
    graph: csr_array


def find_centres(members: pa.Table, road: Array, count: int) -> Centres:
    """The centres of `count` roads, given their segments in the order of their `road`."""
    rungs = _cut_rungs(members, road)
    one, other = skeleton(rungs.graph, BRANCH_M)
    order = np.argsort(rungs.road[one], kind="stable")
    steps = shapely.linestrings(np.stack([rungs.middle[one[order]], rungs.middle[other[order]]], axis=1))
    parts = _merged(steps, rungs.road[one[order]], count)
    lines = Lines.from_shapes(parts[0])
    kept = ~_is_stub(lines, parts[1])
    shapes, line_road = _merged(parts[0][kept], parts[1][kept], count)

    def median(values: Array) -> Array:
        measured = np.flatnonzero(rungs.carriageways > 1)
        starts = starts_of(np.bincount(rungs.road[measured], minlength=count))
        ordered = np.r_[values[measured[np.lexsort((values[measured], rungs.road[measured]))]], 0]
        return np.where(np.diff(starts) > 0, ordered[(starts[:-1] + starts[1:]) // 2], 0)

    lines = smoothed(Lines.from_shapes(shapely.normalize(shapes)), SMOOTH_M)
    return Centres(lines, line_road, median(rungs.width_m).round(1), median(rungs.carriageways))


def _cut_rungs(members: pa.Table, road: Array) -> _Rungs:
    lines = Lines.from_table(members)
    steps = np.maximum(np.rint(lines.length_m / STEP_M), 1).astype(np.int64)
    segment, place = spread(np.zeros_like(steps), steps + 1)
    starts, step_m = starts_of(steps + 1), lines.length_m / steps
    lonlat, heading = lines.locate(segment, place * step_m[segment])
    hits = look_across(lonlat, heading, lines, REACH_M)
    hits = hits.where(road[hits.line] == road[segment[hits.place]])
    left_m, right_m = np.zeros((2, len(segment)))
    np.maximum.at(left_m, hits.place, hits.left_m)
    np.minimum.at(right_m, hits.place, hits.left_m)
    carriageways = 1 + np.bincount(hits.place, minlength=len(segment))

    along = np.flatnonzero(segment[1:] == segment[:-1])
    ends = np.r_[starts[:-1], starts[1:] - 1]
    nodes = mix(np.tile(road, 2), np.r_[column(members, "from_node"), column(members, "to_node")])
    _, first, node = np.unique(nodes, return_index=True, return_inverse=True)
    faced = starts[hits.line] + np.rint(hits.along_m / np.maximum(step_m[hits.line], 1e-9)).astype(np.int64)
    one, other = np.r_[along, ends, hits.place], np.r_[along + 1, ends[first[node]], faced]
    slip_m = np.abs(hits.along_m - place[faced] * step_m[hits.line])
    cost = np.r_[step_m[segment[along]], np.zeros(len(ends)), slip_m + ACROSS_COST * np.abs(hits.left_m)]
    # With no two paths equally short, the result cannot depend on which other roads share the graph.
    keys = mix(column(members, "segment_id")[segment], place)
    cost += 0.001 + mix(keys[one], keys[other]) / 2.0**70
    graph = csr_array((cost, (one, other)), shape=(len(segment),) * 2)
    graph = graph.maximum(graph.T)

    # A rung that meets no other carriageway takes the shift of the nearest on its own that does.
    is_along = np.arange(len(one)) < len(along) + len(ends)
    own = csr_array((cost[is_along], (one[is_along], other[is_along])), shape=graph.shape)
    shift = heading[:, ::-1] * (-1, 1) * ((left_m + right_m) / 2)[:, None]
    donor = dijkstra(own, False, np.flatnonzero(carriageways > 1), min_only=True, return_predecessors=True)[2]
    middle = moved(lonlat, np.where(donor[:, None] >= 0, shift[donor.clip(0)], 0))
    middle[ends] = middle[ends[first[node]]]
    return _Rungs(road[segment], middle.round(8), left_m - right_m, carriageways, graph)


def _merged(lines: Array, road: Array, count: int) -> tuple[Array, Array]:
    """Each road's lines joined end to end, and the road of each result."""
    gathered = shapely.multilinestrings(lines, indices=road, out=np.full(count, None))
    return shapely.get_parts(shapely.line_merge(gathered), return_index=True)


def _is_stub(lines: Lines, road: Array) -> Array:
    """Whether each line is short, and hangs by one end from a fork of which it is not the only long part."""
    ends = mix(np.tile(road, 2), position_ids(np.r_[lines.firsts, lines.lasts]))
    _, end, uses = np.unique(ends, return_inverse=True, return_counts=True)
    degrees = uses[end].reshape(2, -1)
    is_stub = (degrees.min(axis=0) == 1) & (degrees.max(axis=0) > 2) & (lines.length_m < BRANCH_M / 2)
    is_stub[least_of_each(road, -norm(offsets_m(lines.firsts, lines.lasts)))] = False
    return is_stub
