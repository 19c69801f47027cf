import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from pyspark.sql import functions as F

from conf.settings import Settings
from conf.tables import GEOMETRY, ID, TIME
from jobs.lake import Lake
from jobs.runner import open_job
from jobs.tasks import by_partition
from tests.helpers import read
from udfs import transport
from udfs.arrays import geometry_columns

POINTS = pa.schema({"trip_id": pa.string(), "time": TIME})


@pytest.fixture
def job(spark, tmp_path):
    (tmp_path / "runs/_delta_log").mkdir(parents=True)
    with open_job(spark, Settings(), {}, f"file:{tmp_path}") as job:
        yield job


def through_a_task(job, table):
    return by_partition(job, job.spark.range(1, numPartitions=1), lambda _: {"t": table}, {"t": table.schema}).tables[
        "t"
    ]


def test_a_tasks_files_become_the_table_and_the_log_bounds_their_times_but_names_no_trip(job, tmp_path):
    rows = pa.table({"trip_id": ["secret-1", "secret-2"], "time": [1_000_999, 9_000_001]}, POINTS)
    lake = Lake(job.spark, str(tmp_path))
    assert lake.write("matched_points", job.stored(through_a_task(job, rows).frame)) == 0
    pd.testing.assert_frame_equal(read(tmp_path, "matched_points"), rows.to_pandas())
    for time in (1_000_999, 9_000_001):
        assert lake.read("matched_points").where(F.col("time") == F.timestamp_micros(F.lit(time))).count() == 1
    log = (tmp_path / "matched_points/_delta_log" / f"{0:020}.json").read_text()
    [added] = [json.loads(action["add"]["stats"]) for action in map(json.loads, log.splitlines()) if "add" in action]
    assert pd.Timestamp(added["maxValues"]["time"]) == pd.Timestamp(9001, unit="ms", tz="UTC")
    assert "secret" not in log


def test_a_table_is_replaced_by_no_rows_and_by_other_columns(job, tmp_path):
    lake, first = Lake(job.spark, str(tmp_path)), pa.table({"a": [1, 2]})
    for version, rows in enumerate((first, first[:0], pa.table({"b": ["x"]}))):
        assert lake.write("meshes", job.stored(through_a_task(job, rows).frame)) == version
        assert read(tmp_path, "meshes").to_dict("list") == rows.to_pydict()
    assert lake.read("meshes", 0).toArrow().to_pydict() == first.to_pydict()


def test_a_large_table_is_split_into_whole_files(monkeypatch):
    monkeypatch.setattr(transport, "FILE_BYTES", 800)
    rows = pa.table({"n": range(250)})
    files = [batch["file"][0].as_py() + b"PAR1" for batch in transport.packed({"t": rows}, {"t": rows.schema})]
    assert len(files) == 3
    assert pa.concat_tables(pq.read_table(pa.BufferReader(file)) for file in files) == rows


def test_cells_are_those_that_sedona_gives(job):
    points = shapely.points(np.random.default_rng(0).uniform((-180, -89), (180, 89), (500, 2)))
    rows = through_a_task(
        job, pa.table({"id": range(500), **geometry_columns(points)}, pa.schema({"id": ID, **GEOMETRY}))
    )
    assert rows.frame.where("cell = ST_H3CellIDs(ST_GeomFromWKB(geometry), 9, false)[0]").count() == 500
