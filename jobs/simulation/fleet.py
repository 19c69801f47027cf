"""Drive routes, and log them as a GPS receiver would."""

from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from conf.classes import MAIN_RANK
from jobs.simulation.routes import SPEED_MPS_BY_RANK, Course, Streets, plan_courses
from jobs.simulation.sites import DECOYS, Site, plant_sites
from udfs.kernel import Array

GRID_M = 3.0
LANE_M = 3.3
FIRST_DAY = pd.Timestamp("2026-05-04T05:00Z")


class Plan(NamedTuple):
    """What to simulate."""

    trips: int = 1500
    interval_s: float = 3
    noise_m: float = 4
    side_roads: int = 6
    decoys: int = 10
    radius_m: float = 5000
    keeps_left: bool = False
    seed: int = 0


class Fleet(NamedTuple):
    """The fixes, and the truth behind them. Trip `i` drove `courses[i]`."""

    gps: pd.DataFrame
    streets: Streets
    courses: list[Course]
    sites: list[Site]


class _Profile(NamedTuple):
    """A trip at every `GRID_M` of its course."""

    along_m: Array
    kerb_m: Array
    speed_mps: Array
    wait_s: Array
    noise_m: Array


def simulate_fleet(segments: pa.Table, plan: Plan) -> Fleet:
    """A fleet on the segments."""
    rng, streets, kerb = np.random.default_rng(plan.seed), Streets(segments), 1 if plan.keeps_left else -1
    courses = plan_courses(streets, plan.trips, plan.radius_m, rng)
    kinds = ["side_road"] * plan.side_roads + [DECOYS[number % len(DECOYS)] for number in range(plan.decoys)]
    sites = plant_sites(streets, courses, rng.permutation(kinds).tolist(), kerb, rng)
    site_of = {edge: number for number, site in enumerate(sites) for edge in site.course.edges.tolist()}
    trips = []
    for number, course in enumerate(courses):
        profile = _ordinary_profile(streets, course, plan, rng)
        for site in sorted({site_of[edge] for edge in course.edges.tolist() if edge in site_of}):
            _pass_site(profile, course, sites[site], rng)
        seconds, xy = _log(course, profile, kerb, plan, rng)
        lon, lat = streets.to_lonlat(xy).round(7).T
        time = FIRST_DAY + pd.to_timedelta(rng.integers(5 * 86_400) + seconds, unit="s")
        trips.append(pd.DataFrame({"trip_id": f"trip-{number}", "time": time.as_unit("us"), "lon": lon, "lat": lat}))
    return Fleet(pd.concat(trips, ignore_index=True), streets, courses, sites)


def _ordinary_profile(streets: Streets, course: Course, plan: Plan, rng: np.random.Generator) -> _Profile:
    along_m = np.arange(0, course.along_m[-1], GRID_M)
    segment = course.edges[np.searchsorted(course.edge_starts_m, along_m, side="right") - 1] >> 1
    lanes = np.where(streets.ranks[segment] < MAIN_RANK, 2, 1)
    choice = rng.random(len(along_m))[np.cumsum(rng.random(len(along_m)) < GRID_M / 600).clip(max=len(along_m) - 1)]
    kerb_m = LANE_M * (np.floor(choice * lanes) + 0.5 - streets.oneway[segment] * lanes / 2)

    steps = np.gradient(course.at(along_m), axis=0)
    turning = uniform_filter1d(np.abs(np.gradient(np.unwrap(np.arctan2(steps[:, 1], steps[:, 0])))), 13) / GRID_M
    speed_mps = SPEED_MPS_BY_RANK[streets.ranks[segment]] * rng.uniform(0.6, 1.2) / (1 + 35 * turning)
    stops = (rng.random(len(along_m)) < GRID_M / 1500) & (streets.ranks[segment] > 1)
    noise_m = np.full(len(along_m), plan.noise_m * rng.gamma(10, 0.095))
    return _Profile(along_m, uniform_filter1d(kerb_m, 17), speed_mps, stops * rng.uniform(5, 50, len(stops)), noise_m)


