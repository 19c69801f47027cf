"""Smooth lines."""

import numpy as np
import shapely

from udfs.geometry.lines import Lines
from udfs.kernel import Array, kernel

TOLERANCE_DEG = 4e-6  # under half a metre


def smoothed(lines: Lines, over_m: float) -> Lines:
    """Each line averaged over about that distance, with its ends kept and its needless vertices dropped."""
    lonlat = _averaged(lines.lonlat, lines.along_m, lines.starts, over_m)
    return Lines.from_shapes(shapely.simplify(Lines(lonlat, lines.starts).shapes(), TOLERANCE_DEG))


@kernel
def _averaged(lonlat: Array, along_m: Array, starts: Array, over_m: float) -> Array:
    averaged = lonlat.copy()
    for line in range(len(starts) - 1):
        first, last = starts[line], starts[line + 1] - 1
        for vertex in range(first + 1, last):
            reach_m = min(over_m, along_m[vertex], along_m[last] - along_m[vertex]) + 1e-9
            low = first + np.searchsorted(along_m[first:vertex], along_m[vertex] - reach_m)
            high = vertex + np.searchsorted(along_m[vertex : last + 1], along_m[vertex] + reach_m)
            east = north = total = 0.0
            for other in range(low, high):
                weight = 1 - abs(along_m[other] - along_m[vertex]) / reach_m
                east, north, total = east + weight * lonlat[other, 0], north + weight * lonlat[other, 1], total + weight
            averaged[vertex] = (east / total, north / total)
    return averaged
