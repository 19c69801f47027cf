"""Give lines a common vertex wherever they meet.

Each new vertex follows from two spans alone, by arithmetic that does not depend on their order or direction. So two
tasks that both see a crossing put it in exactly the same place, which GEOS's noding does not promise.
"""

from typing import NamedTuple

import numpy as np
import shapely

from udfs.arrays import starts_of
from udfs.geometry.frames import boxes_around, cross, dot, norm, offsets_m
from udfs.geometry.ids import position_ids, snapped
from udfs.geometry.lines import Lines
from udfs.kernel import Array

ON_LINE_M = 0.0003  # a little more than rounding a crossing can move it


class Insertions(NamedTuple):
    """New vertices, each in the span that starts at `after`."""

    after: Array
    lonlat: Array


class Meetings(NamedTuple):
    """Where spans cross in mid-span, and where a vertex lies on another span."""

    crossings: Insertions
    touches: Insertions
    touch_is_end: Array


def find_meetings(lines: Lines, snap_m: float = 0) -> Meetings:
    """The lines' meetings. A line's end also touches a span that it misses by up to `snap_m`."""
    a, b = lines.lonlat[lines.spans], lines.lonlat[lines.spans + 1]
    boxes = boxes_around(np.minimum(a, b), np.maximum(a, b), max(snap_m, ON_LINE_M))
    one, other = (lines.spans[side] for side in shapely.STRtree(boxes).query(boxes))
    one, other = one[one < other], other[one < other]

    is_end = np.zeros(len(lines.lonlat), bool)
    is_end[lines.starts[:-1]] = is_end[lines.starts[1:] - 1] = True
    spans, vertices = np.concatenate([one, one, other, other]), np.concatenate([other, other + 1, one, one + 1])
    nodes = position_ids(lines.lonlat)
    shared = (nodes[vertices] == nodes[spans]) | (nodes[vertices] == nodes[spans + 1])
    may_snap = is_end[vertices] & (lines.owner[vertices] != lines.owner[spans])
    may_snap &= ~_is_twice_an_end(nodes, is_end)[vertices]
    touching = np.zeros(len(spans), bool)
    tolerance_m = np.where(may_snap, max(snap_m, ON_LINE_M), ON_LINE_M)
    touching[~shared] = _distance_m(lines, spans[~shared], vertices[~shared]) <= tolerance_m[~shared]

    apart = ~(shared | touching).reshape(4, -1).any(axis=0)
    touches = Insertions(spans[touching], lines.lonlat[vertices[touching]])
    return Meetings(_crossings(lines, one[apart], other[apart]), touches, is_end[vertices[touching]])


def inserted(lines: Lines, *insertions: Insertions) -> Lines:
    """The lines with the new vertices, and with no vertex repeated."""
    after = np.concatenate([np.arange(len(lines.lonlat)), *(new.after for new in insertions)])
    lonlat = np.concatenate([lines.lonlat, *(new.lonlat for new in insertions)])
    order = np.lexsort((lonlat[:, 1], lonlat[:, 0], norm(lonlat - lines.lonlat[after]), after))
    return Lines(lonlat[order], starts_of(np.bincount(lines.owner[after], minlength=len(lines)))).without_repeats()


def is_shared(lines: Lines) -> Array:
    """Whether each vertex's position occurs more than once."""
    _, inverse, counts = np.unique(position_ids(lines.lonlat), return_inverse=True, return_counts=True)
    return counts[inverse] > 1


def _is_twice_an_end(nodes: Array, is_end: Array) -> Array:
    """Where lines already join end to end, so that no end is loose."""
    ends, counts = np.unique(nodes[is_end], return_counts=True)
    return np.isin(nodes, ends[counts > 1])


def _ordered_ends(lines: Lines, spans: Array) -> tuple[Array, Array]:
    a, b = lines.lonlat[spans], lines.lonlat[spans + 1]
    swap = ((a[:, 0] > b[:, 0]) | ((a[:, 0] == b[:, 0]) & (a[:, 1] > b[:, 1])))[:, None]
    return np.where(swap, b, a), np.where(swap, a, b)


def _distance_m(lines: Lines, spans: Array, vertices: Array) -> Array:
    (a, b), point = _ordered_ends(lines, spans), lines.lonlat[vertices]
    squeeze = np.column_stack([np.cos(np.radians(a[:, 1])), np.ones(len(a))])
    along = (b - a) * squeeze
    share = np.clip(dot((point - a) * squeeze, along) / np.maximum(dot(along, along), 1e-30), 0, 1)
    return norm(offsets_m(point, a + share[:, None] * (b - a)))


def _crossings(lines: Lines, one: Array, other: Array) -> Insertions:
    (a, b), (c, d) = _ordered_ends(lines, one), _ordered_ends(lines, other)
    side_a, side_b = cross(d - c, a - c), cross(d - c, b - c)
    side_c, side_d = cross(b - a, c - a), cross(b - a, d - a)
    at = np.flatnonzero((side_a * side_b < 0) & (side_c * side_d < 0))
    on_one = a[at] + (side_a[at] / (side_a[at] - side_b[at]))[:, None] * (b[at] - a[at])
    on_other = c[at] + (side_c[at] / (side_c[at] - side_d[at]))[:, None] * (d[at] - c[at])
    points = snapped((on_one + on_other) / 2)
    return Insertions(np.concatenate([one[at], other[at]]), np.concatenate([points, points]))
