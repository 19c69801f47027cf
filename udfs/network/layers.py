"""The lines of a GIS layer cut into segments where they join."""

import numpy as np
import pyarrow as pa

from udfs.arrays import Tables, column
from udfs.geometry.ids import mix, position_ids
from udfs.geometry.lines import Lines
from udfs.geometry.noding import Insertions, Meetings, find_meetings, inserted, is_shared
from udfs.kernel import Array
from udfs.network.antimeridian import joined_across
from udfs.network.ways import segment_table


def count_joins(layer: pa.Table, snap_m: float) -> Tables:
    """How often the owned lines cross another without a vertex, and how often they share a vertex with a crossing one.

    In a layer that was split, only bridges cross without a vertex.
    """
    lines, owned = Lines.from_table(layer), column(layer, "owned")
    nodes = position_ids(lines.lonlat)
    _, node, arms = np.unique(
        np.r_[nodes[lines.spans], nodes[lines.spans + 1]], return_inverse=True, return_counts=True
    )
    at_junction = (arms[node] >= 3) & np.tile(owned[lines.owner[lines.spans]], 2)
    crossings = owned[lines.owner[find_meetings(lines, snap_m).crossings.after]]
    # A crossing is seen from two spans and a crossroads from four arms.
    return {"counts": pa.table({"crossings": [2 * crossings.sum()], "junctions": [at_junction.sum()]})}


def cut_layer(layer: pa.Table, snap_m: float, split_crossings: bool) -> Tables:
    """The segments of the owned lines, cut at shared vertices, at ends that touch, and perhaps at crossings."""
    lines = Lines.from_table(layer)
    meetings = find_meetings(lines, snap_m)
    touching = Insertions(*(values[meetings.touch_is_end] for values in meetings.touches))
    lines = inserted(lines, touching, *(_at_grade(layer, lines, meetings) if split_crossings else ()))
    firsts, lasts = lines.cuts(is_shared(lines))
    owned = column(layer, "owned")[lines.owner[firsts]]
    pieces = lines.between(firsts[owned], lasts[owned])[0]
    sources = layer.take(lines.owner[firsts[owned]])
    ids = mix(column(sources, "line_id"), pieces.ids())
    starts, ends = (joined_across(places, position_ids(places)) for places in (pieces.firsts, pieces.lasts))
    return {"segments": segment_table(pieces, sources, ids, (starts, ends), np.zeros(len(ids), bool))}


def _at_grade(layer: pa.Table, lines: Lines, meetings: Meetings) -> tuple[Insertions, Insertions]:
    """Crossings and touches, but for those on a line that the layer marks as a bridge or a tunnel."""
    off_grade: Array = column(layer, "bridge") | column(layer, "tunnel")
    crossing_off = np.tile(off_grade[lines.owner[meetings.crossings.after]].reshape(2, -1).any(axis=0), 2)
    touch_off = off_grade[lines.owner[meetings.touches.after]]
    return (
        Insertions(*(values[~crossing_off] for values in meetings.crossings)),
        Insertions(*(values[~touch_off] for values in meetings.touches)),
    )
