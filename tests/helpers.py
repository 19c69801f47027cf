import tempfile

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from conf.settings import load_settings
from jobs.cli import main
from jobs.learning.regions import build_region
from jobs.runner import open_job
from jobs.simulation.ways import ORIGIN, Way, segments_of, to_lonlat
from jobs.snapshot import open_table
from udfs.geometry.frames import metres_per_degree
from udfs.matching.bundles import bundle
from udfs.matching.pieces import cut_pieces
from udfs.matching.task import Matcher

START = pd.Timestamp("2026-01-05T08:00Z")


def run(*arguments):
    return main([str(argument) for argument in arguments])


def read(lake, name):
    return open_table(str(lake), name).to_table().to_pandas()


def build(spark, stage, *assignments, **inputs):
    """A stage's tables and those behind it, through Spark but without a lake."""
    with (
        tempfile.TemporaryDirectory() as folder,
        open_job(spark, load_settings(None, assignments), {}, f"file:{folder}") as job,
    ):
        tables = build_region(job, {name: str(path) for name, path in inputs.items()}, stage)
        return {name: table.frame.toArrow() for name, table in tables.items()}


def rows_of(table):
    """A table's rows in a form that is equal only if every value is."""
    return sorted(map(repr, table.select(sorted(table.column_names)).to_pylist()))


def as_options(assignments):
    return [word for assignment in assignments for word in ("--set", assignment)]


def assert_same_lakes(lake, other, all_filled=False):
    """Every table is equal, but for `runs` and `changes`."""
    names, others = (dict(read(each, "runs").sort_values("run")["lake_versions"].iloc[-1]) for each in (lake, other))
    assert names.keys() == others.keys() > {"segments", "traversals", "rejects"}
    for name in names.keys() - {"changes"}:
        found, expected = (open_table(str(each), name).to_table() for each in (lake, other))
        assert len(expected) or not all_filled or name == "verdicts", name
        assert rows_of(found) == rows_of(expected), name


def road(*xy, highway="residential", **tags):
    return Way(np.array(xy, float), {"highway": highway, **tags})


def dual(*middle, half_m=9, **tags):
    """The two carriageways of a named road."""
    middle = np.array(middle, float)
    is_ring = np.allclose(middle[0], middle[-1])
    ahead = (
        np.gradient(np.r_[middle[-2:-1], middle, middle[1:2]], axis=0)[1:-1] if is_ring else np.gradient(middle, axis=0)
    )
    right = half_m * ahead[:, ::-1] * (1, -1) / np.hypot(*ahead.T)[:, None]
    tags = {"highway": "primary", "oneway": "yes", "name": "Long Avenue"} | tags
    return [road(*(middle + right), **tags), road(*(middle - right)[::-1], **tags)]


def in_metres(shapes):
    return shapely.transform(np.asarray(shapes), lambda lonlat: (lonlat - ORIGIN) * metres_per_degree(ORIGIN[1]))


def drive(*corners, step_m=30, step_s=3, trip_id="a"):
    """Exact fixes along a polyline in metres."""
    corners = np.array(corners, float)
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(corners, axis=0).T))]
    at = np.linspace(0, along[-1], round(along[-1] / step_m) + 1)
    return fixes_at(
        np.column_stack([np.interp(at, along, axis) for axis in corners.T]), np.arange(len(at)) * step_s, trip_id
    )


def fixes_at(xy, seconds, trip_id="a"):
    lon, lat = to_lonlat(xy).T
    time = (START + pd.to_timedelta(seconds, unit="s")).as_unit("us")
    return pd.DataFrame({"trip_id": trip_id, "time": time, "lon": lon, "lat": lat})


def pieces_from(gps, settings):
    rows = gps.assign(time=gps["time"].astype("int64"), source=0, accuracy_m=gps.get("accuracy", 0.0))
    return cut_pieces(bundle(pa.Table.from_pandas(rows)).sort_by("trip_id"), settings.cleaning)


def match(roads, gps, *assignments):
    """One task's tables as frames, each with the `way_id` of its segments."""
    segments, settings = segments_of(roads) if isinstance(roads, list) else roads, load_settings(None, assignments)
    [tables] = Matcher(segments, settings).tables(pieces_from(gps, settings).to_batches())
    ways = segments.select(["segment_id", "way_id"]).to_pandas().set_index("segment_id")["way_id"]
    frames = {
        name: table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        for name, table in tables.items()
        if name not in ("counts", "footprints")
    }
    return {name: frame.assign(way_id=frame["segment_id"].map(ways)) for name, frame in frames.items()}


def ways_driven(tables):
    ways = tables["traversals"]["way_id"]
    return ways[ways != ways.shift()].tolist()
