"""What the default network is told of a road. Distances are in grains, so it serves any reference scale."""

import numpy as np
import pyarrow as pa
from scipy.spatial import KDTree
from scipy.special import logit

from models.selection.design import Design
from udfs.arrays import column
from udfs.geometry.frames import norm, offsets_m, on_sphere
from udfs.geometry.ids import position_ids
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.network.stations import Stations, place_stations
from udfs.selection.centrality import centralities
from udfs.selection.graph import graph_of

TIERS = (0.93, 0.75, 0.5)  # classes are grouped by the share of them that the reference keeps
REACHES, AROUND, FAR = (20, 60), (2, 6, 15), 15


def stroke_features(roads: pa.Table, lines: Lines, design: Design) -> Array:
    """A row for each road."""
    grain_m, types = design.grain_m, design.types_of(roads["class"].to_pandas())
    quota = np.array([*design.quotas.values(), 0])[types]
    tier = np.digitize(quota, TIERS)
    graph = graph_of(roads, lines.length_m)
    arms = np.diff(graph.starts)[graph.heads].reshape(-1, 2)
    chord_m = norm(offsets_m(lines.firsts, lines.lasts))
    ref = roads["ref"].to_pandas().str
    own = [
        logit(quota.clip(0.02, 0.98)), *(tier == number for number in range(len(TIERS) + 1)),
        np.log(lines.length_m / grain_m + 0.01), np.minimum(lines.length_m / grain_m, 4),
        chord_m / (lines.length_m + 1), arms.min(axis=1) == 1, arms.sum(axis=1).clip(max=10), column(roads, "share"),
        np.log(column(roads, "stroke_m") / grain_m + 0.01), np.log(column(roads, "stroke_segments")),
        *(ref.extract(r"(\d+)")[0].str.len() == digits for digits in (1, 2, 3)), roads["ref"].is_null().to_pandas(),
    ]  # fmt: skip
    central = [
        centralities(roads, lines, slowness, reach * grain_m)
        for reach in REACHES
        for slowness in (np.ones(len(roads)), 2 - quota)
    ]
    stations = place_stations(lines, grain_m / 2)
    near = [
        part
        for number in range(len(TIERS) + 1)
        for part in _nearness(stations, (tier == number) * column(roads, "share"), grain_m)
    ]
    return np.column_stack([*own, *central, *near])


def _nearness(stations: Stations, shares: Array, grain_m: float) -> list[Array]:
    """How far each road runs from those that have a share, and how much of those lies around it."""
    places, counts = on_sphere(stations.lonlat) / grain_m, np.diff(stations.starts)
    apart = KDTree(places[shares[stations.segment] > 0]).query(places, distance_upper_bound=FAR)[0].clip(0.1, FAR)
    # A sample in which each point stands for one grain of road, however finely the road is cut.
    is_drawn = position_ids(stations.lonlat) / 2.0**63 < shares[stations.segment] * stations.length_m / grain_m
    sample, middles, firsts = KDTree(places[is_drawn]), stations.starts[:-1] + counts // 2, stations.starts[:-1]
    return [
        *(np.bincount(stations.segment, values) / counts for values in (np.log(apart), apart < 0.6, apart < 1.1)),
        np.log(np.maximum.reduceat(apart, firsts)), np.log(np.minimum.reduceat(apart, firsts)),
        *(np.log1p(sample.query_ball_point(places[middles], radius, return_length=True)) for radius in AROUND),
    ]  # fmt: skip