def _pass_site(profile: _Profile, course: Course, site: Site, rng: np.random.Generator) -> None:
    """Change a trip's profile between two of the site's gates, if it passes two."""
    _, on_trip, on_site = np.intersect1d(course.edges, site.course.edges, return_indices=True)
    first, last = on_site.argmin(), on_site.argmax()
    gates_m = site.gates_m + course.edge_starts_m[on_trip[first]] - site.course.edge_starts_m[on_site[first]]
    gates_m = gates_m[
        (gates_m > course.edge_starts_m[on_trip[first]]) & (gates_m < course.edge_starts_m[on_trip[last] + 1])
    ]
    is_for_some = site.kind in ("side_road", "lay_by", "wide_road")
    if len(gates_m) < 2 or np.ptp(on_trip - on_site) or (is_for_some and rng.random() > site.share):
        return
    enter_m, leave_m = np.sort(rng.choice(gates_m, 2, replace=False)) + rng.normal(0, 4, 2)

    def between(crossing_m: float, margin_m: float = 0) -> Array:
        inside_m = np.minimum(profile.along_m - enter_m, leave_m - profile.along_m) + margin_m
        return 0.5 + 0.5 * np.sin(np.pi * np.clip(inside_m / crossing_m, -0.5, 0.5))

    if site.kind == "echo":
        profile.noise_m[:] *= 1 + rng.uniform(0.5, 3) * between(40)
    elif site.kind == "side_road":
        profile.kerb_m[:] += (site.kerb_m - profile.kerb_m) * between(rng.uniform(20, 60))
        profile.speed_mps[:] -= (profile.speed_mps - rng.uniform(5, 12)).clip(0) * between(50, rng.uniform(10, 40))
    else:
        profile.kerb_m[:] += site.kerb_m * between(25 if site.kind == "lay_by" else 70)
    if site.kind == "lay_by":
        profile.wait_s[int((enter_m + leave_m) / 2 / GRID_M)] = rng.uniform(10, 60)


def _log(course: Course, profile: _Profile, kerb: int, plan: Plan, rng: np.random.Generator) -> tuple[Array, Array]:
    """The times and positions of the fixes. Their error wanders, shakes, and now and then jumps."""
    slowed = profile.speed_mps * (1 - np.minimum(9 * uniform_filter1d(1.0 * (profile.wait_s > 0), 15), 0.7))
    reached_s = np.cumsum(GRID_M / uniform_filter1d(slowed, 7) + profile.wait_s)
    seconds = np.arange(reached_s[0], reached_s[-1], plan.interval_s)
    seconds = seconds[rng.random(len(seconds)) > 0.015]
    along_m, kerb_m, noise_m = (
        np.interp(seconds, reached_s, a) for a in (profile.along_m, profile.kerb_m, profile.noise_m)
    )
    memory, settling = np.exp(-plan.interval_s / rng.uniform(10, 60)), 200
    shocks = rng.normal(0, np.sqrt(1 - memory**2), (settling + len(seconds), 2))
    error = 0.92 * lfilter([1], [1, -memory], shocks, axis=0)[settling:] + 0.3 * rng.standard_t(4, (len(seconds), 2))
    jumps = rng.laplace(0, 35, error.shape) * (rng.random((len(seconds), 1)) < 0.002)
    return np.round(seconds - reached_s[0], 3), course.at(along_m, kerb * kerb_m) + noise_m[:, None] * error + jumps


def truth_of(fleet: Fleet, plan: Plan) -> gpd.GeoDataFrame:
    """A line for each side road, and a point with its `kind` for each access point."""
    rows = []
    for site in (site for site in fleet.sites if site.kind == "side_road"):
        left_m, gates_m = site.kerb_m * (1 if plan.keeps_left else -1), site.gates_m
        line = fleet.streets.to_lonlat(site.course.at(np.arange(gates_m[0], gates_m[-1], 10), left_m))
        points = shapely.points(fleet.streets.to_lonlat(site.course.at(gates_m, left_m / 2)))
        kinds = ["main_to_side", *["both"] * (len(points) - 2), "side_to_main"]
        rows += [(None, shapely.LineString(line)), *zip(kinds, points, strict=True)]
    return gpd.GeoDataFrame(rows, columns=["kind", "geometry"], crs=4326)
