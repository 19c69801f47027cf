"""Roads that are driven where the map has none, and rules of the map that traffic contradicts."""

from typing import Any

import numpy as np
import pyarrow as pa
import shapely
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.stats import beta

from udfs.arrays import column, shapes_of
from udfs.geometry.frames import moved, norm, offsets_m
from udfs.geometry.ids import mix
from udfs.geometry.lines import Lines
from udfs.geometry.nearest import nearest_places
from udfs.geometry.skeleton import skeleton
from udfs.geometry.smoothing import smoothed
from udfs.side_roads.evidence import MIN_TRIPS, evidence, trips_in
from udfs.side_roads.linking import TRACK_SQUARE_M, squares_along

MIN_MISSING_M, BRANCH_M, SMOOTH_M = 40, 60, 40
ON_LINE_M, MIN_ON_LINE = 9, 0.65  # bad reception gives a cloud of fixes, and a road a line
RECKLESS_SHARE = 0.1  # of the traffic; a rule that fewer break is more likely right than wrong
MIN_CONFIDENCE = 0.9


def breaches(rows: pa.Table) -> list[dict[str, Any]]:
    """The finding, if any, for the trips that broke one rule.

    Its confidence is the probability that more than a reckless few of all drivers would, under a uniform prior.
    """
    kind, trips, passes = rows["kind"][0].as_py(), trips_in(rows), int(column(rows, "passes")[0])
    obeyed = passes if kind == "wrong_way" else max(passes - len(rows), 0)
    confidence = beta.sf(RECKLESS_SHARE, trips + 1, obeyed + 1)
    if trips < MIN_TRIPS or confidence < MIN_CONFIDENCE:
        return []
    segments = [at for name in ("segment_id", "to_segment_id") if (at := rows[name][0].as_py()) is not None]
    issue_id = mix(np.array(segments[:1]), np.array(segments[-1:]) + column(rows, "forward")[:1])[0]
    found = {"issue_id": issue_id, "kind": kind, "segment_ids": segments, "confidence": round(confidence, 4)}
    return [found | evidence(rows) | {"geometry": shapes_of(rows.slice(0, 1))[0]}]


def missing_roads(rows: pa.Table) -> list[dict[str, Any]]:
    """The finding, if any, for tracks off the roads: the line through the squares that enough trips pass."""
    track, lonlat, square = squares_along(Lines.from_table(rows))
    ids, square = np.unique(square, return_inverse=True)
    visits = np.unique(np.column_stack([square, column(rows, "trip")[track]]), axis=0)[:, 0]
    is_busy = np.bincount(visits) >= MIN_TRIPS
    if is_busy.sum() < 2:
        return []
    xy = offsets_m(lonlat[:1], lonlat)
    counts = np.bincount(square)
    means = np.column_stack([np.bincount(square, axis) / counts for axis in xy.T])[is_busy]
    tree = KDTree(means)
    near = tree.sparse_distance_matrix(tree, 2.5 * TRACK_SQUARE_M, output_type="ndarray")
    # The tracks lie on both sides of a square's border, so each mean is drawn towards those beside it.
    weight = counts[is_busy][near["j"]] * (near["v"] <= TRACK_SQUARE_M)
    middles = (
        np.column_stack([np.bincount(near["i"], weight * axis[near["j"]]) for axis in means.T])
        / np.bincount(near["i"], weight)[:, None]
    )
    one, other = skeleton(csr_array((near["v"] + 0.01, (near["i"], near["j"]))), BRANCH_M)
    steps = shapely.linestrings(np.stack([moved(lonlat[:1], middles[end]).round(7) for end in (one, other)], axis=1))
    parts = shapely.get_parts(
        shapely.line_merge(shapely.multilinestrings(steps[norm(middles[one] - middles[other]) > 0.1]))
    )
    if not len(parts) or (lines := smoothed(Lines.from_shapes(parts), SMOOTH_M)).length_m.sum() < MIN_MISSING_M:
        return []
    if (nearest_places(lonlat, lines, ON_LINE_M).line >= 0).mean() < MIN_ON_LINE:
        return []
    rows = rows.take(np.unique(track[is_busy[square]]))
    found = {"issue_id": ids[is_busy][counts[is_busy].argmax()], "kind": "missing_road", "segment_ids": []}
    return [found | evidence(rows) | {"geometry": shapely.line_merge(shapely.multilinestrings(lines.shapes()))}]
