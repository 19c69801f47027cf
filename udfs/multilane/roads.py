"""Rows of `multilane_roads`, from the segments of whole roads."""

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from conf.settings import Multilane
from conf.tables import MULTILANE_ROADS
from udfs.arrays import Tables, column, columns, distinct_lists, flatten, geometry_columns, shapes_of
from udfs.geometry.ids import mix
from udfs.kernel import Array
from udfs.multilane import centre_pieces
from udfs.multilane.centre_lines import find_centres

COLUMNS = ("segment_id", "from_node", "to_node", "class", "name", "ref", *centre_pieces.LEVELS, "length_m", "geometry")
SCHEMAS = {"multilane_roads": MULTILANE_ROADS, **centre_pieces.SCHEMAS}


def assemble_roads(groups: pa.Table, settings: Multilane) -> Tables:
    """Each row has a road's `root`, and as `around` its segments (`is_member`) and all others that touch them.

    What is too short is a traffic island. What is doubtful all along is most often a pair of ramps.
    """
    road, items = flatten(groups, "around")
    around = pa.Table.from_struct_array(items).append_column("road", pa.array(road))
    around = around.sort_by([("road", "ascending"), ("segment_id", "ascending")])
    members = around.filter(around["is_member"])
    centres = find_centres(members, column(members, "road"), len(groups))
    length_m = np.bincount(centres.road, centres.lines.length_m, len(groups))
    road, ids = column(members, "road"), mix(column(groups, "root"), np.ones(len(groups), np.int64))
    own_m = column(members, "length_m")
    confidence = (np.bincount(road, own_m * column(members, "probability")) / np.bincount(road, own_m)).round(3)
    is_road = (length_m >= settings.min_length_m) & (confidence >= settings.min_confidence) & (centres.carriageways > 1)

    def gathered(shapes: Array, owner: Array) -> Array:
        return shapely.multilinestrings(shapes, indices=owner, out=np.full(len(groups), None))[is_road]

    centre = gathered(centres.lines.shapes(), centres.road)
    centre = np.where(shapely.get_num_geometries(centre) == 1, shapely.get_geometry(centre, 0), centre)
    described = pa.table({
        "road_id": ids, "segment_ids": distinct_lists(road, column(members, "segment_id"), len(groups)),
        **{name: _longest(members, name, len(groups)) for name in ("name", "ref", "class")},
        "carriageways": centres.carriageways, "width_m": centres.width_m, "length_m": length_m,
        "confidence": confidence,
    }).filter(is_road)  # fmt: skip
    shapes = {
        "centerline": pa.array(shapely.to_wkb(centre), pa.binary()),
        **geometry_columns(gathered(shapes_of(members), road)),
    }
    if not is_road.any():
        return {}
    kept = np.flatnonzero(is_road[centres.road])
    pieces = centre_pieces.cut_centres(
        around.filter(is_road[column(around, "road")]), centres.lines.take(kept), centres.road[kept], ids
    )
    return {
        "multilane_roads": pa.table({**columns(described, described.column_names), **shapes}),
        **pieces,
    }


def _longest(members: pa.Table, name: str, count: int) -> pa.Array:
    """For each road, the value that the greatest length of it has."""
    lengths = members.select(["road", name, "length_m"]).to_pandas().groupby(["road", name])["length_m"].sum()
    longest = lengths.sort_values(kind="stable").reset_index().groupby("road")[name].last()
    return pa.array(longest.reindex(pd.RangeIndex(count)).astype(object), pa.string(), from_pandas=True)
