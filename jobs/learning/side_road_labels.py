"""Fleets whose side roads are known: a user's, or simulated ones."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pyarrow as pa
import shapely

from conf.classes import MAIN_RANK
from conf.errors import InputError
from jobs.job import Job
from jobs.learning.label_files import Source
from jobs.learning.regions import build_region, whole_segments
from jobs.simulation.fleet import Plan, simulate_fleet, truth_of
from jobs.sources.small_files import read_labels
from jobs.summary import say
from jobs.workspace import Table
from udfs.arrays import column, shapes_of
from udfs.geometry.lines import Lines
from udfs.geometry.nearest import nearest_places
from udfs.kernel import Array
from udfs.network.stations import place_stations
from udfs.network.turns import ranks_of

BESIDE_M = 40  # a label may be the side road, or the main road beside it
STEP_M = 20
INTERVALS_S = (1, 2, 3, 3, 5, 8)


class Labelled(NamedTuple):
    """A fleet's tables; the true side roads; the main segments beside them; and the true access points, if known."""

    name: str
    tables: dict[str, Table]
    lines: Lines
    segment_ids: Array
    points: gpd.GeoDataFrame
    rejected: gpd.GeoDataFrame | None = None  # with verdicts, only these are known to be false

    def is_beside_label(self, rows: pa.Table) -> Array:
        """Whether most of each row's line runs by a true side road."""
        stations = place_stations(Lines.from_shapes(shapes_of(rows)), STEP_M)
        is_near = nearest_places(stations.lonlat, self.lines, BESIDE_M).line >= 0
        return np.bincount(stations.segment, is_near, len(rows)) > np.diff(stations.starts) / 2


def load_fleets(job: Job, source: Source, seed: int) -> Iterator[Labelled]:
    """The source's own fleet; and, if it has none or only verdicts, simulated ones of mixed quality."""
    if bool(source.gps) != bool(source.labels):
        raise InputError("--gps and --labels go together. Without both, fleets are simulated.")
    given = read_labels(source.labels) if source.labels else None
    network = build_region(job, {"roads": source.roads}, "network")
    segments, name = whole_segments(network["segments"], source.roads), Path(source.roads).name

    def labelled(title: str, gps: str, truth: gpd.GeoDataFrame) -> Labelled:
        dimensions = shapely.get_dimensions(truth.geometry.values)
        lines = Lines.from_shapes(shapely.get_parts(truth.geometry.values[dimensions == 1]))
        main = segments.filter(ranks_of(segments) <= MAIN_RANK)
        stations = place_stations(lines, STEP_M)
        beside = nearest_places(stations.lonlat, Lines.from_table(main), BESIDE_M).line
        tables = build_region(job, {"roads": source.roads, "gps": gps}, "lane-changes", network)
        return Labelled(
            title,
            tables,
            lines,
            np.unique(column(main, "segment_id")[beside[beside >= 0]]),
            truth[dimensions == 0].explode(),
        )

    if source.gps and given is not None:
        if "verdict" not in given:
            yield labelled(name, source.gps, given)
            return
        judged = given[given["kind"] == "side_road"] if "kind" in given else given
        is_real = judged["verdict"] == "accepted"
        yield labelled(name, source.gps, judged[is_real])._replace(rejected=judged[~is_real])
    random = np.random.default_rng([job.settings.training.seed, seed])
    keeps_left = (column(segments, "driving_side") == "left").mean() > 0.5
    for number in range(job.settings.training.fleets):
        interval_s, noise_m = random.choice(INTERVALS_S), round(random.uniform(2, 8), 1)
        plan = Plan(
            int(random.integers(1000, 3500)), interval_s, noise_m, 25, 60, 3500, keeps_left, int(random.integers(2**31))
        )
        say(f"Simulating {plan.trips:,} trips on {name}, at {interval_s} s and {noise_m} m ...")
        fleet, location = simulate_fleet(segments, plan), f"{job.new_location()}.parquet"
        with tempfile.TemporaryDirectory() as folder:
            fleet.gps.to_parquet(Path(folder, "gps"))
            job.storage.upload(Path(folder, "gps"), location)
        yield labelled(f"{name}, simulated {number + 1} ({interval_s} s, {noise_m} m)", location, truth_of(fleet, plan))
