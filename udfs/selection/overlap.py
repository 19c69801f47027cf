"""Which segments lie under the lines of another map."""

import numpy as np
import pyarrow as pa
import shapely
from scipy.spatial import KDTree

from models.selection.design import DROP, KEEP
from udfs.arrays import Tables, column
from udfs.geometry.frames import on_sphere
from udfs.geometry.lines import Lines
from udfs.geometry.nearest import nearest_places
from udfs.kernel import Array
from udfs.network.stations import place_stations

SAME_LINE_M = 1
MIN_OVERLAP = 0.8
SPACING_MM = 2.5  # the usual distance between a map's roads


def lines_of(shapes: Array) -> tuple[Lines, Array]:
    """The lines among some shapes, and the shape of each."""
    parts, row = shapely.get_parts(shapes, return_index=True)
    is_line = (shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING) & ~shapely.is_empty(parts)
    return Lines.from_shapes(parts[is_line]), row[is_line]


def marks_under(segments: pa.Table, shapes: Array, marks: Array) -> Tables:
    """The mark of the line that each segment's middle lies on, if there is one."""
    lines, (given, row) = Lines.from_table(segments), lines_of(shapes)
    found = nearest_places(lines.locate(np.arange(len(lines)), lines.length_m / 2)[0], given, SAME_LINE_M).line
    ids = column(segments, "segment_id")
    return {"marks": pa.table({"segment_id": ids[found >= 0], "mark": marks[row[found[found >= 0]]]})}


def marks_by_overlap(lines: Lines, reference: Lines, grain_m: float) -> Array:
    """Keep what lies mostly in the reference's buffer, and drop the rest of the area that the reference covers.

    The buffer is one line's width on the reference, or less if the two maps agree more closely than that.
    """
    stations, probes = place_stations(lines, grain_m / 2), place_stations(reference, 5 * grain_m).lonlat
    off_m = nearest_places(probes, lines, 2 * grain_m).apart_m
    if np.isinf(off_m).all():
        return np.zeros(len(lines), np.int32)
    buffer_m = min(grain_m, 4 * np.quantile(off_m[np.isfinite(off_m)], 0.9) + SAME_LINE_M)
    nearest = nearest_places(stations.lonlat, reference, grain_m)
    is_covered = shapely.intersects_xy(shapely.MultiPoint(reference.lonlat).convex_hull, *stations.lonlat.T)
    overlap, covered = (
        np.bincount(stations.segment, each) / np.diff(stations.starts)
        for each in (nearest.apart_m <= buffer_m, is_covered | (nearest.line >= 0))
    )
    return np.select([overlap >= MIN_OVERLAP, covered >= 0.5], [KEEP, DROP], 0).astype(np.int32)


def likely_scale(lines: Lines, known_share: float = 1) -> float:
    """The round scale at which these roads, a random share of a map's, would lie as densely as usual."""
    step_m = lines.length_m.sum() / 20_000
    places = on_sphere(place_stations(lines, step_m).lonlat)
    # Around a place on a road lie other roads. The radius that holds some length of them tells their spacing.
    count = min(200, len(places))
    radius_m = np.median(KDTree(places).query(places, [count])[0])
    spacing_m = 2 * np.pi * radius_m**2 * known_share / (count * lines.length_m.sum() / len(places))
    scales = np.outer(10.0 ** np.arange(3, 8), (1, 2.5, 5)).ravel()
    return float(scales[np.abs(np.log(scales * SPACING_MM / 1000 / max(spacing_m, 1))).argmin()])
