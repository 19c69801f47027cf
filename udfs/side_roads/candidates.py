"""A side road that a group of excursions may show: its access points, its line, and the features that decide."""

from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from conf.tables import COUNT, EVIDENCE, FLAG, GEOMETRY, ID, IDS, REAL, TEXT
from udfs.arrays import column, flatten, spread
from udfs.components import component_labels
from udfs.geometry.frames import cross, norm, offsets_m
from udfs.geometry.lines import Lines
from udfs.geometry.smoothing import smoothed
from udfs.kernel import Array
from udfs.side_roads.evidence import MIN_TRIPS, evidence, trips_in
from udfs.side_roads.gates import density_peaks, gate

BANDWIDTH_M, GATE_M = 12, 30
LEVEL_M = 9  # an excursion further than this from the usual distance is of something else
MIN_GATE_SHARE = 0.12  # of the moves through the busiest gate
STEP_M, CROSSING_M, SMOOTH_M = 15, 25, 50
MAX_SCATTER_M = 15
MAPPED_M, MAPPED_SHARE = 7, 0.6

GATE = pa.struct({"kind": TEXT, "lon": REAL, "lat": REAL, **EVIDENCE})
CANDIDATES = pa.schema({
    "segment_id": ID, "forward": FLAG, "offset_m": REAL, "segment_ids": IDS, **EVIDENCE, "passes": COUNT, "side": TEXT,
    "apart_m": REAL, "speed_mps": REAL, "length_m": REAL, "features": pa.list_(REAL), "gates": pa.list_(GATE),
    **GEOMETRY,
})  # fmt: skip
FEATURES = (
    "trips",
    "share",
    "apart_m",
    "apart_spread_m",
    "jump_m",
    "jump_in_noise",
    "wobble_m",
    "speed_mps",
    "speed_ratio",
    "slowed_share",
    "other_side_share",
    "typical_share",
    "gate_spread_m",
    "excursion_m",
)


def side_road_candidates(group: pa.Table) -> list[dict[str, Any]]:
    """The candidates of a group, on either side of the road.

    1. An excursion counts if it runs from one gate to another, at the usual distance.
    2. A gate counts if enough of those pass it.
    3. Gates that excursions join are of one side road, unless the map has a road there.
    """
    found, lateral_m = [], column(group, "lateral_m")
    for side in (lateral_m > 0, lateral_m < 0):
        rows = group.filter(side)
        if trips_in(rows) < MIN_TRIPS:
            continue
        tracks = Lines.from_table(rows)
        places, gates = density_peaks(np.r_[tracks.firsts, tracks.lasts], BANDWIDTH_M, GATE_M)
        gates = gates.reshape(2, -1)
        counts = _counted(rows, gates, len(places))
        if not counts.any():
            continue
        road = component_labels(gates[0, counts], gates[1, counts], len(places))
        for number in np.unique(road[gates[0, counts]]):
            is_near = ((gates >= 0) & (road[gates] == number)).any(axis=0)
            own = counts & is_near
            apart_m = np.median(np.abs(lateral_m[side][own]))
            if np.median(column(rows, "mapped_m")[own]) > min(MAPPED_M, MAPPED_SHARE * apart_m):
                others = {"other_side_share": (~side).mean(), "typical_share": own.sum() / is_near.sum()}
                found += _describe(rows.filter(own), places, gates[:, own], others)
    return found


