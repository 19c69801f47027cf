"""What lies to the left and the right of places on a road."""

from typing import NamedTuple

import numpy as np
import shapely

from udfs.geometry.frames import cross, dot, moved, norm, offsets_m
from udfs.geometry.lines import Lines
from udfs.kernel import Array

MIN_COSINE = 0.85
MIN_GAP_M = 0.5  # nearer is the place's own line, or a duplicate of it


class Hits(NamedTuple):
    """Lines that run alongside, ordered by `place` and then by distance. `along_m` is measured on the line."""

    place: Array
    line: Array
    left_m: Array
    cosine: Array
    along_m: Array

    def where(self, chosen: Array) -> "Hits":
        """Some of the hits."""
        return Hits(*(values[chosen] for values in self))


def look_across(places: Array, headings: Array, lines: Lines, reach_m: float) -> Hits:
    """Where the perpendicular through each place cuts a line that is roughly parallel to its heading."""
    a, b = lines.lonlat[lines.spans], lines.lonlat[lines.spans + 1]
    left = 1.01 * reach_m * headings[:, ::-1] * (-1, 1)
    rays = shapely.linestrings(np.stack([moved(places, left), moved(places, -left)], axis=1))
    place, span = shapely.STRtree(shapely.linestrings(np.stack([a, b], axis=1))).query(rays)
    vectors = lines.span_vectors.take(span, axis=0)
    cosine = dot(vectors, headings.take(place, axis=0)) / np.maximum(norm(vectors), 1e-9)
    parallel = np.abs(cosine) >= MIN_COSINE
    place, span, cosine = place[parallel], span[parallel], cosine[parallel]

    origin, ahead = places.take(place, axis=0), headings.take(place, axis=0)
    to_a, to_b = offsets_m(origin, a.take(span, axis=0)), offsets_m(origin, b.take(span, axis=0))
    a_ahead_m, b_ahead_m = dot(to_a, ahead), dot(to_b, ahead)
    cut = (a_ahead_m >= 0) != (b_ahead_m >= 0)
    share = a_ahead_m / np.where(cut, a_ahead_m - b_ahead_m, 1)
    left_m = cross(ahead, to_a + share[:, None] * (to_b - to_a))
    vertex = lines.spans[span]
    along_m = lines.along_m[vertex] + share * (lines.along_m[vertex + 1] - lines.along_m[vertex])
    hits = Hits(place, lines.owner[vertex], left_m, cosine, along_m)
    hits = hits.where(cut & (np.abs(left_m) <= reach_m) & (np.abs(left_m) >= MIN_GAP_M))
    return hits.where(np.lexsort((hits.line, np.abs(hits.left_m), hits.place)))
