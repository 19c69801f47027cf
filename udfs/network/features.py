"""The features of a GIS layer as WGS84 lines with road attributes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from pyproj import Transformer

from conf.tables import GEOMETRY, ID, ROAD_ATTRIBUTES
from udfs.arrays import Tables, blanks, columns, run_starts
from udfs.geometry.ids import mix, snapped
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.network.antimeridian import with_cuts
from udfs.network.tags import KEYS, road_attributes

LINES = pa.schema({"line_id": ID, **ROAD_ATTRIBUTES, **GEOMETRY})
CLASS_COLUMNS = ("highway", "class", "fclass")
OFF_THE_GLOBE, OUTSIDE = "its coordinates are not on the globe", "it lies outside the area"


def to_lines(
    features: pa.Table,
    wkb: Array,
    to_wgs84: Transformer,
    class_column: str | None,
    area: shapely.Geometry | None = None,
) -> Tables:
    """The features' `lines`; and as `unused`, the row and the reason of each feature that gives none."""
    shapes = shapely.from_wkb(wkb, on_invalid="ignore")
    parts, row = shapely.get_parts(shapes, return_index=True)
    parts, part = shapely.get_parts(parts, return_index=True)  # a collection may hold multi-lines
    is_line = (shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING) & ~shapely.is_empty(parts)
    lines, row = Lines.from_shapes(parts[is_line]), row[part][is_line]
    reason = np.where(shapely.is_missing(shapes), "it has no readable geometry", "it is not a line").astype(object)
    reason[row] = "it has no length"

    lonlat = np.column_stack(to_wgs84.transform(*lines.lonlat.T))
    astray = np.bincount(lines.owner, ~(np.abs(lonlat) <= (180, 90)).all(axis=1), len(lines)) > 0
    reason[row[astray]] = OFF_THE_GLOBE
    lonlat, given = with_cuts(np.where(astray[lines.owner, None], 0, lonlat), lines.owner)
    is_vertex, owner = ~np.isnan(lonlat[:, 0]), lines.owner[given]
    starts = run_starts((owner + np.cumsum(~is_vertex))[is_vertex])
    row, astray = row[owner[is_vertex][starts[:-1]]], astray[owner[is_vertex][starts[:-1]]]
    lines = Lines(snapped(lonlat[is_vertex]), starts).without_repeats()
    usable = np.flatnonzero(~astray & (np.diff(lines.starts) > 1))
    if area is not None:
        reason[row[usable]] = OUTSIDE
        usable = usable[shapely.intersects(area, lines.take(usable).shapes())]
    row = row[usable]

    attributes = pa.table(road_attributes(_tags(features, class_column))).take(row)
    lines = lines.take(usable, attributes["backward"].to_numpy(zero_copy_only=False))
    described = pd.util.hash_pandas_object(attributes.to_pandas(), index=False).to_numpy()
    table = pa.table({
        "line_id": mix(lines.ids(), described), "way_id": pa.nulls(len(row)),
        "restrictions": blanks(len(row), ROAD_ATTRIBUTES["restrictions"]),
        **columns(attributes, attributes.column_names), **lines.columns(),
    })  # fmt: skip
    unused = np.setdiff1d(np.arange(len(shapes)), row)
    return {
        "lines": table.select(LINES.names).cast(LINES),
        "unused": pa.table({"row": unused, "reason": pa.array(reason[unused], pa.string())}),
    }


def _tags(features: pa.Table, class_column: str | None) -> pa.Table:
    """The columns that stand for OSM's tags, as text."""
    names = {name.lower(): name for name in features.column_names}
    names["highway"] = class_column or next((names[name] for name in CLASS_COLUMNS if name in names), "")

    def text(key: str) -> pa.Array:
        if not names.get(key):
            return pa.nulls(len(features), pa.string())
        values = features[names[key]]
        if pa.types.is_list(values.type) or pa.types.is_large_list(values.type):
            values = pc.binary_join(values.cast(pa.list_(pa.string())), ";")
        values = pc.utf8_trim_whitespace(values.cast(pa.string()))
        return pc.if_else(pc.equal(values, ""), None, values)

    return pa.table({key: text(key) for key in KEYS})
