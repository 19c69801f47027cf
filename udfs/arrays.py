"""Small NumPy and Arrow idioms that every subject uses."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from udfs.geometry.boxes import bbox_column
from udfs.kernel import Array

Tables = Mapping[str, pa.Table]
CHUNK_BYTES = 64 << 20


def column(table: pa.Table, name: str) -> Array:
    """A column as a NumPy array."""
    return table[name].to_numpy(zero_copy_only=False)


def columns(table: pa.Table, names: Iterable[str]) -> dict[str, Any]:
    """Columns by name, to be carried into another table."""
    return {name: table[name] for name in names}


def shapes_of(table: pa.Table) -> Array:
    """The `geometry` column as Shapely objects."""
    return shapely.from_wkb(column(table, "geometry"))


def geometry_columns(shapes: Array) -> dict[str, pa.Array]:
    """The `geometry` and `bbox` columns of some shapes."""
    bounds = shapely.bounds(shapes).reshape(-1, 4)
    return {
        "geometry": pa.array(shapely.to_wkb(shapes), pa.binary()),
        "bbox": bbox_column(bounds),
    }


def records_in(values: pa.ChunkedArray, dtype: np.dtype) -> tuple[Array, Array]:
    """A copy of the records that a binary column holds, and where each row's start."""
    parts = [np.empty(0, np.uint8)]
    for chunk in filter(len, values.cast(pa.large_binary()).chunks):
        _, offsets, data = chunk.buffers()
        first, end = np.frombuffer(offsets, np.int64)[[chunk.offset, chunk.offset + len(chunk)]]
        parts.append(np.frombuffer(data, np.uint8)[first:end])
    return np.concatenate(parts).view(dtype), starts_of(pc.binary_length(values).to_numpy() // dtype.itemsize)


def starts_of(counts: Array) -> Array:
    """Where each of some runs starts, given their lengths, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def run_starts(keys: Array) -> Array:
    """Where each run of equal keys starts, and where the last one ends."""
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [len(keys) > 0]]))


def least_of_each(groups: Array, *keys: Array) -> Array:
    """For each group in ascending order, the position of its member with the least key; later keys break ties."""
    order = np.lexsort((*reversed(keys), groups))
    return order[run_starts(groups[order])[:-1]]


def spread(firsts: Array, counts: Array) -> tuple[Array, Array]:
    """Every member of the ranges `first .. first + count`: the number of its range, and its value."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (firsts - starts_of(counts)[:-1])[owner]


def equal_pairs(left: Array, right: Array) -> tuple[Array, Array]:
    """Every pair of positions at which the two arrays hold the same key, ordered by left and then by right."""
    order = np.argsort(right, kind="stable")
    ordered = right[order]
    firsts = np.searchsorted(ordered, left)
    in_left, in_order = spread(firsts, np.searchsorted(ordered, left, side="right") - firsts)
    return in_left, order[in_order]


def distinct_lists(groups: Array, values: Array, count: int) -> pa.ListArray:
    """For each of `count` groups, its distinct values in ascending order."""
    order = np.lexsort((values, groups))
    groups, values = groups[order], values[order]
    fresh = np.ones(len(order), bool)
    fresh[1:] = (groups[1:] != groups[:-1]) | (values[1:] != values[:-1])
    return pa.ListArray.from_arrays(starts_of(np.bincount(groups[fresh], minlength=count)), values[fresh])


def blanks(count: int, kind: pa.DataType) -> pa.Array:
    """Nulls; or empty lists, since the time that Spark takes to hand over a run of null lists grows with its square."""
    return pa.array([[]] * count, kind) if pa.types.is_list(kind) else pa.nulls(count, kind)


def flatten(table: pa.Table, name: str) -> tuple[Array, pa.Array]:
    """The items of a list column, and the row of each."""
    lists = table[name].combine_chunks()
    return lists.value_parent_indices().to_numpy(), lists.flatten()


def in_chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Batches gathered into tables of about `CHUNK_BYTES`."""
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= CHUNK_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if size:
        yield pa.Table.from_batches(held)
