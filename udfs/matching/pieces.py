"""From bundles of fixes to pieces of trips, each small enough for one task.

A piece owns its core. It also carries some fixes on either side, so that neighbouring pieces agree where they meet.
"""

import numpy as np
import pyarrow as pa
import shapely

from conf.settings import Cleaning
from conf.tables import BBOX, COUNT, FLAG, REAL
from udfs.arrays import column, run_starts, spread, starts_of
from udfs.geometry.boxes import bbox_column
from udfs.geometry.frames import apart_m
from udfs.kernel import Array, kernel, lean_kernel
from udfs.matching.cleaning import Limits, clean
from udfs.matching.fixes import MATCHED, OUTSIDE, SECOND, from_bytes, to_bytes
from udfs.matching.prices import MAX_STRAYS, reach_m

MAX_EXTENT_DEG = 0.2
MAX_FIXES = 20_000
OVERLAP_M, OVERLAP_KEYS = 1000, 8

# This follows `trip_id`.
PIECES = pa.schema({
    "piece": COUNT, "is_whole": FLAG, "core_first": COUNT, "core_end": COUNT, "count": COUNT, "reach_m": REAL,
    "fixes": pa.binary(),
    "bbox": BBOX,
})  # fmt: skip


def cut_pieces(bundles: pa.Table, cleaning: Cleaning, area: shapely.Geometry | None = None) -> pa.Table:
    """The cleaned pieces of whole trips, given their bundles in order of trip."""
    fixes, starts = from_bytes(bundles["fixes"])
    trip_rows = run_starts(column(bundles, "trip_id"))
    starts = starts[trip_rows]
    for trip in _disordered(fixes, starts):
        _sort(fixes[starts[trip] : starts[trip + 1]])
    is_outside = slice(0) if area is None else ~shapely.intersects_xy(area, fixes["lon"], fixes["lat"])
    fixes["accuracy_m"][is_outside] = np.inf  # so that cleaning passes over them
    clean(fixes, starts, Limits(**{name: float(limit) for name, limit in cleaning}))
    fixes["status"][is_outside] = OUTSIDE

    cores = _core_starts(fixes, starts)
    trip = np.searchsorted(starts, cores[:-1], side="right") - 1
    firsts, ends, reaches, boxes = _surroundings(fixes, cores)
    has_overlaps = (ends - firsts).sum() > len(fixes)
    fixes = fixes.take(spread(firsts, ends - firsts)[1]) if has_overlaps else fixes
    piece_starts = np.searchsorted(cores, starts)
    return pa.table({
        "trip_id": bundles["trip_id"].take(trip_rows[trip]),
        "piece": (np.arange(len(trip)) - piece_starts[trip]).astype(np.int32),
        "is_whole": np.diff(piece_starts)[trip] == 1,
        "core_first": (cores[:-1] - firsts).astype(np.int32), "core_end": (cores[1:] - firsts).astype(np.int32),
        "count": (ends - firsts).astype(np.int32), "reach_m": reaches,
        "fixes": to_bytes(fixes, starts_of(ends - firsts)),
        "bbox": bbox_column(boxes.T),
    })  # fmt: skip


@kernel
def _disordered(fixes: Array, starts: Array) -> Array:
    is_disordered = np.zeros(len(starts) - 1, np.bool_)
    for trip in range(len(is_disordered)):
        for i in range(starts[trip] + 1, starts[trip + 1]):
            is_disordered[trip] |= fixes[i].time <= fixes[i - 1].time
    return np.flatnonzero(is_disordered)


def _sort(trip: Array) -> None:
    """Order a trip by time; and by all else where times repeat, so that the order of the input cannot matter."""
    trip[:] = trip.take(np.lexsort((trip["lat"], trip["lon"], trip["accuracy_m"], trip["time"])))


