"""Many lines as two flat arrays. A span is the straight stretch between two neighbouring vertices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from udfs.arrays import records_in, spread, starts_of
from udfs.geometry.boxes import bbox_column
from udfs.geometry.frames import norm, offsets_m, unit
from udfs.geometry.ids import position_ids, sequence_ids
from udfs.kernel import Array, kernel

WKB_LITTLE_ENDIAN, WKB_LINE = 1, 2
WKB_HEADER_BYTES, VERTEX = 9, np.dtype([("lon", "f8"), ("lat", "f8")])


@dataclass(frozen=True)
class Lines:
    """Line `i` has the vertices `lonlat[starts[i]:starts[i + 1]]`."""

    lonlat: Array
    starts: Array

    @classmethod
    def from_shapes(cls, shapes: Array) -> "Lines":
        """From Shapely lines or rings."""
        return cls(shapely.get_coordinates(shapes), starts_of(shapely.get_num_coordinates(shapes)))

    @classmethod
    def from_table(cls, table: pa.Table) -> "Lines":
        """From a `geometry` column of plain lines, whose WKB is a header and then an array of vertices."""
        vertices, starts = records_in(pc.binary_slice(table["geometry"], WKB_HEADER_BYTES, 1 << 30), VERTEX)
        return cls(vertices.view(np.float64).reshape(-1, 2), starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def owner(self) -> Array:
        """The line of each vertex."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def spans(self) -> Array:
        """The vertex at which each span starts."""
        return np.flatnonzero(self.owner[1:] == self.owner[:-1])

    @cached_property
    def span_vectors(self) -> Array:
        """Each span in metres east and north."""
        return offsets_m(self.lonlat[self.spans], self.lonlat[self.spans + 1])

    @cached_property
    def along_m(self) -> Array:
        """Each vertex's distance from the start of its line."""
        steps = np.zeros(len(self.lonlat))
        steps[self.spans + 1] = norm(self.span_vectors)
        return _running_sums(steps, self.starts)

    @property
    def length_m(self) -> Array:
        """The length of each line."""
        return self.along_m[self.starts[1:] - 1]

    @property
    def firsts(self) -> Array:
        """Where each line starts."""
        return self.lonlat[self.starts[:-1]]

    @property
    def lasts(self) -> Array:
        """Where each line ends."""
        return self.lonlat[self.starts[1:] - 1]

    def shapes(self) -> Array:
        """As Shapely lines."""
        return shapely.from_ragged_array(shapely.GeometryType.LINESTRING, self.lonlat, (self.starts,))

    def columns(self) -> dict[str, pa.Array]:
        """The `geometry` and `bbox` columns, which `from_table` reads."""
        offsets = self.starts * VERTEX.itemsize + np.arange(len(self.starts)) * WKB_HEADER_BYTES
        wkb = _as_wkb(np.ascontiguousarray(self.lonlat).view(np.uint8).ravel(), self.starts, offsets)
        geometry = pa.Array.from_buffers(pa.large_binary(), len(self), [None, *map(pa.py_buffer, (offsets, wkb))])
        boxes = np.hstack([each.reduceat(self.lonlat, self.starts[:-1]) for each in (np.minimum, np.maximum)])
        return {"geometry": geometry.cast(pa.binary()), "bbox": bbox_column(boxes)}

    def ids(self) -> Array:
        """A hash of each line's geometry."""
        return sequence_ids(position_ids(self.lonlat), self.starts)

    def between(self, firsts: Array, lasts: Array) -> tuple["Lines", Array]:
        """The lines from each first vertex to its last, which may lie before it; and their vertices' numbers here."""
        counts = np.abs(lasts - firsts) + 1
        line, place = spread(np.zeros_like(counts), counts)
        vertices = firsts[line] + place * np.sign(lasts - firsts)[line]
        return Lines(self.lonlat[vertices], starts_of(counts)), vertices

    def take(self, lines: Array, backward: Array | bool = False) -> "Lines":
        """Some of the lines, each reversed or not."""
        firsts, lasts = self.starts[lines], self.starts[lines + 1] - 1
        return self.between(np.where(backward, lasts, firsts), np.where(backward, firsts, lasts))[0]

    def cuts(self, is_cut: Array) -> tuple[Array, Array]:
        """The first and last vertex of each piece that cutting at the flagged vertices gives."""
        is_cut = is_cut.copy()
        is_cut[self.starts[:-1]] = is_cut[self.starts[1:] - 1] = True
        at = np.flatnonzero(is_cut)
        same_line = self.owner[at[:-1]] == self.owner[at[1:]]
        return at[:-1][same_line], at[1:][same_line]

    def without_repeats(self) -> "Lines":
        """Without each vertex that equals the one before it. A line may be left with a single vertex."""
        keep = np.ones(len(self.lonlat), bool)
        keep[self.spans + 1] = (self.lonlat[self.spans] != self.lonlat[self.spans + 1]).any(axis=1)
        return Lines(self.lonlat[keep], starts_of(np.bincount(self.owner[keep], minlength=len(self))))

    def locate(self, lines: Array, along_m: Array) -> tuple[Array, Array]:
        """The position at some distance along each given line, and the unit vector of its span there."""
        vertex = _vertices_before(self.along_m, self.starts, lines, along_m)
        span = vertex - lines
        share = (along_m - self.along_m[vertex]) / np.maximum(norm(self.span_vectors[span]), 1e-12)
        here, ahead = self.lonlat[vertex], self.lonlat[vertex + 1]
        return here + np.clip(share, 0, 1)[:, None] * (ahead - here), unit(self.span_vectors[span])

    def stretches(self, lines: Array, from_m: Array, to_m: Array) -> "Lines":
        """The part of each given line between two distances along it, the lesser first."""
        firsts, lasts = (_vertices_before(self.along_m, self.starts, lines, at_m) for at_m in (from_m, to_m))
        cut = self.between(firsts, lasts + 1)[0]
        cut.lonlat[cut.starts[:-1]], cut.lonlat[cut.starts[1:] - 1] = (self.locate(lines, m)[0] for m in (from_m, to_m))
        return cut

    def end_headings(self, over_m: float) -> tuple[Array, Array]:
        """The direction in which each line starts and ends, taken over some metres to smooth a kink."""
        every, reach = np.arange(len(self)), np.minimum(over_m, self.length_m / 2)
        after_start, before_end = self.locate(every, reach)[0], self.locate(every, self.length_m - reach)[0]
        return unit(offsets_m(self.firsts, after_start)), unit(offsets_m(before_end, self.lasts))


