"""The nearest place on a line."""

from typing import NamedTuple

import numpy as np
import shapely

from udfs.arrays import least_of_each
from udfs.geometry.frames import boxes_around, dot, norm, offsets_m
from udfs.geometry.lines import Lines
from udfs.kernel import Array


class Nearest(NamedTuple):
    """For each point, a line or -1, the place along it, and the distance to that place."""

    line: Array
    along_m: Array
    apart_m: Array


def nearest_places(points: Array, lines: Lines, reach_m: float, groups: tuple[Array, Array] | None = None) -> Nearest:
    """Search within a reach. If `groups` gives one for each point and each line, a point keeps to its own group."""
    a, b = lines.lonlat[lines.spans], lines.lonlat[lines.spans + 1]
    point, span = shapely.STRtree(shapely.linestrings(np.stack([a, b], axis=1))).query(
        boxes_around(points, points, reach_m)
    )
    if groups:
        is_own = groups[0][point] == groups[1][lines.owner[lines.spans[span]]]
        point, span = point[is_own], span[is_own]
    vectors, to_point = lines.span_vectors[span], offsets_m(a[span], points[point])
    share = np.clip(dot(to_point, vectors) / np.maximum(dot(vectors, vectors), 1e-12), 0, 1)
    apart_m = norm(to_point - share[:, None] * vectors)
    best = least_of_each(point, apart_m, span)
    best = best[apart_m[best] <= reach_m]
    found = Nearest(np.full(len(points), -1), np.zeros(len(points)), np.full(len(points), np.inf))
    vertex = lines.spans[span[best]]
    found.line[point[best]], found.apart_m[point[best]] = lines.owner[vertex], apart_m[best]
    found.along_m[point[best]] = lines.along_m[vertex] + share[best] * norm(vectors[best])
    return found
