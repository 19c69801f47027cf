"""Candidates for interchanges, each with all that its classifier reads."""

import numpy as np
import pyarrow as pa
import shapely

from conf.classes import MAIN_RANK
from conf.tables import JUNCTIONS, REAL
from udfs.arrays import Tables, column, distinct_lists, geometry_columns, least_of_each, starts_of
from udfs.geometry.frames import boxes_around, norm, offsets_m
from udfs.junctions.detection import FAST_RANK, Found, Scene, build_scene, find_junctions
from udfs.junctions.pictures import FAST, MAIN, MINOR, RAMPS, SPAN, VIEW_M
from udfs.junctions.topology import topology_features
from udfs.kernel import Array
from udfs.network.turns import ranks_of

COLUMNS = ("segment_id", "from_node", "to_node", "way_id", "class", "oneway", "restrictions", "length_m", "geometry",
           "bbox", "cell")  # fmt: skip
HALO_M = 4500  # a rival core's ramps, that core's own rivals, and the mass around those
CUT_M = 600
CANDIDATES = pa.schema([
    *(field for field in JUNCTIONS if field.name not in ("pattern", "confidence")), ("topology", pa.list_(REAL)),
    ("spans", pa.binary()),
])  # fmt: skip


def find_candidates(segments: pa.Table) -> Tables:
    """The candidates whose core lies on an owned segment. The segments have a column `is_ramp`."""
    if not column(segments, "is_ramp").any():
        return {}
    scene = build_scene(segments)
    found = find_junctions(scene)
    if not len(found.ids):
        return {}
    stations, count = scene.stations, len(found.ids)
    own = np.flatnonzero(found.junction >= 0)
    pairs, share = np.unique(np.column_stack([stations.segment[own], found.junction[own]]), axis=0, return_counts=True)
    segment, junction = pairs[least_of_each(pairs[:, 0], -share, pairs[:, 1])].T
    order = np.argsort(found.junction[own], kind="stable")
    points = shapely.multipoints(stations.lonlat[own[order]], indices=found.junction[own[order]])
    (topology, leads_nowhere), scenes = topology_features(scene, found), _spans_around(scene, found.centres)
    # In an extract without minor streets, a diamond leads nowhere either.
    is_rest_area = leads_nowhere & np.array([(spans[:, 4] == MINOR).any() for spans in scenes])
    table = pa.table({
        "junction_id": found.ids,
        "segment_ids": distinct_lists(junction, column(scene.roads, "segment_id")[segment], count),
        "is_complete": ~_is_cut(segments, scene, found), "extent": shapely.to_wkb(shapely.convex_hull(points)),
        "topology": list(topology), "spans": [spans.tobytes() for spans in scenes],
        **geometry_columns(shapely.points(found.centres)),
    })  # fmt: skip
    return {"candidates": table.filter(column(scene.roads, "owned")[stations.segment[found.cores]] & ~is_rest_area)}


def _is_cut(segments: pa.Table, scene: Scene, found: Found) -> Array:
    """Whether a ramp or a fast road near the centre ends in nothing, as at an extract's edge."""
    nodes, uses = np.unique(np.r_[column(segments, "from_node"), column(segments, "to_node")], return_counts=True)
    ends = np.r_[column(scene.roads, "from_node"), column(scene.roads, "to_node")]
    must_go_on = np.tile(scene.is_ramp | (ranks_of(scene.roads) < FAST_RANK), 2)
    loose = np.r_[scene.lines.firsts, scene.lines.lasts][must_go_on & np.isin(ends, nodes[uses == 1])]
    junction, end = shapely.STRtree(shapely.points(loose)).query(boxes_around(found.centres, found.centres, CUT_M))
    return np.bincount(junction, norm(offsets_m(found.centres[junction], loose[end])) <= CUT_M, len(found.ids)) > 0


def _spans_around(scene: Scene, centres: Array) -> list[Array]:
    lines, ranks = scene.lines, ranks_of(scene.roads)
    a, b = lines.lonlat[lines.spans], lines.lonlat[lines.spans + 1]
    junction, span = shapely.STRtree(shapely.linestrings(np.stack([a, b], axis=1))).query(
        boxes_around(centres, centres, VIEW_M)
    )
    order = np.lexsort((span, junction))
    junction, span = junction[order], span[order]
    kind = np.select([scene.is_ramp, ranks < FAST_RANK, ranks <= MAIN_RANK], [RAMPS, FAST, MAIN], MINOR)
    ends = [offsets_m(centres[junction], end[span]) for end in (a, b)]
    spans = np.column_stack([*ends, kind[lines.owner[lines.spans[span]]]]).astype(SPAN.base)
    return np.split(spans, starts_of(np.bincount(junction, minlength=len(centres)))[1:-1])
