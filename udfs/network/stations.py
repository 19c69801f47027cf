"""Stations: evenly spaced places along segments, linked along their strokes.

A station is passed in two directions, `2 * station` along its segment's geometry and `2 * station + 1` against it.
What a direction sees to its left is what the other sees to its right, so a direction also names a side.
"""

from typing import NamedTuple

import numpy as np

from udfs.arrays import spread, starts_of
from udfs.geometry.lines import Lines
from udfs.kernel import Array


class Stations(NamedTuple):
    """Segment `s` has the stations `starts[s]:starts[s + 1]`, each standing for `length_m` of it."""

    starts: Array
    segment: Array
    lonlat: Array
    heading: Array
    length_m: Array

    def at(self, segments: Array, along_m: Array) -> Array:
        """The station that stands for a place on a segment."""
        first, last = self.starts[segments], self.starts[segments + 1] - 1
        return np.clip(first + (along_m / np.maximum(self.length_m[first], 1e-9)).astype(np.int64), first, last)

    @property
    def entries(self) -> Array:
        """The direction in which each edge starts."""
        return np.column_stack([2 * self.starts[:-1], 2 * self.starts[1:] - 1]).ravel()

    def onward(self, continuations: Array) -> Array:
        """For each direction, the next one along its stroke, or -1."""
        directions = np.arange(2 * len(self.segment))
        following = directions + np.where(directions & 1, -2, 2)
        entries = self.entries
        following[entries[np.arange(len(entries)) ^ 1] ^ 1] = np.where(continuations >= 0, entries[continuations], -1)
        return following


def place_stations(lines: Lines, spacing_m: float) -> Stations:
    """At least one station on each line."""
    counts = np.maximum(np.rint(lines.length_m / spacing_m), 1).astype(np.int64)
    segment, place = spread(np.zeros_like(counts), counts)
    length_m = (lines.length_m / counts)[segment]
    return Stations(starts_of(counts), segment, *lines.locate(segment, (place + 0.5) * length_m), length_m)
