"""Routes that drivers might take through a table of segments, in one plane of metres."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from udfs.arrays import column
from udfs.geometry.frames import metres_per_degree, norm
from udfs.geometry.lines import Lines
from udfs.kernel import Array
from udfs.network.turns import find_turns, ranks_of

SPEED_MPS_BY_RANK = np.array([27, 20, 14.5, 12.5, 11, 8.5, 7, 3.5, 3.5])
TURN_S = 6  # for a right angle
ROUTES_PER_SEARCH = 12
MIN_ROUTE_M = 1000


class Streets:
    """Segments as a simulated driver knows them. An edge is `2 * row`, or `2 * row + 1` against the geometry."""

    def __init__(self, segments: pa.Table) -> None:
        self.lines, self.ranks, self.oneway = Lines.from_table(segments), ranks_of(segments), column(segments, "oneway")
        self.centre = np.median(self.lines.lonlat, axis=0)
        self.scale = np.array(metres_per_degree(self.centre[1]))
        self.is_open = (column(segments, "access") == "yes") & ~column(segments, "barrier")
        turns = find_turns(segments, self.lines)
        self.turns = turns.where(
            turns.drivable & ~turns.banned & (np.abs(turns.turn_deg) < 150) & self.is_open[turns.target >> 1]
        )

    def to_xy(self, lonlat: Array) -> Array:
        """Metres from the centre."""
        return (lonlat - self.centre) * self.scale

    def to_lonlat(self, xy: Array) -> Array:
        """Degrees."""
        return xy / self.scale + self.centre

    def course(self, edges: Array) -> "Course":
        """The line along some edges."""
        parts = self.lines.take(edges >> 1, edges & 1 == 1)
        xy = self.to_xy(parts.lonlat)
        along_m = np.r_[0, np.cumsum(norm(np.diff(xy, axis=0)))]
        return Course(edges, np.r_[along_m[parts.starts[:-1]], along_m[-1]], xy, along_m)


class Course(NamedTuple):
    """A route's edges, where each starts (and the last one ends), and its vertices with their distances."""

    edges: Array
    edge_starts_m: Array
    xy: Array
    along_m: Array

    def at(self, along_m: Array, left_m: Array | float = 0) -> Array:
        """Positions beside the line, which is taken to round its corners as a vehicle does."""
        behind, here, ahead = (
            np.column_stack([np.interp(along_m + shift_m, self.along_m, axis) for axis in self.xy.T])
            for shift_m in (-7, 0, 7)
        )
        left = (ahead - behind)[:, ::-1] * (-1, 1)
        return (behind + 3 * here + ahead) / 5 + left * (left_m / np.maximum(norm(left), 1e-6))[:, None]


def plan_courses(streets: Streets, count: int, radius_m: float, rng: np.random.Generator) -> list[Course]:
    """Quick routes between random edges near the centre. Each search sees the roads' speeds a little differently."""
    turns, edges = streets.turns, 2 * len(streets.lines)
    seconds = streets.lines.length_m / SPEED_MPS_BY_RANK[streets.ranks] + 0.01
    ends = np.unique(turns.source)
    from_centre_m = norm(streets.to_xy(streets.lines.firsts[ends >> 1]))
    ends = ends[from_centre_m <= max(radius_m, np.quantile(from_centre_m, 0.02))]
    courses: list[Course] = []
    for _ in range(count + 100):
        if len(courses) >= count:
            break
        felt = (seconds * rng.uniform(0.6, 1.5, len(seconds)))[turns.target >> 1] + TURN_S * (turns.turn_deg / 90) ** 2
        graph = csr_array((felt, (turns.source, turns.target)), shape=(edges, edges))
        before = dijkstra(graph, indices=rng.choice(ends), return_predecessors=True, limit=1800)[1]
        for end in rng.choice(ends, ROUTES_PER_SEARCH):
            route = [end]
            while before[route[-1]] >= 0:
                route.append(before[route[-1]])
            if streets.lines.length_m[np.array(route) >> 1].sum() >= MIN_ROUTE_M:
                courses.append(streets.course(np.array(route[::-1])))
    return courses[:count]
