"""The small loops of a network: roundabouts, traffic islands and short medians."""

import numpy as np

from udfs.arrays import least_of_each
from udfs.geometry.frames import cross, offsets_m
from udfs.geometry.lines import Lines
from udfs.kernel import Array, kernel
from udfs.network.turns import Turns

MAX_LOOP_M = 900
LOOP = ("perimeter_m", "compactness", "width_m", "corner_deg", "edges")


def loops_to_the_left(lines: Lines, turns: Turns) -> Array:
    """A row of `LOOP` for each edge: the loop that keeping left closes, or zeros if that is no small one."""
    leftmost = turns.where(least_of_each(turns.source, -turns.turn_deg, turns.target))
    following, corner_deg = np.full(2 * len(lines), -1), np.zeros(2 * len(lines))
    following[leftmost.source], corner_deg[leftmost.source] = leftmost.target, np.abs(leftmost.turn_deg)
    owner = lines.owner[lines.spans]
    swept = cross(offsets_m(lines.firsts[owner], lines.lonlat[lines.spans]), lines.span_vectors) / 2
    bulge_m2 = np.bincount(owner, swept, len(lines))
    return _loops(following, corner_deg, lines.length_m, offsets_m(lines.firsts, lines.lasts), bulge_m2)


@kernel
def _loops(following: Array, corner_deg: Array, length_m: Array, chords: Array, bulge_m2: Array) -> Array:
    found = np.zeros((len(following), len(LOOP)), np.float32)
    for start in range(len(following)):
        edge, edges = start, 0
        east = north = area_m2 = perimeter_m = sharpest_deg = 0.0
        while edge >= 0 and perimeter_m <= MAX_LOOP_M and (edge != start or edges == 0):
            line, sign = edge >> 1, 1 - 2 * (edge & 1)
            area_m2 += sign * (bulge_m2[line] + (east * chords[line, 1] - north * chords[line, 0]) / 2)
            east, north = east + sign * chords[line, 0], north + sign * chords[line, 1]
            perimeter_m, sharpest_deg = perimeter_m + length_m[line], max(sharpest_deg, corner_deg[edge])
            edge, edges = following[edge], edges + 1
        if edge == start and perimeter_m <= MAX_LOOP_M and area_m2 > 0:
            compactness, width_m = 4 * np.pi * area_m2 / perimeter_m**2, 2 * area_m2 / perimeter_m
            found[start] = (perimeter_m, compactness, width_m, sharpest_deg, float(edges))
    return found
