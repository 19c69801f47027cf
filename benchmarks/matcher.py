"""The matcher beside fastmm, OSRM and Valhalla: `python -m benchmarks.matcher speed`, or `accuracy`."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from benchmarks.harness import DATA, exported, extract, first_trips, fleet, referee, shared_job, show
from conf.settings import Settings
from udfs.matching.bundles import bundle
from udfs.matching.graph import build_graph, in_place_order
from udfs.matching.matcher import match_pieces
from udfs.matching.pieces import cut_pieces
from udfs.matching.task import costs_of, pieces_of
from udfs.matching.trees import empty_forest
from udfs.transport import in_id_order

QUALITY = {1: "--interval 1 --noise 4", 3: "--interval 3 --noise 4", 15: "--interval 15 --noise 6",
           30: "--interval 30 --noise 8"}  # fmt: skip
# A million fixes or more in Porto. The peers keep nothing from trip to trip, so a sample shows their rate.
LARGE = {1: f"--trips 1400 --seed 11 {QUALITY[1]}", 3: "--trips 6000 --side-roads 30 --seed 7",
         15: f"--trips 19000 --seed 11 {QUALITY[15]}", 30: f"--trips 38000 --seed 11 {QUALITY[30]}"}  # fmt: skip
SAMPLE_TRIPS = 200
UNSEEN = ("de_rhein_neckar", "es_las_palmas", "us_portland")  # no parameter was chosen on these
REAL = "kubicka"
ON_ROUTE_DEG = 3e-5
CONFIDENCES = (0, 0.7, 0.9, 0.99, 1)


def own_speed(segments: pa.Table, gps_file: Path) -> dict[str, float]:
    """Fixes per CPU second for cleaning, the grid and matching, with no route cached; the median of three runs."""
    settings, gps, seconds = Settings(), pd.read_parquet(gps_file), []
    rows = gps.assign(time=gps["time"].dt.as_unit("us").astype(np.int64), accuracy_m=0.0, source=0)
    trips = bundle(pa.Table.from_pandas(rows)).sort_by("trip_id")
    graph = build_graph(in_place_order(in_id_order(segments)), settings.matching)
    for _ in range(3):
        started = time.process_time()
        pieces = pieces_of(cut_pieces(trips, settings.cleaning))
        match_pieces(graph, empty_forest(graph), pieces, costs_of(settings.matching))
        seconds.append(time.process_time() - started)
    return {"fixes": len(gps), "points_per_cpu_s": round(len(gps) / np.median(seconds))}


def speed(*peers: str) -> None:
    """On one core. By default only beside fastmm, which is the fastest peer at every interval."""
    roads = extract("pt_porto")
    segments = pq.read_table(exported("porto", "--roads", roads, "--only", "network") / "segments.parquet")
    for interval, options in LARGE.items():
        truth = fleet("pt_porto", options)
        show(interval=interval, peer="roadwright", **own_speed(segments, truth / "gps.parquet"))
        sample = first_trips(truth, SAMPLE_TRIPS)
        for figures in referee("peers.py", roads, sample, *(peers or ["fastmm"]), *QUALITY[interval].split()):
            show(interval=interval, **figures)


def cases_in(region: str) -> Iterator[tuple[str, Path, Path, str]]:
    """Each case's name, roads and truth, and the peers' options. fastmm cannot take roads from all over the world."""
    if region == REAL:
        yield region, DATA / f"gps/{REAL}/roads.osm.pbf", DATA / f"gps/{REAL}", "osrm valhalla --interval 1 --noise 6"
        return
    for interval in (1, 3, 30):
        options = QUALITY[interval]
        yield f"{region} {interval} s", extract(region), fleet(region, f"--trips 200 --seed 21 {options}"), options


def accuracy(*regions: str) -> None:
    """The route error of whole runs with the default settings, and how often fixes of each confidence are right."""
    for case, roads, truth, options in (case for region in regions or (*UNSEEN, REAL) for case in cases_in(region)):
        export = exported(truth.name, "--roads", roads, "--gps", truth / "gps.parquet", "--only", "matching")
        show(case=case, peer="roadwright", **referee("score.py", "routes", truth, export)[0])
        show(case=case, fixes_and_right_by_confidence=calibration(truth, export))
        for figures in referee("peers.py", roads, truth, *options.split()):
            show(case=case, **figures)


def calibration(truth: Path, export: Path) -> dict[str, list[float]]:
    """A fix is right if its place on its segment lies on the true route."""
    points = pd.read_parquet(export / "matched_points.parquet").dropna()
    segments = gpd.read_parquet(export / "segments.parquet").set_index("segment_id")
    # A column of ids with nulls comes as floats, which would round them.
    ids = pq.read_table(export / "matched_points.parquet")["segment_id"].drop_null().to_numpy()
    own, routes = segments.loc[ids], gpd.read_parquet(truth / "true_routes.parquet").set_index("trip_id").geometry
    share = points["offset_m"].to_numpy() / own["length_m"].to_numpy()
    places = shapely.line_interpolate_point(own.geometry.values, share, normalized=True)
    shapely.prepare(lines := np.asarray(routes.loc[points["trip_id"]]))
    is_right = pd.Series(shapely.dwithin(lines, places, ON_ROUTE_DEG), points.index)
    groups = is_right.groupby(pd.cut(points["confidence"], CONFIDENCES), observed=False)
    return {str(band): [len(right), int(right.sum())] for band, right in groups}


if __name__ == "__main__":
    with shared_job():
        {"speed": speed, "accuracy": accuracy}[sys.argv[1]](*sys.argv[2:])
