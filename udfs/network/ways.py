"""OSM ways cut into segments at their shared nodes."""

import numpy as np
import pyarrow as pa
import shapely

from conf.tables import ROAD_ATTRIBUTES
from udfs.arrays import Tables, column, columns, flatten, shapes_of, starts_of
from udfs.geometry.ids import mix, sequence_ids
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.network.antimeridian import joined_across, with_cuts
from udfs.network.tags import road_attributes


def segment_table(lines: Lines, roads: pa.Table, ids: Array, ends: tuple[Array, Array], barrier: Array) -> pa.Table:
    """Rows of `segments`, given the row of road attributes for each line. A repeated id is kept once.

    Traffic keeps right, until the whole map has voted on that.
    """
    table = pa.table({
        "segment_id": ids, "from_node": ends[0], "to_node": ends[1], **columns(roads, ROAD_ATTRIBUTES),
        "barrier": barrier, "length_m": lines.length_m, "driving_side": pa.repeat("right", len(ids)),
        **lines.columns(),
    })  # fmt: skip
    return table.take(np.unique(ids, return_index=True)[1])


def cut_ways(ways: pa.Table, source: str, area: shapely.Geometry | None = None) -> Tables:
    """Segments and rejects from ways that have `tags` and list their `nodes` in order.

    1. A way is cut at every node that is used twice, and wherever a clipped extract lacks a node.
    2. A way that is driven against its nodes (`backward`) is turned round.
    3. A way that gives no segment is rejected.
    4. A segment that does not touch the area is left out.
    """
    way, nodes = flatten(ways, "nodes")
    attributes = road_attributes(pa.Table.from_struct_array(ways["tags"]))
    ways = pa.table({**columns(ways, ("way_id", "restrictions")), **attributes})
    node, lon, lat, shared, barrier = (
        nodes.field(name).to_numpy(zero_copy_only=False) for name in ("node", "lon", "lat", "shared", "barrier")
    )
    lonlat, given = with_cuts(np.column_stack([lon, lat]), way)
    (lon, lat), way, node, shared, barrier = (
        lonlat.T,
        way[given],
        joined_across(lonlat, node[given]),
        shared[given],
        barrier[given],
    )
    located = ~np.isnan(lon)
    starts_run = np.ones(len(way), bool)
    starts_run[1:] = (way[1:] != way[:-1]) | ~located[:-1]
    kept = np.flatnonzero(located)
    run = np.cumsum(starts_run[kept]) - 1
    runs = Lines(np.column_stack([lon[kept], lat[kept]]), starts_of(np.bincount(run)))

    firsts, lasts = runs.cuts(shared[kept])
    way_of = way[kept[firsts]]
    backward = column(ways, "backward")[way_of]
    firsts, lasts = np.where(backward, lasts, firsts), np.where(backward, firsts, lasts)
    lines, vertices = runs.between(firsts, lasts)
    way_ids = column(ways, "way_id")
    ids = mix(way_ids[way_of], sequence_ids(node[kept[vertices]], lines.starts))
    blocked = np.bincount(lines.owner, barrier[kept[vertices]] & ~shared[kept[vertices]], len(lines)) > 0
    blocked |= barrier[kept[lasts]]
    segments = segment_table(lines, ways.take(way_of), ids, (node[kept[firsts]], node[kept[lasts]]), blocked)

    unused = np.setdiff1d(np.arange(len(ways)), way_of)
    clipped = np.bincount(way, ~located, len(ways))[unused] > 0
    rejects = pa.table({
        "source": [source] * len(unused),
        "position": [f"way {way_id}" for way_id in way_ids[unused]],
        "reason": np.where(clipped, "its nodes are missing from the extract", "it has fewer than two nodes"),
    })  # fmt: skip
    if area is not None:
        segments = segments.filter(shapely.intersects(area, shapes_of(segments)))
    outside = len(ways) - len(unused) - len(segments["way_id"].unique())
    return {
        "segments": segments,
        "rejects": rejects,
        "counts": pa.table({"roads_read": [len(ways)], "roads_outside": [outside]}),
    }