@kernel
def _as_wkb(vertex_bytes: Array, starts: Array, offsets: Array) -> Array:
    wkb = np.zeros(offsets[-1], np.uint8)
    for line in range(len(starts) - 1):
        at, first = offsets[line], offsets[line] - line * WKB_HEADER_BYTES
        wkb[at], wkb[at + 1] = WKB_LITTLE_ENDIAN, WKB_LINE
        for byte in range(4):
            wkb[at + 5 + byte] = (starts[line + 1] - starts[line]) >> (8 * byte) & 0xFF
        for byte in range(offsets[line + 1] - at - WKB_HEADER_BYTES):
            wkb[at + WKB_HEADER_BYTES + byte] = vertex_bytes[first + byte]
    return wkb


@kernel
def _running_sums(steps: Array, starts: Array) -> Array:
    # One cumulative sum over all lines would round differently in each task.
    sums = steps.copy()
    for line in range(len(starts) - 1):
        for vertex in range(starts[line] + 1, starts[line + 1]):
            sums[vertex] += sums[vertex - 1]
    return sums


@kernel
def _vertices_before(along_m: Array, starts: Array, lines: Array, wanted_m: Array) -> Array:
    vertices = np.empty(len(lines), np.int64)
    for i in range(len(lines)):
        first, last = starts[lines[i]], starts[lines[i] + 1] - 1
        vertices[i] = first + np.searchsorted(along_m[first + 1 : last], wanted_m[i], side="right")
    return vertices
