"""What a picture shows badly: an interchange's legs, its loops, and what each ramp joins."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from udfs.geometry.frames import norm, offsets_m, on_sphere
from udfs.junctions.detection import FAST_RANK, Found, Scene
from udfs.kernel import Array, kernel
from udfs.network.loops import LOOP, loops_to_the_left
from udfs.network.turns import ranks_of

MERGE, AT_GRADE, ROUNDABOUT, LOOSE, RAMP = range(5)  # how a ramp ends
JOINS = ((MERGE, MERGE), (MERGE, AT_GRADE), (MERGE, ROUNDABOUT), (MERGE, RAMP), (RAMP, RAMP))
MERGE_DEG, MIN_ROUNDNESS, MAX_CORNER_DEG = 30, 0.65, 75
SWEEPS_DEG = (50, 110, 160, 200, 250)
MIN_CHAIN_M, LOOP_M = 80, 900
RINGS_M, LEG_DEG, BRIDGES_M = (350, 600, 850), 28, 400
SPANNING_M = (100, 170, 250, BRIDGES_M)


def topology_features(scene: Scene, found: Found) -> tuple[Array, Array]:
    """A row for each candidate; and whether its ramps only rejoin their road, with no bridge and no other end."""
    count, stations = len(found.ids), scene.stations
    own = np.flatnonzero(found.junction >= 0)
    junction, length_m = found.junction[own], stations.length_m[own]
    ranks, total_m = ranks_of(scene.roads)[stations.segment], np.bincount(junction, length_m, count)
    offsets = offsets_m(found.centres[junction], stations.lonlat[own])
    bearing, apart_m = np.arctan2(*offsets.T), norm(offsets)

    def mean(values: Array) -> Array:
        return np.bincount(junction, length_m * values, count) / total_m

    # The k-th harmonic of the ramps' bearings is strong where they lie in k like groups around the centre.
    harmonics = [np.hypot(mean(np.cos(k * bearing)), mean(np.sin(k * bearing))) for k in range(1, 5)]
    heading = np.arctan2(*stations.heading[own].T)
    spread = [
        mean(apart_m),
        mean(apart_m < 100),
        mean(apart_m < 250),
        np.hypot(mean(np.cos(2 * heading)), mean(np.sin(2 * heading))),
    ]
    bend_deg = np.bincount(junction, np.abs(scene.bend_deg[own]), count)
    is_round = _roundabouts(scene)
    ends = _ends(scene, is_round)
    parts = [total_m, bend_deg, bend_deg / total_m, mean(ranks[own]), *harmonics, *spread, *_chains(scene, found, ends)]
    endings = [
        np.bincount(junction, (ends[2 * own] == kind) * 1 + (ends[2 * own + 1] == kind), count)
        for kind in range(RAMP + 1)
    ]
    bridges, spanning = _bridges(scene, found, is_round)
    ways_out = endings[AT_GRADE] + endings[ROUNDABOUT] + endings[LOOSE] + bridges.sum(axis=1)
    features = [*parts, *endings, _surroundings(scene, found, ranks), bridges, spanning]
    return np.column_stack(features).round(3), ways_out == 0


def _roundabouts(scene: Scene) -> Array:
    """Whether each segment lies on a small, smooth loop."""
    loops = dict(zip(LOOP, loops_to_the_left(scene.lines, scene.turns).T, strict=True))
    is_round = (loops["compactness"] >= MIN_ROUNDNESS) & (loops["corner_deg"] <= MAX_CORNER_DEG)
    return is_round.reshape(-1, 2).any(axis=1)


def _bridges(scene: Scene, found: Found, is_round: Array) -> tuple[Array, Array]:
    """Bridges by how many ramps they carry; and those that carry a roundabout, within several distances."""
    centres, segments = KDTree(on_sphere(found.centres)), scene.stations.segment[found.bridges]
    near = centres.sparse_distance_matrix(
        KDTree(on_sphere(scene.stations.lonlat[found.bridges[0]])), BRIDGES_M, output_type="ndarray"
    )
    ramps, spans = (
        scene.is_ramp[segments].sum(axis=0)[near["j"]],
        is_round[segments].max(axis=0, initial=False)[near["j"]],
    )

    def counted(*chosen: Array) -> Array:
        return np.column_stack([np.bincount(near["i"], each, centres.n) for each in chosen])

    return counted(ramps == 0, ramps == 1, ramps == 2), counted(*(spans & (near["v"] <= m) for m in SPANNING_M))


def _ends(scene: Scene, is_round: Array) -> Array:
    """For each direction that leaves a segment's last station, what it meets there; else -1."""
    turns, is_ramp, edges = scene.turns, scene.is_ramp, 2 * len(scene.roads)

    def meets(chosen: Array) -> Array:
        return np.bincount(turns.source[chosen], minlength=edges) > 0

    to_road = ~is_ramp[turns.target >> 1]
    kinds = np.select(
        [
            meets(is_round[turns.target >> 1] & ~is_round[turns.source >> 1]),
            meets(to_road & (np.abs(turns.turn_deg) <= MERGE_DEG)),
            meets(to_road),
            np.bincount(turns.source, minlength=edges) > 1,
            meets(~to_road & (np.abs(turns.turn_deg) < 120)),
        ],
        [ROUNDABOUT, MERGE, AT_GRADE, RAMP, -1],
        LOOSE,
    )
    ends = np.full(2 * len(scene.stations.segment), -1)
    ends[scene.stations.entries[np.arange(edges) ^ 1] ^ 1] = kinds
    return ends


