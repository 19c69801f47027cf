"""Where interchanges may be. All of it is decided from what lies near, so any task that sees a place agrees on it.

1. A core is the place on a ramp that has the most around it: of ramps, of their curves, and of bridges that they serve.
2. Cores keep their distance, which is less than that between the halves of a double trumpet.
3. A ramp belongs to the core that it reaches soonest along ramps.

That also finds rest areas, toll plazas and slip lanes. The classifier rejects those.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from conf.classes import RANKS
from udfs.arrays import column
from udfs.geometry.frames import angle_deg, moved, norm, offsets_m, on_sphere
from udfs.geometry.ids import mix, position_ids
from udfs.geometry.lines import Lines
from udfs.geometry.noding import find_meetings
from udfs.kernel import Array
from udfs.network.stations import Stations, place_stations
from udfs.network.strokes import continuations, onward_turns
from udfs.network.turns import Turns, ranks_of

STEP_M = 30
SERVED_M = 650
LOWEST_RANK, FAST_RANK = RANKS["residential"], RANKS["primary"]
SPREAD_M, PEAK_M, APART_M = 150, 250, 450
SEED_M, REACH_M = 380, 700
# Everything is weighed in degrees of a motorway ramp's curve.
BRIDGE_DEG, DEG_PER_M, MIN_MASS_DEG = 15, 0.1, 110
WEIGHT_BY_RANK = np.array([1, 1, 0.5, 0.3, 0.2, 0.2, 0.2])


class Scene(NamedTuple):
    """Roads, with a graph of their stations. `bend_deg` is each station's share of its road's curves, to the left."""

    roads: pa.Table
    lines: Lines
    turns: Turns
    stations: Stations
    is_ramp: Array
    served_m: Array
    bend_deg: Array
    onward: Array
    graph: csr_array


class Found(NamedTuple):
    """Each junction's id, centre and core station; each station's junction, or -1; and the bridges' two stations."""

    ids: Array
    centres: Array
    cores: Array
    junction: Array
    bridges: Array


def build_scene(segments: pa.Table) -> Scene:
    """The scene of segments that have a column `is_ramp`."""
    roads = segments.filter((ranks_of(segments) <= LOWEST_RANK) & (column(segments, "length_m") > 0))
    lines, is_ramp = Lines.from_table(roads), column(roads, "is_ramp")
    stations, turns = place_stations(lines, STEP_M), onward_turns(roads, lines)
    entries, count = stations.entries, len(stations.segment)
    onward = stations.onward(
        continuations(roads, turns.where(is_ramp[turns.source >> 1] == is_ramp[turns.target >> 1]))
    )
    going = np.flatnonzero(onward >= 0)
    headings = np.stack([stations.heading, -stations.heading], axis=1).reshape(-1, 2)
    bend_deg = np.bincount(going >> 1, angle_deg(headings[going], headings[onward[going]]) * (0.5 - (going & 1)), count)

    untying = position_ids(stations.lonlat) / 2.0**70  # no two paths are then equally short, in any task

    def graph_of(one: Array, other: Array) -> csr_array:
        one, other = np.divmod(np.unique(one * count + other), count)
        length_m = (stations.length_m[one] + stations.length_m[other]) / 2 + untying[one] + untying[other]
        return csr_array((length_m, (one, other)), shape=(count, count))

    leaving = turns.where(is_ramp[turns.source >> 1] & ~is_ramp[turns.target >> 1])
    along = graph_of(going >> 1, onward[going] >> 1)
    served_m = dijkstra(along, indices=np.unique(entries[leaving.target] >> 1), min_only=True, limit=SERVED_M)
    served_m[is_ramp[stations.segment]] = 0
    one, other = np.r_[going, entries[turns.source ^ 1]] >> 1, np.r_[onward[going], entries[turns.target]] >> 1
    is_served = np.isfinite(served_m[one] + served_m[other])
    return Scene(
        roads, lines, turns, stations, is_ramp, served_m, bend_deg, onward, graph_of(one[is_served], other[is_served])
    )


