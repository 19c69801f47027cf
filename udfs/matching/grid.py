"""The spans near each key fix. The globe is cut into squares, and only squares that hold a key fix get a list."""

from typing import NamedTuple

import numpy as np

from udfs.kernel import Array, Record, inline_kernel, kernel, lean_kernel

SQUARE_DEG = 0.0005
M_PER_DEG = 110_500  # at the least


class Grid(NamedTuple):
    """Fix `i` lies in `square[i]`, whose spans are `spans[starts[square]:starts[square + 1]]`, in ascending order."""

    square: Array
    starts: Array
    spans: Array


@kernel
def build_grid(fixes: Array, spans: Array, radius_m: float) -> Grid:
    """List for each square every span within `radius_m` of it, and a few more."""
    square, keys = np.zeros(len(fixes), np.int32), np.empty(len(fixes), np.int64)
    table, squares = np.full(1024, -1, np.int32), 0
    for i in range(len(fixes)):
        if fixes[i].is_key:
            row = int(np.floor(fixes[i].lat / SQUARE_DEG))
            key = _key(row, int(np.floor(fixes[i].lon / SQUARE_DEG)))
            slot = _slot(table, keys, key)
            if table[slot] < 0:
                table[slot], keys[squares] = squares, key
                squares += 1
            square[i] = table[slot]
            if squares * 4 > len(table):
                table = _rehashed(keys, squares, len(table) * 4)

    listed, count = np.empty((4 * squares + 1024, 2), np.int32), 0
    for span in range(len(spans)):
        end = _list_span(spans[span], span, radius_m, table, keys, listed, count)
        if end > len(listed):
            listed = np.concatenate((listed, np.empty((end, 2), np.int32)))
            _list_span(spans[span], span, radius_m, table, keys, listed, count)
        count = end
    starts = np.zeros(squares + 2, np.int64)
    for i in range(count):
        starts[listed[i, 0] + 2] += 1
    starts, members = np.cumsum(starts), np.empty(count, np.int32)
    for i in range(count):
        members[starts[listed[i, 0] + 1]] = listed[i, 1]
        starts[listed[i, 0] + 1] += 1
    return Grid(square, starts[:-1], members)


@inline_kernel
def _key(row: int, column: int) -> int:
    return (row << 32) + column


@inline_kernel
def _slot(table: Array, keys: Array, key: int) -> int:
    """Where a key is, or would go, in an open hash table of square numbers."""
    slot = ((key >> 32) * 0x9E3779B1 + (key & 0xFFFFFFFF) * 0x85EBCA6B) >> 9 & (len(table) - 1)
    while table[slot] >= 0 and keys[table[slot]] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def _rehashed(keys: Array, squares: int, size: int) -> Array:
    table = np.full(size, -1, np.int32)
    for square in range(squares):
        table[_slot(table, keys, keys[square])] = square
    return table


@lean_kernel
def _list_span(span: Record, number: int, radius_m: float, table: Array, keys: Array, out: Array, count: int) -> int:
    """Append (square, span) for each known square near the span, as far as `out` has room. Returns the room needed."""
    south, north = min(span.lat, span.lat + span.dlat), max(span.lat, span.lat + span.dlat)
    tall = radius_m / M_PER_DEG
    wide = tall / np.cos(np.radians(min(max(-south, north) + tall, 89.0)))
    for row in range(int(np.floor((south - tall) / SQUARE_DEG)), int(np.floor((north + tall) / SQUARE_DEG)) + 1):
        enters, leaves = 0.0, 1.0
        if span.dlat != 0:
            enters = min(max((row * SQUARE_DEG - tall - span.lat) / span.dlat, 0.0), 1.0)
            leaves = min(max(((row + 1) * SQUARE_DEG + tall - span.lat) / span.dlat, 0.0), 1.0)
        west = span.lon + min(enters * span.dlon, leaves * span.dlon) - wide
        east = span.lon + max(enters * span.dlon, leaves * span.dlon) + wide
        for column in range(int(np.floor(west / SQUARE_DEG)), int(np.floor(east / SQUARE_DEG)) + 1):
            square = table[_slot(table, keys, _key(row, column))]
            if square >= 0 and count < len(out):
                out[count, 0], out[count, 1] = square, number
            count += square >= 0
    return count
