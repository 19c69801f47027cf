"""Fixes bundled by trip and file. The lake keeps its GPS in this form."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conf.tables import ID
from udfs.arrays import column, in_chunks, run_starts, starts_of
from udfs.kernel import Array, kernel
from udfs.matching.fixes import FIX, from_bytes, to_bytes

BUNDLES = pa.schema({"source": ID, "count": ID, "first": ID, "last": ID, "fixes": pa.binary()})  # after `trip_id`


def bundle(rows: pa.Table) -> pa.Table:
    """From rows of `trip_id`, `source`, `time` in microseconds, `lon`, `lat` and `accuracy_m`."""
    trip, source = pc.dictionary_encode(rows["trip_id"].combine_chunks()).indices.to_numpy(), column(rows, "source")
    files = run_starts(source)
    key = pd.factorize(np.repeat(pd.factorize(source[files[:-1]])[0] << 32, np.diff(files)) + trip)[0]
    starts = starts_of(np.bincount(key))
    fixes, some_row = _gathered(key, starts, *(column(rows, name) for name in ("time", "lon", "lat", "accuracy_m")))
    return _described(rows.select(["trip_id", "source"]).take(some_row), fixes, starts)


@kernel
def _gathered(key: Array, starts: Array, time: Array, lon: Array, lat: Array, accuracy_m: Array) -> tuple[Array, Array]:
    """The rows as fixes, in order of key; and a row of each key."""
    fixes, free, some_row = np.zeros(len(key), FIX), starts.copy(), np.empty(len(starts) - 1, np.int64)
    for row in range(len(key)):
        fix = fixes[free[key[row]]]
        fix.time, fix.lon, fix.lat, fix.accuracy_m = time[row], lon[row], lat[row], accuracy_m[row]
        free[key[row]], some_row[key[row]] = free[key[row]] + 1, row
    return fixes, some_row


def without_older(batches: Iterable[pa.RecordBatch], time: int) -> Iterator[pa.RecordBatch]:
    """Bundles without their fixes from before a time."""
    for bundles in in_chunks(batches):
        fixes, starts = from_bytes(bundles["fixes"])
        stays = fixes["time"] >= time
        counts = np.add.reduceat(stays, starts[:-1], dtype=np.int64)
        left = bundles.select(["trip_id", "source"]).filter(counts > 0)
        yield from _described(left, fixes[stays], starts_of(counts[counts > 0])).to_batches()


def whole_trips(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Chunks of bundles, which arrive in order of trip, with no trip in two chunks."""
    held = None
    for chunk in in_chunks(batches):
        rows = chunk if held is None else pa.concat_tables([held, chunk])
        last_trip = run_starts(column(rows, "trip_id"))[-2]
        held = rows[last_trip:]
        if last_trip:
            yield rows[:last_trip]
    if held is not None:
        yield held


def _described(keys: pa.Table, fixes: Array, starts: Array) -> pa.Table:
    first, last = (each.reduceat(fixes["time"], starts[:-1]) for each in (np.minimum, np.maximum))
    return pa.table([*keys.columns, np.diff(starts), first, last, to_bytes(fixes, starts)], ["trip_id", *BUNDLES.names])