@kernel
def _core_starts(fixes: Array, starts: Array) -> Array:
    cores = [0]
    for trip in range(len(starts) - 1):
        west, south, east, north = np.inf, np.inf, -np.inf, -np.inf
        for i in range(starts[trip], starts[trip + 1]):
            fix = fixes[i]
            if fix.is_key:
                is_first = west == np.inf
                west, south, east, north = (
                    min(west, fix.lon),
                    min(south, fix.lat),
                    max(east, fix.lon),
                    max(north, fix.lat),
                )
                if not is_first and (max(east - west, north - south) > MAX_EXTENT_DEG or i - cores[-1] >= MAX_FIXES):
                    cores.append(i)
                    west, south, east, north = fix.lon, fix.lat, fix.lon, fix.lat
        cores.append(starts[trip + 1])
    return np.array(cores)


@kernel
def _surroundings(fixes: Array, cores: Array) -> tuple[Array, Array, Array, Array]:
    """Each piece's first and end fix with the overlap; how far a search from it can reach; and its bounding box."""
    count = len(cores) - 1
    firsts, ends, reaches, boxes = cores[:-1].copy(), cores[1:].copy(), np.zeros(count), np.empty((4, count))
    trail = np.empty((MAX_STRAYS + 1, 2))
    for piece in range(count):
        if _is_inside_run(fixes, firsts[piece]):
            firsts[piece] = _overlap(fixes, firsts[piece], -1)
        if _is_inside_run(fixes, ends[piece]):
            ends[piece] = _overlap(fixes, ends[piece], 1) + 1
        own = fixes[firsts[piece] : ends[piece]]
        reaches[piece] = _longest_reach_m(own, trail)
        boxes[0, piece], boxes[1, piece], boxes[2, piece], boxes[3, piece] = _bounds(own)
    return firsts, ends, reaches, boxes


@lean_kernel
def _is_inside_run(fixes: Array, at: int) -> bool:
    return at < len(fixes) and fixes[at].is_key and not fixes[at].starts_run


@lean_kernel
def _overlap(fixes: Array, seam: int, step: int) -> int:
    """The key fix of the same run that lies far enough before or after a seam."""
    key, keys, metres, at = seam, 0, 0.0, seam + step
    while 0 <= at < len(fixes) and (metres < OVERLAP_M or keys < OVERLAP_KEYS):
        if fixes[at if step > 0 else at + 1].starts_run:
            break
        if fixes[at].is_key:
            key, keys, metres = at, keys + 1, metres + apart_m(fixes[key], fixes[at])
        at += step
    return key


@lean_kernel
def _bounds(fixes: Array) -> tuple[float, float, float, float]:
    """Of the fixes that cleaning kept, or else of the first."""
    west, south, east, north = np.inf, np.inf, -np.inf, -np.inf
    for fix in fixes:
        if fix.status == MATCHED:
            west, south, east, north = min(west, fix.lon), min(south, fix.lat), max(east, fix.lon), max(north, fix.lat)
    return (west, south, east, north) if west <= east else (fixes[0].lon, fixes[0].lat, fixes[0].lon, fixes[0].lat)


@lean_kernel
def _longest_reach_m(fixes: Array, trail: Array) -> float:
    """A step may pass over strays. `trail` is room for the metres and seconds of the last steps between key fixes."""
    longest, before, step = 0.0, -1, 0
    for i in range(len(fixes)):
        before = -1 if fixes[i].starts_run else before
        if fixes[i].is_key:
            if before < 0:
                trail[:] = 0.0
            else:
                step = (step + 1) % len(trail)
                trail[step, 0] = apart_m(fixes[before], fixes[i])
                trail[step, 1] = (fixes[i].time - fixes[before].time) / SECOND
                metres = seconds = 0.0
                for at in range(len(trail)):
                    metres, seconds = metres + trail[at, 0], seconds + trail[at, 1]
                longest = max(longest, reach_m(metres, seconds))
            before = i
    return longest
