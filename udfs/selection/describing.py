"""Roads as a graph network reads them: their features, and whom each hears."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from conf.tables import COUNT, ID, REAL
from models.selection.design import DEFAULT, Design
from udfs.arrays import Tables, column, columns, equal_pairs
from udfs.geometry.frames import on_sphere
from udfs.geometry.ids import position_ids
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.network.stations import place_stations
from udfs.selection.centrality import HALO_PER_REACH
from udfs.selection.features import REACHES, stroke_features
from udfs.selection.paper_features import paper_features
from udfs.selection.strokes import codes, route_codes

HALO_GRAINS = 1.05 * HALO_PER_REACH * REACHES[-1]
PEERS, PEER_GRAINS, FADE_GRAINS, STATIONS_BESIDE = 12, 40, 10, 16
SCHEMAS = {
    "roads": pa.schema({"segment_id": ID, "type": COUNT, "mark": COUNT, "features": pa.list_(REAL)}),
    "links": pa.schema({"segment_id": ID, "other_segment_id": ID, "relation": COUNT, "weight": REAL}),
}


def describe(roads: pa.Table, method: str, design: Design) -> Tables:
    """The owned `roads`, and their `links` to any other."""
    lines, owned, ids = Lines.from_table(roads), column(roads, "owned"), column(roads, "segment_id")
    relations = [_touching(roads)]
    if method == DEFAULT:
        middles = _apart(lines.locate(np.arange(len(lines)), lines.length_m / 2)[0], ids) / design.grain_m
        groupings = codes(roads, "stroke_id"), route_codes(roads)
        relations += [_peers(middles, groups, lines.length_m / design.grain_m) for groups in groupings]
        relations.append(_beside(lines, ids, design.grain_m))
        features = stroke_features(roads, lines, design)
    else:
        features = paper_features(roads, lines, relations[0], design)
    links = [
        pa.table(
            [ids[each.row], ids[each.col], np.full(each.nnz, number), each.data.round(4)], SCHEMAS["links"].names
        ).filter(owned[each.row])
        for number, each in enumerate(relation.tocoo() for relation in relations)
    ]
    described = {
        **columns(roads, ("segment_id", "mark")), "type": design.types_of(roads["class"].to_pandas()),
        "features": pa.FixedSizeListArray.from_arrays(features.round(4).ravel(), features.shape[1]),
    }  # fmt: skip
    return {"roads": pa.table(described).filter(owned), "links": pa.concat_tables(links)}


def _apart(lonlat: Array, ids: Array) -> Array:
    """Places in metres, each moved by under a millimetre, so that no two are equally near a third."""
    return on_sphere(lonlat) + (position_ids(lonlat) ^ ids)[:, None] / 2.0**73


def _touching(roads: pa.Table) -> csr_array:
    ends = np.column_stack([column(roads, "from_node"), column(roads, "to_node")]).ravel()
    one, other = (end >> 1 for end in equal_pairs(ends, ends))
    return csr_array(
        (np.ones((one != other).sum(), bool), (one[one != other], other[one != other])), shape=(len(roads),) * 2
    ).astype(float)


def _peers(places: Array, groups: Array, length: Array) -> csr_array:
    """The nearest roads of the same group, weighed by their nearness and length."""
    count = len(places)
    points = np.column_stack([places, 2.0 * PEER_GRAINS * np.where(groups >= 0, groups, -1 - np.arange(count))])
    apart, other = KDTree(points).query(points, range(2, PEERS + 2), distance_upper_bound=PEER_GRAINS)
    found = np.nonzero(other < count)
    weights = np.exp(-apart[found] / FADE_GRAINS) * np.sqrt(length[other[found]] + 0.1)
    return csr_array((weights, (found[0], other[found])), shape=(count, count))


def _beside(lines: Lines, ids: Array, grain_m: float) -> csr_array:
    """The share of each road that runs within a grain of another, where their lines would touch on the map."""
    stations = place_stations(lines, grain_m / 2)
    places = _apart(stations.lonlat, ids[stations.segment])
    near = KDTree(places).query(places, STATIONS_BESIDE, distance_upper_bound=grain_m)[1]
    near = np.sort(np.r_[stations.segment, -1][near], axis=1)
    is_other = (np.diff(near, axis=1, prepend=-1) != 0) & (near != stations.segment[:, None])
    one = stations.segment[np.nonzero(is_other)[0]]
    return csr_array((1 / np.diff(stations.starts)[one], (one, near[is_other])), shape=(len(lines),) * 2)
