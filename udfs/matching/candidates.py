"""The places on roads where a key fix may have been."""

from typing import NamedTuple

import numpy as np

from udfs.geometry.frames import metres_per_degree, wrapped
from udfs.kernel import Array, Record, inline_kernel, lean_kernel
from udfs.matching.graph import Graph

# A segment's span that is nearest to the fix numbered `fix`.
NEAREST = np.dtype([("squared_m2", "f8"), ("span", "i4"), ("fix", "i4")], align=True)


class Frame(NamedTuple):
    """A fix as the origin of a plane in metres."""

    lon: float
    lat: float
    east: float
    north: float


class Place(NamedTuple):
    """A fix beside an edge: how far along it, how far left of its line, and the edge's direction there."""

    edge: int
    offset_m: float
    left_m: float
    squared_m2: float
    ahead_x: float
    ahead_y: float


@inline_kernel
def frame_at(fix: Record) -> Frame:
    """The fix's frame."""
    east, north = metres_per_degree(fix.lat)
    return Frame(fix.lon, fix.lat, east, north)


@inline_kernel
def metres_to(frame: Frame, fix: Record) -> float:
    """The distance to another fix."""
    x, y = wrapped(fix.lon - frame.lon) * frame.east, (fix.lat - frame.lat) * frame.north
    return np.sqrt(x * x + y * y)


@inline_kernel
def project(frame: Frame, span: Record) -> tuple[float, float, float]:
    """The squared distance to a span, the share of the span before its nearest point, and which side: +1 is left."""
    x, y = (frame.lon - span.lon) * frame.east, (frame.lat - span.lat) * frame.north
    dx, dy = span.dlon * frame.east, span.dlat * frame.north
    share = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
    return (x - share * dx) ** 2 + (y - share * dy) ** 2, share, 1.0 if dx * y >= dy * x else -1.0


@lean_kernel
def mark_nearest(graph: Graph, near: Array, frame: Frame, fix: int, radius_m: float, nearest: Array) -> float:
    """Note each segment's nearest span among those `near`, if it is in reach. Returns the least squared distance."""
    least_m2, segment, best_m2, best = np.inf, -1, np.inf, 0
    for number in near:  # written with no branch, since none could be predicted
        span = graph.spans[np.uint32(number)]
        squared_m2 = project(frame, span)[0]
        rival_m2 = best_m2 + (span.segment - segment) * 1e30  # the spans come in order of segment
        segment, best_m2, best = span.segment, min(rival_m2, squared_m2), number if squared_m2 < rival_m2 else best
        found, least_m2 = nearest[np.uint32(segment)], min(least_m2, squared_m2)
        found.squared_m2, found.span, found.fix = best_m2, best, fix if best_m2 < radius_m**2 else -1
    return least_m2


@inline_kernel
def place_on(graph: Graph, edge: int, nearest: Record, frame: Frame) -> Place:
    """Where a fix lies on an edge that is in its reach."""
    span, way = graph.spans[np.uint32(nearest.span)], 1.0 - 2 * (edge & 1)
    scale = way / (span.length_m + 1e-9)
    ahead_x, ahead_y = span.dlon * frame.east * scale, span.dlat * frame.north * scale
    x, y = (frame.lon - span.lon) * frame.east, (frame.lat - span.lat) * frame.north
    along_m = span.along_m + min(max(way * (x * ahead_x + y * ahead_y), 0.0), span.length_m)
    offset_m = graph.edges[edge].length_m - along_m if edge & 1 else along_m
    return Place(edge, offset_m, ahead_x * y - ahead_y * x, nearest.squared_m2, ahead_x, ahead_y)