def find_junctions(scene: Scene) -> Found:
    """The scene's candidates, in the order of their ids."""
    stations, (bridges, bridge_lonlat) = scene.stations, _bridges(scene)
    ramps = np.flatnonzero(scene.is_ramp[stations.segment])
    lonlat, speed = stations.lonlat[ramps], WEIGHT_BY_RANK[ranks_of(scene.roads)[stations.segment[ramps]]]
    pull = speed * (np.abs(scene.bend_deg[ramps]) + stations.length_m[ramps] * DEG_PER_M)
    tree, weight = KDTree(on_sphere(lonlat)), np.r_[pull, np.full(len(bridge_lonlat), BRIDGE_DEG)]
    near = tree.sparse_distance_matrix(KDTree(on_sphere(np.r_[lonlat, bridge_lonlat])), APART_M, output_type="ndarray")
    felt = np.rint(1000 * weight[near["j"]] * np.exp(-0.5 * (near["v"] / SPREAD_M) ** 2))  # adds up in any order
    mass = np.bincount(near["i"], felt, len(ramps)) / 1000
    rank = np.argsort(np.lexsort((position_ids(lonlat), mass)))
    near = near[(near["j"] < len(ramps)) & (near["v"] <= PEAK_M)]
    is_peak = (np.bincount(near["i"], rank[near["j"]] > rank[near["i"]], len(ramps)) == 0) & (mass >= MIN_MASS_DEG)
    peaks = np.flatnonzero(is_peak)
    one, other = KDTree(on_sphere(lonlat[peaks])).query_pairs(APART_M, output_type="ndarray").T
    cores = np.delete(peaks, np.where(rank[peaks[one]] < rank[peaks[other]], one, other))
    ids = column(scene.roads, "segment_id")[stations.segment[ramps[cores]]]
    ids = mix(ids, ramps[cores] - stations.starts[stations.segment[ramps[cores]]])
    cores, ids = cores[np.argsort(ids)], np.sort(ids)

    apart_m, core = KDTree(on_sphere(lonlat[cores])).query(tree.data, distance_upper_bound=SEED_M)
    seeds, is_seed = np.full(len(stations.segment) + 1, -1), np.isfinite(apart_m)
    seeds[ramps[is_seed]] = core[is_seed]
    along = scene.graph[ramps][:, ramps]
    source = dijkstra(along, indices=np.flatnonzero(is_seed), min_only=True, return_predecessors=True, limit=REACH_M)[2]
    junction = np.full(len(stations.segment), -1)
    junction[ramps] = np.where(source >= 0, seeds[ramps[source.clip(0)]], -1)

    own = np.flatnonzero(junction[ramps] >= 0)
    owner = junction[ramps[own]]
    offsets = offsets_m(lonlat[cores][owner], lonlat[own])
    pull = pull[own] * np.exp(-0.5 * (norm(offsets) / APART_M) ** 2)
    shift = np.column_stack([np.bincount(owner, pull * axis) / np.bincount(owner, pull) for axis in offsets.T])
    return Found(ids, moved(lonlat[cores], shift).round(7), ramps[cores], junction, bridges)


def _bridges(scene: Scene) -> tuple[Array, Array]:
    """The two stations, and the place, of each crossing between served roads of which one is a fast road."""
    stations = scene.stations
    served = np.unique(stations.segment[np.isfinite(scene.served_m)])
    lines = scene.lines.take(served)
    vertex, lonlat = find_meetings(lines).crossings
    along_m = lines.along_m[vertex] + norm(offsets_m(lines.lonlat[vertex], lonlat))
    pairs = stations.at(served[lines.owner[vertex]], along_m).reshape(2, -1)
    is_fast = ranks_of(scene.roads)[stations.segment[pairs]].min(axis=0, initial=LOWEST_RANK) <= FAST_RANK
    is_bridge = np.isfinite(scene.served_m[pairs]).all(axis=0) & is_fast
    return pairs[:, is_bridge], lonlat[: pairs.shape[1]][is_bridge]