def _counted(rows: pa.Table, gates: Array, count: int) -> Array:
    counts, apart_m = (gates >= 0).all(axis=0) & (gates[0] != gates[1]), np.abs(column(rows, "lateral_m"))
    trip = np.unique(column(rows, "trip"), return_inverse=True)[1]
    while counts.any():
        trips = np.bincount(np.unique(gates[:, counts] * len(rows) + trip[counts]) // len(rows), minlength=count)
        is_gate = trips >= max(MIN_TRIPS, MIN_GATE_SHARE * trips.max())
        still = counts & is_gate[gates].all(axis=0)
        if still.any():
            still &= np.abs(apart_m - np.median(apart_m[still])) <= LEVEL_M + 0.2 * apart_m
        if (still == counts).all():
            break
        counts = still
    return counts


def _describe(rows: pa.Table, places: Array, gates: Array, others: dict[str, float]) -> list[dict[str, Any]]:
    tracks, (used, gates) = Lines.from_table(rows), np.unique(gates, return_inverse=True)
    # Each excursion measures the distance between its two gates, which puts all of them in order along the road.
    incidence = np.eye(len(used))[gates[1]] - np.eye(len(used))[gates[0]]
    gate_m = np.linalg.solve(incidence.T @ incidence + 1, incidence.T @ tracks.length_m).round(3)
    gate_m, places, order = gate_m - gate_m.min(), places[used], np.argsort(gate_m)
    line = _fitted_line(tracks, gate_m[gates], places[order[[0, -1]]])
    if line is None:
        return []

    speed_ratio = column(rows, "speed_mps") / np.maximum(column(rows, "main_speed_mps"), 1)
    each = {name: np.abs(column(rows, name)) for name in ("lateral_m", "jump_m", "wobble_m", "speed_mps", "noise_m")}
    each |= {"speed_ratio": speed_ratio, "excursion_m": tracks.length_m}
    median = dict(zip(each, np.median(list(each.values()), axis=1).tolist(), strict=True))
    middle = np.argsort(gate_m[gates].sum(axis=0), kind="stable")[len(rows) // 2]
    seen_in = evidence(rows)
    passes = max(int(column(rows, "passes")[middle]), seen_in["trips"])
    measures = others | median | {
        "trips": seen_in["trips"], "share": seen_in["trips"] / passes, "apart_m": median["lateral_m"],
        "apart_spread_m": column(rows, "lateral_m").std(), "slowed_share": (speed_ratio < 0.85).mean(),
        "jump_in_noise": median["jump_m"] / max(median["noise_m"], 0.5),
        "gate_spread_m": norm(offsets_m(np.r_[tracks.firsts, tracks.lasts], places[gates.ravel()])).mean(),
    }  # fmt: skip
    segments, seen = np.unique(flatten(rows, "segment_ids")[1], return_counts=True)
    passing, moves = [(gates == number).any(axis=0) for number in order], rows.select(["trip", "time"])
    return [{
        **{name: rows[name][middle].as_py() for name in ("segment_id", "forward", "offset_m")}, **seen_in,
        "segment_ids": segments[seen >= min(2, seen.max())].tolist(), "passes": passes,
        "side": "left" if column(rows, "lateral_m")[0] > 0 else "right", "apart_m": round(measures["apart_m"], 1),
        "speed_mps": round(measures["speed_mps"], 1), "length_m": line.length_m[0], "geometry": line.shapes()[0],
        "features": [round(float(measures[name]), 4) for name in FEATURES],
        "gates": [gate(places[n], moves.filter(on), gates[0, on] == n) for n, on in zip(order, passing, strict=True)],
    }]  # fmt: skip


def _fitted_line(tracks: Lines, ends_m: Array, ends: Array) -> Lines | None:
    """The mean of the tracks between the first gate and the last, without their moves across; if they agree on one."""
    first, end = np.ceil((ends_m[0] + CROSSING_M) / STEP_M), np.floor((ends_m[1] - CROSSING_M) / STEP_M) + 1
    track, step = spread(first.astype(np.int64), np.maximum(end - first, 0).astype(np.int64))
    share = (step * STEP_M - ends_m[0, track]) / (ends_m[1] - ends_m[0])[track]
    lonlat, heading = tracks.locate(track, share * tracks.length_m[track])
    steps, at, counts = np.unique(step, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(at, axis, len(steps)) for axis in lonlat.T]) / counts[:, None]
    if (np.bincount(at, np.abs(cross(heading, offsets_m(means[at], lonlat)))) > MAX_SCATTER_M * counts).any():
        return None
    means = means[counts >= min(3, counts.max(initial=0))]  # no part may be one trip's own track
    if len(means) > 1:
        means = smoothed(Lines(means, np.array([0, len(means)])), SMOOTH_M).lonlat
    return Lines.from_shapes(np.array([shapely.LineString(np.r_[ends[:1], means, ends[1:]].round(7))]))
