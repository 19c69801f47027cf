"""Places where vehicles leave their lane: side roads that the map lacks, and things that only look like one."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import shapely

from conf.classes import MAIN_RANK
from jobs.simulation.routes import Course, Streets
from udfs.geometry.lines import Lines
from udfs.kernel import Array

# Road works move everyone over; a lay-by is short; an echo is bad reception; a wide road and a shifted map are neither.
DECOYS = ("works", "lay_by", "echo", "wide_road", "shifted_map")
MIN_TRAFFIC = 25
CLEARANCE_M = 10


class Site(NamedTuple):
    """`gates_m` are measured along `course`. `kerb_m` is how far towards the kerb the vehicles that take part move."""

    kind: str
    course: Course
    gates_m: Array
    kerb_m: float
    share: float


def plant_sites(
    streets: Streets, courses: list[Course], kinds: list[str], kerb: int, rng: np.random.Generator
) -> list[Site]:
    """A site of each kind in turn, on busy main roads with room beside them. `kerb` is +1 where it lies to the left."""
    traffic = Counter(edge for course in courses for edge in course.edges.tolist())
    mapped = shapely.STRtree(Lines(streets.to_xy(streets.lines.lonlat), streets.lines.starts).shapes())
    sites: list[Site] = []
    taken: set[int] = set()
    for _ in range(300 * len(kinds)):
        if len(sites) == len(kinds):
            break
        kind, course = kinds[len(sites)], courses[rng.integers(len(courses))]
        length_m = rng.uniform(220, 900) if kind in ("side_road", "wide_road", "shifted_map") else rng.uniform(180, 320)
        start_m = rng.uniform(0, course.along_m[-1] - length_m)
        first, end = np.searchsorted(course.edge_starts_m, [start_m, start_m + length_m], side="right")
        edges = course.edges[first - 1 : end]
        passing = min(traffic[edge] for edge in edges.tolist())
        if passing < MIN_TRAFFIC or taken & set(edges.tolist()) or streets.ranks[edges >> 1].max() > MAIN_RANK:
            continue
        gates_m = start_m - course.edge_starts_m[first - 1] + _gates_m(kind, length_m, rng)
        kerb_m = {"side_road": rng.uniform(10, 30) + 3 * ~streets.oneway[edges[0] >> 1], "works": rng.uniform(-9, 5)}
        share = min(max(rng.uniform(0.04, 0.45), rng.uniform(8, 25) / passing), 0.7)
        site = Site(kind, streets.course(edges), gates_m, kerb_m.get(kind, rng.uniform(3, 6.5)), share)
        if _has_room(site, kerb, mapped):
            sites.append(site)
            taken.update(edges.tolist())
    return sites


def _gates_m(kind: str, length_m: float, rng: np.random.Generator) -> Array:
    if kind == "lay_by":
        return length_m / 2 + np.array([-1, 1]) * rng.uniform(15, 45)
    count = rng.integers(2, max(3, min(6, int(length_m / 110)))) if kind == "side_road" else 2
    return np.linspace(40, length_m - 40, count) + rng.uniform(-20, 20, count)


def _has_room(site: Site, kerb: int, mapped: shapely.STRtree) -> bool:
    """Whether the road is straight enough, and no mapped road lies where a side road would."""
    along_m = np.arange(site.gates_m[0], site.gates_m[-1] + 20, 10)
    steps = np.diff(site.course.at(along_m), axis=0)
    bends = np.abs(np.diff(np.unwrap(np.arctan2(steps[:, 1], steps[:, 0]))))
    beside = shapely.points(
        site.course.at(along_m, kerb * max(site.kerb_m, 18) if site.kind == "side_road" else kerb * 18)
    )
    crowded = np.unique(mapped.query(beside, "dwithin", CLEARANCE_M)[0])
    return bends.max() < np.radians(9) and len(crowded) < 0.25 * len(along_m)
