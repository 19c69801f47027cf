"""Fixes as records. A trip travels through Spark as the bytes of an array of them."""

import numpy as np
import pyarrow as pa

from udfs.arrays import records_in
from udfs.kernel import Array

STATUSES = (
    "matched",
    "inaccurate",
    "duplicate",
    "impossible_speed",
    "stay",
    "isolated",
    "stray",
    "off_road",
    "outside",
)
MATCHED, INACCURATE, DUPLICATE, IMPOSSIBLE_SPEED, STAY, ISOLATED, STRAY, OFF_ROAD, OUTSIDE = range(len(STATUSES))

# A run is a part of a trip with no gap. Only its key fixes, which lie some way apart, enter the Markov model.
FIX = np.dtype([
    ("time", "i8"), ("lon", "f8"), ("lat", "f8"), ("accuracy_m", "f4"), ("status", "u1"), ("is_key", "?"),
    ("starts_run", "?"),
], align=True)  # fmt: skip

# `progress_m` is the distance along the route since the start of the fix's stretch: a part of a run with no break.
# `margin` is how much dearer the best path is that puts the fix on another road.
MATCH = np.dtype([
    ("offset_m", "f8"), ("lateral_m", "f8"), ("progress_m", "f8"), ("margin", "f4"), ("edge", "i4"), ("stretch", "i4"),
    ("status", "u1"),
], align=True)  # fmt: skip
SECOND = 1_000_000


def to_bytes(fixes: Array, starts: Array) -> pa.Array:
    """One binary value for each run of fixes."""
    buffers = [None, pa.py_buffer(starts * FIX.itemsize), pa.py_buffer(fixes.view(np.uint8))]
    return pa.Array.from_buffers(pa.large_binary(), len(starts) - 1, buffers).cast(pa.binary())


def from_bytes(values: pa.ChunkedArray) -> tuple[Array, Array]:
    """All the fixes of a binary column, and where each row's start."""
    return records_in(values, FIX)
