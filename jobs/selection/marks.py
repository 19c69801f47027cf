"""The roads that a user has decided to keep or to drop: locks in a run, and labels in training."""

from functools import partial, reduce
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from conf.errors import InputError
from conf.tables import COUNT, ID
from jobs.job import Job
from jobs.locations import check_input
from jobs.sources.small_files import read_labels, read_sheet
from jobs.tasks import by_partition
from jobs.workspace import Table
from models.selection.design import DROP, KEEP
from udfs.selection.overlap import marks_under

WORDS = dict.fromkeys(("true", "yes", "1", "1.0"), KEEP) | dict.fromkeys(("false", "no", "0", "0.0"), DROP)
KEYS = ("segment_id", "way_id", "ref", "name")


def read_marks(path: Path) -> pd.DataFrame:
    """The rows of a layer or a CSV file whose column `keep` is filled, each with its `mark`."""
    rows = read_sheet(path) if path.suffix.lower() == ".csv" else read_labels(path)
    if "keep" not in rows or not {*KEYS, "geometry"} & set(rows):
        raise InputError(f"{path}: expected a column keep, and lines or one of the columns {', '.join(KEYS)}.")
    words = rows["keep"].astype("string").str.strip().str.lower().replace("", pd.NA).dropna()
    for word in sorted(set(words) - set(WORDS)):
        raise InputError(f"{path}: keep is '{word}'. It must be true, false or empty.")
    if words.empty:
        raise InputError(f"{path}: its column keep is empty.")
    return rows.loc[words.index].assign(mark=words.map(WORDS).astype(np.int32))


def read_locks(job: Job) -> list[pd.DataFrame]:
    """The marks that `selection.locks` names, if it does."""
    if not (location := job.settings.selection.locks):
        return []
    check_input(location)
    with job.storage.local_copy(location) as path:
        return [read_marks(path)]


def with_marks(job: Job, roads: Table, given: list[pd.DataFrame]) -> Table:
    """Add `mark`. A mark on one carriageway holds for its whole road, and to keep goes before to drop."""
    if not given:
        return Table(roads.frame.withColumn("mark", F.lit(0)), roads.rows)
    found = reduce(DataFrame.union, (_marked(job, roads.frame, rows) for rows in given))
    joined = roads.frame.join(found.groupBy("segment_id").agg(F.max("mark").alias("mark")), "segment_id", "left")
    whole_road = Window.partitionBy(F.coalesce(F.nullif("road_id", F.lit(0)), "segment_id"))
    return Table(job.store(joined.withColumn("mark", F.coalesce(F.max("mark").over(whole_road), F.lit(0)))), roads.rows)


def _marked(job: Job, roads: DataFrame, rows: pd.DataFrame) -> DataFrame:
    if isinstance(rows, gpd.GeoDataFrame):
        find = partial(marks_under, shapes=rows.geometry.to_numpy(), marks=rows["mark"].to_numpy())
        schemas = {"marks": pa.schema({"segment_id": ID, "mark": COUNT})}
        return by_partition(job, roads.select("segment_id", "geometry"), find, schemas).tables["marks"].frame
    named = rows.melt("mark", [key for key in KEYS if key in rows], "key").dropna()
    listed = job.spark.createDataFrame(named, "mark int, key string, value string")
    keyed = roads.select(
        "segment_id", F.stack(F.lit(len(KEYS)), *(c for k in KEYS for c in (F.lit(k), F.col(k).cast("string"))))
    )
    return keyed.toDF("segment_id", "key", "value").join(listed, ["key", "value"], "inner").select("segment_id", "mark")
