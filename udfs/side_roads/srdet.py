"""SRDet's features, access points and side roads for sections: main roads between their junctions with each other."""

from typing import Any

import numpy as np
import pyarrow as pa
import shapely
from scipy.spatial import KDTree

from udfs.arrays import Tables, column, shapes_of
from udfs.geometry.frames import dot, moved, norm, offsets_m
from udfs.geometry.lines import Lines
from udfs.geometry.nearest import nearest_places
from udfs.kernel import Array
from udfs.network.turns import ranks_of
from udfs.side_roads.candidates import CANDIDATES
from udfs.side_roads.evidence import MIN_TRIPS, evidence, groups_in, table_of, trips_in
from udfs.side_roads.gates import density_peaks, gate

FEATURES = ("LS", "CU", "FC", "OW", "FR", "SD", "MS", "SSR", "RR", "D", "KD")  # the paper's Table 2
BANDWIDTH_M = 10
GATE_M = 20  # the paper's 10 m holds under half of a gate's mutation points, at a fix in 3 s
RIPLEY_M = np.arange(5.0, 55, 5)
CORRIDOR_M = 30  # the width of the area in which mutation points would lie by chance
MIN_GATE_SHARE = 0.2
REACH_M = 100


def describe_sections(sections: pa.Table) -> Tables:
    """A candidate for each direction of each section, which lists its `segments` and its `changes`."""
    found = []
    both = groups_in(sections, "segments", ["segment_id"]), groups_in(sections, "changes", ["time", "trip", "geometry"])
    for segments, changes in zip(*both, strict=True):
        merged = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(shapes_of(segments))))
        line, parts = Lines.from_shapes(merged[[shapely.length(merged).argmax()]]), Lines.from_table(segments)
        middles, headings = parts.locate(np.arange(len(parts)), parts.length_m / 2)
        along_m = nearest_places(middles, line, REACH_M).along_m
        agrees = dot(headings, line.locate(np.zeros(len(parts), np.int64), along_m)[1]) > 0
        is_along = agrees[np.searchsorted(column(segments, "segment_id"), column(changes, "segment_id"))] == column(
            changes, "forward"
        )
        for is_back in (False, True):
            own, order = changes.filter(is_along != is_back), np.argsort(-along_m if is_back else along_m)
            if trips_in(own) >= MIN_TRIPS:
                found.append(
                    _describe(
                        line.take(np.zeros(1, np.int64), is_back), segments.take(order), (agrees != is_back)[order], own
                    )
                )
    return {"candidates": table_of(found, CANDIDATES)}


def ripley(xy: Array, area_m2: float) -> tuple[float, float]:
    """The distance at which Equation 3 most exceeds what chance would give, and by how much."""
    tree = KDTree(xy)
    pairs = tree.count_neighbors(tree, RIPLEY_M) - len(xy)
    excess = np.sqrt(area_m2 * pairs / (np.pi * len(xy) * (len(xy) - 1))) - RIPLEY_M
    return RIPLEY_M[excess.argmax()], excess.max()


def _describe(line: Lines, segments: pa.Table, forward: Array, changes: pa.Table) -> dict[str, Any]:
    """The segments are in the order of travel, and have their `traffic` by direction."""
    lonlat, length_m = shapely.get_coordinates(shapes_of(changes)), line.length_m[0]
    traffic = [
        t
        for way, each in zip(forward, segments["traffic"].to_pylist(), strict=True)
        for t in each
        if t["forward"] == way
    ]
    passes, speeds = max(t["trips"] for t in traffic), [t["speed_mps"] or 0 for t in traffic]
    features = (
        length_m, length_m / max(norm(offsets_m(line.firsts, line.lasts))[0], 1), np.median(ranks_of(segments)),
        column(segments, "oneway").mean(), passes,
        (traffic[-1]["last_speed_mps"] or speeds[-1]) - (traffic[0]["first_speed_mps"] or speeds[0]),
        np.average(speeds, weights=[t["fixes"] for t in traffic]), (column(changes, "fixes") <= 3).mean(),
        (column(changes, "to_speed_mps") < column(changes, "from_speed_mps")).mean(),
        *ripley(offsets_m(lonlat[:1], lonlat), CORRIDOR_M * length_m),
    )  # fmt: skip
    places, peak = density_peaks(lonlat, BANDWIDTH_M, GATE_M)
    is_out, trips = (
        column(changes, "kind") == "main_to_side",
        np.array([trips_in(changes, peak == n) for n in range(len(places))]),
    )
    gate_m = nearest_places(places, line, REACH_M).along_m
    kept = [n for n in np.argsort(gate_m) if trips[n] >= max(MIN_TRIPS, MIN_GATE_SHARE * trips.max())]
    gates = [gate(places[n], changes.filter(peak == n), is_out[peak == n]) for n in kept]
    changes = changes.filter(np.isin(peak, kept)) if gates else changes
    is_out = column(changes, "kind") == "main_to_side"
    left_m, speed_mps = (
        np.median(np.where(is_out, column(changes, f"to_{name}"), column(changes, f"from_{name}")))
        for name in ("lateral_m", "speed_mps")
    )

    # It is drawn on from a gate that leads out, and back from one that leads in, as far as another gate or the end.
    from_m = gate_m[kept[0]] if gates and (gates[0]["kind"] == "main_to_side" or len(gates) > 1) else 0
    to_m = gate_m[kept[-1]] if gates and (gates[-1]["kind"] == "side_to_main" or len(gates) > 1) else length_m
    along_m = np.linspace(from_m, to_m, 2 + int((to_m - from_m) / 15))
    feet, headings = line.locate(np.zeros(len(along_m), np.int64), along_m)
    return {
        "segment_id": segments["segment_id"][0].as_py(), "forward": bool(forward[0]), "offset_m": from_m,
        "segment_ids": sorted(segments["segment_id"].to_pylist()), **evidence(changes), "passes": passes,
        "side": "left" if left_m > 0 else "right", "apart_m": round(abs(left_m), 1), "length_m": to_m - from_m,
        "speed_mps": round(speed_mps, 1),
        "features": [round(float(value), 4) for value in features], "gates": gates,
        "geometry": shapely.LineString(moved(feet, left_m * headings[:, ::-1] * (-1, 1)).round(7)),
    }  # fmt: skip
