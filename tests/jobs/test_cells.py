import numpy as np
import pyarrow as pa
import pytest
import shapely
from pyspark.sql import functions as F

from conf.settings import Settings
from jobs.cells import neighbours
from jobs.job import Job
from udfs.arrays import geometry_columns
from udfs.geometry.frames import norm, offsets_m, wrapped


@pytest.mark.parametrize(("centre", "halo_m"), [((0, 0), 300), ((180, -17), 900), ((25, 78), 2500)])
def test_a_halo_misses_no_neighbour(spark, tmp_path, centre, halo_m):
    points = wrapped(np.random.default_rng(3).normal(centre, 0.05, (300, 2)))
    rows = spark.createDataFrame(pa.table({"id": range(300), **geometry_columns(shapely.points(points))}))
    job = Job(spark, Settings(), {}, f"file:{tmp_path}", "")
    seen = (
        neighbours(job, rows.withColumn("task", F.col("id")), F.lit(halo_m), rows, halo_m)
        .select("task", "id")
        .collect()
    )
    one, other = np.divmod(np.arange(300**2), 300)
    near = norm(offsets_m(points[one], points[other])) <= halo_m
    assert 300 < near.sum() <= len(seen) < 300**2 / 2
    assert set(zip(one[near], other[near], strict=True)) <= set(map(tuple, seen))