def _chains(scene: Scene, found: Found, ends: Array) -> list[Array]:
    """Counts of ramps, each followed along its stroke: by how far it sweeps round, and by what it joins."""
    junction, onward, count = np.repeat(found.junction, 2), scene.onward, len(found.ids)
    onward = np.where((onward >= 0) & (junction[onward] == junction), onward, -1)
    firsts = np.flatnonzero((junction >= 0) & (onward[np.arange(len(onward)) ^ 1] < 0))
    lasts, (length_m, sweep_deg, sweep_m) = _follow(onward, firsts, scene.bend_deg, scene.stations.length_m)

    def counted(chosen: Array) -> Array:
        return np.bincount(junction[firsts], chosen & (length_m >= MIN_CHAIN_M), count)

    is_loop, one, other = (sweep_deg >= 200) & (sweep_m <= LOOP_M), ends[firsts ^ 1], ends[lasts]
    stops = [np.isin(end, (AT_GRADE, ROUNDABOUT, LOOSE)) for end in (one, other)]
    widest = np.zeros(count)
    np.maximum.at(widest, junction[firsts], sweep_deg)
    # Ramps that share a node are one system. A diamond has one on each side of the motorway, a trumpet one in all.
    own = np.flatnonzero(found.junction >= 0)
    systems = connected_components(scene.graph[own][:, own], directed=False)[1]
    return [
        *(counted(sweep_deg >= limit) for limit in SWEEPS_DEG), counted(is_loop),
        counted(is_loop & (stops[0] | stops[1])),
        counted((sweep_deg >= 70) & ~is_loop & (length_m >= 500)), counted(length_m > 0), counted(stops[0] | stops[1]),
        widest,
        *(counted((one == a) & (other == b)) for a, b in JOINS),
        np.bincount(np.unique(np.column_stack([found.junction[own], systems]), axis=0)[:, 0], minlength=count),
    ]  # fmt: skip


@kernel
def _follow(onward: Array, firsts: Array, bend_deg: Array, step_m: Array) -> tuple[Array, Array]:
    """Each chain's last direction; its length; its widest sweep to the left, and the length of that."""
    lasts, found = firsts.copy(), np.zeros((3, len(firsts)))
    for chain in range(len(firsts)):
        direction, sweep_deg, sweep_m = firsts[chain], 0.0, 0.0
        while direction >= 0:
            station = direction >> 1
            sweep_deg, sweep_m = sweep_deg + bend_deg[station] * (1 - 2 * (direction & 1)), sweep_m + step_m[station]
            if sweep_deg <= sweep_m / 50:  # hardly turning
                sweep_deg = sweep_m = 0.0
            if sweep_deg > found[1, chain]:
                found[1, chain], found[2, chain] = sweep_deg, sweep_m
            found[0, chain] += step_m[station]
            lasts[chain], direction = direction, onward[direction]
    return lasts, found


def _surroundings(scene: Scene, found: Found, ranks: Array) -> Array:
    """The legs that leave at several distances, the fastest road, and the ramps of others."""
    stations, on_ramp = scene.stations, scene.is_ramp[scene.stations.segment]
    served = np.flatnonzero(np.isfinite(scene.served_m))
    around = KDTree(on_sphere(stations.lonlat[served])).query_ball_point(on_sphere(found.centres), RINGS_M[-1] + 50)
    rows = []
    for number, near in enumerate(around):
        at = served[near]
        offsets = offsets_m(found.centres[[number]], stations.lonlat[at])
        apart_m, bearing = norm(offsets), np.degrees(np.arctan2(*offsets.T))
        row = [(on_ramp[at] & (found.junction[at] != number)).sum(), ranks[at[apart_m < BRIDGES_M]].min(initial=9)]
        for ring_m in RINGS_M:
            for chosen in (ranks[at] >= 0, ~on_ramp[at] & (ranks[at] < FAST_RANK)):
                angles = np.sort(bearing[chosen & (np.abs(apart_m - ring_m) < 25)])
                row.append((np.diff(np.r_[angles, angles[:1] + 360]) > LEG_DEG).sum())
        rows.append(row)
    return np.array(rows)
