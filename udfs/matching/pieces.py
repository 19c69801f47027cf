"""From bundles of fixes to pieces of trips, each small enough for one task.

A piece owns its core. It also carries some fixes on either side, so that neighbouring pieces agree where they meet.
"""

import numpy as np
import pyarrow as pa
import shapely

from conf.settings import Cleaning
from conf.tables import BBOX, COUNT, FLAG, REAL
from udfs.arrays import column, run_starts, spread, starts_of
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
    "piece": COUNT, "is_whole": FLAG, "core_first": COUNT, "core_end": COUNT, "reach_m": REAL, "fixes": pa.binary(),
    "bbox": BBOX,
})  # fmt: skip


def cut_pieces(bundles: pa.Table, cleaning: Cleaning, area: shapely.Geometry | None = None) -> pa.Table:
    """The cleaned pieces of whole trips, given their bundles in order of trip."""
    fixes, starts = from_bytes(bundles["fixes"])
    trip_rows = run_starts(column(bundles, "trip_id"))
    starts = starts[trip_rows]
    _sort_trips(fixes, starts)
    is_outside = slice(0) if area is None else ~shapely.intersects_xy(area, fixes["lon"], fixes["lat"])
    fixes["accuracy_m"][is_outside] = np.inf  # so that cleaning passes over them
    clean(fixes, starts, Limits(**{name: float(limit) for name, limit in cleaning}))
    fixes["status"][is_outside] = OUTSIDE

    cores = _core_starts(fixes, starts)
    trip = np.searchsorted(starts, cores[:-1], side="right") - 1
    firsts, ends, reaches, boxes = _surroundings(fixes, cores)
    piece_starts = np.searchsorted(cores, starts)
    return pa.table({
        "trip_id": bundles["trip_id"].take(trip_rows[trip]),
        "piece": (np.arange(len(trip)) - piece_starts[trip]).astype(np.int32),
        "is_whole": np.diff(piece_starts)[trip] == 1,
        "core_first": (cores[:-1] - firsts).astype(np.int32), "core_end": (cores[1:] - firsts).astype(np.int32),
        "reach_m": reaches,
        "fixes": to_bytes(fixes.take(spread(firsts, ends - firsts)[1]), starts_of(ends - firsts)),
        "bbox": pa.StructArray.from_arrays(list(boxes), fields=list(BBOX)),
    })  # fmt: skip


def _sort_trips(fixes: Array, starts: Array) -> None:
    """Order each trip by time; and by all else where times repeat, so that the order of the input cannot matter."""
    trip = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    for disordered in np.unique(trip[1:][(np.diff(fixes["time"]) <= 0) & (trip[1:] == trip[:-1])]):
        own = fixes[starts[disordered] : starts[disordered + 1]]
        own[:] = own.take(np.lexsort((own["lat"], own["lon"], own["accuracy_m"], own["time"])))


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
    for piece in range(count):
        if _is_inside_run(fixes, firsts[piece]):
            firsts[piece] = _overlap(fixes, firsts[piece], -1)
        if _is_inside_run(fixes, ends[piece]):
            ends[piece] = _overlap(fixes, ends[piece], 1) + 1
        own = fixes[firsts[piece] : ends[piece]]
        used = own[own["status"] == MATCHED]
        reaches[piece] = _longest_reach_m(own[own["is_key"]])
        used = used if len(used) else own[:1]
        boxes[:, piece] = used["lon"].min(), used["lat"].min(), used["lon"].max(), used["lat"].max()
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
def _longest_reach_m(keys: Array) -> float:
    longest, run_start = 0.0, 0
    for k in range(len(keys)):
        run_start = k if keys[k].starts_run else run_start
        for before in range(max(run_start, k - 1 - MAX_STRAYS), k):
            longest = max(longest, reach_m(apart_m(keys[before], keys[k]), (keys[k].time - keys[before].time) / SECOND))
    return longest
