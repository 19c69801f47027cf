"""Access points as the density peaks of the places where vehicles cross over, typed by the paper's MP index."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy.spatial import KDTree

from udfs.geometry.frames import moved, norm, offsets_m
from udfs.kernel import Array
from udfs.side_roads.evidence import evidence

SQUARE_M = 3
SEPARATION_M = 60
ONLY_OUT, ONLY_BACK = 0.9, 0.1  # the paper's MAT and MIT


def density_peaks(lonlat: Array, bandwidth_m: float, reach_m: float) -> tuple[Array, Array]:
    """The places of greatest Gaussian density that lie apart, and each point's peak: the nearest in reach, or -1."""
    xy = offsets_m(lonlat[:1], lonlat)
    distinct, counts = np.unique(np.rint(xy / SQUARE_M) @ [1, 1j], return_counts=True)  # far quicker than by rows
    squares = np.column_stack([distinct.real, distinct.imag]) * SQUARE_M
    tree = KDTree(squares)
    near = tree.sparse_distance_matrix(tree, SEPARATION_M, output_type="ndarray")
    density = np.bincount(near["i"], counts[near["j"]] * np.exp(-0.5 * (near["v"] / bandwidth_m) ** 2))
    rank = np.argsort(np.argsort(density.round(9), kind="stable"))
    peaks = squares[np.bincount(near["i"], rank[near["j"]] > rank[near["i"]]) == 0]
    for _ in range(3):  # a peak is a data point; the mean around it is nearer the truth
        apart_m, peak = KDTree(peaks).query(xy)
        is_near = apart_m <= reach_m
        members = np.bincount(peak[is_near], minlength=len(peaks))[:, None]
        sums = np.column_stack([np.bincount(peak[is_near], axis[is_near], len(peaks)) for axis in xy.T])
        peaks = np.where(members > 0, sums / np.maximum(members, 1), peaks)
    return moved(lonlat[:1], peaks), np.where(norm(xy - peaks[peak]) <= reach_m, peak, -1)


def gate(lonlat: Array, moves: pa.Table, is_out: Array) -> dict[str, Any]:
    """An access point, from the moves through it and whether each leaves the main road."""
    share = is_out.mean()
    kind = "main_to_side" if share >= ONLY_OUT else "side_to_main" if share <= ONLY_BACK else "both"
    return {"kind": kind, "lon": round(lonlat[0], 7), "lat": round(lonlat[1], 7), **evidence(moves)}
