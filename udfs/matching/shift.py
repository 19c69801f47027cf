"""Whether GPS would fit the roads far better if all of it were moved alike."""

import numpy as np
from scipy.ndimage import binary_dilation
from scipy.signal import fftconvolve

from udfs.geometry.frames import norm, offsets_m
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.network.stations import place_stations

SQUARE_M, WINDOW_M, MAX_SHIFT_M, MIN_SHIFT_M = 10, 4000, 1500, 60
MIN_SQUARES, MIN_BREADTH_M = 60, 40  # a short or straight track fits many roads
MIN_FIT, MAX_FIT_UNMOVED = 0.75, 0.7  # the second as a share of the first


def busiest_place(lonlat: Array) -> Array:
    """The middle of the fixes in the square of a twentieth of a degree that has the most."""
    _, square, counts = np.unique(np.floor(lonlat * 20), axis=0, return_inverse=True, return_counts=True)
    return np.median(lonlat[square == counts.argmax()], axis=0, keepdims=True)


def steady_shift_m(lonlat: Array, roads: Lines, centre: Array) -> float | None:
    """How far off the fixes around a centre are, if one shift would put most on roads and they are not now."""
    fixes, road = (
        _squares(lonlat, centre, WINDOW_M),
        _squares(place_stations(roads, SQUARE_M / 2).lonlat, centre, WINDOW_M + MAX_SHIFT_M),
    )
    if fixes.sum() < MIN_SQUARES or np.linalg.eigvalsh(np.cov(np.nonzero(fixes)))[0] * SQUARE_M**2 < MIN_BREADTH_M**2:
        return None
    fit = fftconvolve(binary_dilation(road, np.ones((3, 3))), fixes[::-1, ::-1], "valid") / fixes.sum()
    middle = len(fit) // 2
    shift_m = norm((np.array([np.unravel_index(fit.argmax(), fit.shape)]) - middle) * float(SQUARE_M))[0]
    is_shifted = shift_m >= MIN_SHIFT_M and fit.max() >= MIN_FIT and fit[middle, middle] < MAX_FIT_UNMOVED * fit.max()
    return shift_m if is_shifted else None


def _squares(lonlat: Array, centre: Array, reach_m: float) -> Array:
    edges = np.arange(-reach_m, reach_m + 1, SQUARE_M)
    return 1.0 * (np.histogramdd(offsets_m(centre, lonlat), (edges, edges))[0] > 0)
