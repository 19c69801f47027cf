"""Rows joined to the tasks that own them, and to those that must see them."""

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from conf.tables import BBOX
from jobs.columns import touches
from jobs.job import Job
from jobs.plans import Plan, Survey, Views, plan_tasks
from jobs.workspace import Table
from udfs.arrays import column
from udfs.geometry.boxes import bbox_column, boxes_of
from udfs.geometry.ids import mix

FINEST_RESOLUTION = 7  # that a task's cell may have, unless one is set
GLOBE_BITS = 63
MOST_VIEWS = 4  # of the average row. A cell that is twice as wide as its halo gives that many.


def ancestor(resolution: int) -> Column:
    """A key that the cells of one H3 ancestor share: the index without its finer digits."""
    return F.shiftright("cell", 3 * (15 - resolution))


def fits_one_task(job: Job, table: Table) -> bool:
    """Whether the rows are so few that sharing them out would cost more than it saves."""
    partition = job.settings.partition
    return partition.h3_resolution is None and table.rows <= partition.task_features


def survey(
    job: Job, rows: DataFrame, halo_m: Column | float = 0, weight: Column | int = 1, row_hash: Column | int = 0
) -> Survey:
    """One scan of rows that have a `bbox` and a `cell`."""
    box, hashes = F.col("bbox"), F.lit(row_hash).cast("long")
    around = F.struct(*(F.min(box[at]).alias(at) for at in ("xmin", "ymin")),
                      *(F.max(box[at]).alias(at) for at in ("xmax", "ymax")))  # fmt: skip
    spots = rows.groupBy(_spot(job).alias("spot")).agg(
        F.sum(F.lit(weight)).alias("load"), around.alias("bbox"), F.max(F.lit(halo_m)).alias("halo_m"),
        F.sum(F.shiftright(hashes, 32)).alias("high"), F.sum(hashes.bitwiseAND(0xFFFFFFFF)).alias("low"),
    ).toArrow().drop_null()  # fmt: skip
    keys, loads, halos_m, high, low = (column(spots, name) for name in ("spot", "load", "halo_m", "high", "low"))
    return Survey(keys, loads, boxes_of(spots), halos_m, mix(high, low))


def plan_for(job: Job, surveyed: Survey, limit: int, *others: tuple[Survey, int]) -> Plan:
    """Tasks for cells of the resolution that is set, or else of any."""
    coarser_bits = [*range(4, 3 * FINEST_RESOLUTION + 2, 3), GLOBE_BITS]
    return plan_tasks(surveyed, coarser_bits if job.settings.partition.h3_resolution is None else (), limit, *others)


def plan_with_halos(job: Job, surveyed: Survey) -> tuple[Plan, Views]:
    """Tasks grow until their halos no longer dwarf them, or the work would grow with the square of a country's area."""
    partition = job.settings.partition
    limit, may_grow = partition.task_features, partition.h3_resolution is None
    while True:
        plan = plan_for(job, surveyed, limit)
        views = plan.views_of(surveyed)
        if not may_grow or surveyed.loads[views.spot].sum() <= MOST_VIEWS * surveyed.loads.sum():
            return plan, views
        limit *= 2


def with_owner(job: Job, rows: DataFrame, plan: Plan, name: str = "task") -> DataFrame:
    """The surveyed rows, each with the task that owns it."""
    listed = {"spot": plan.survey.spots, "first_task": plan.first_task[plan.area], "shares": plan.shares[plan.area]}
    task = F.col("first_task") + F.pmod(F.xxhash64(rows.columns[0], "bbox"), "shares")
    joined = rows.withColumn("spot", _spot(job)).join(job.uploaded(pa.table(listed)), "spot", "inner")
    return joined.select(*rows.columns, task.cast("int").alias(name))


def with_viewers(job: Job, rows: DataFrame, surveyed: Survey, views: Views) -> DataFrame:
    """The surveyed rows, each with every `task` that sees it."""
    listed = {"spot": surveyed.spots[views.spot], "task": views.task.astype(np.int32), "view": bbox_column(views.boxes)}
    joined = rows.withColumn("spot", _spot(job)).join(job.uploaded(pa.table(listed)), "spot", "inner")
    return joined.where(touches(*(F.col("view")[side] for side in BBOX.names))).select(*rows.columns, "task")


def _spot(job: Job) -> Column:
    fixed = job.settings.partition.h3_resolution
    return 2 * ancestor(FINEST_RESOLUTION if fixed is None else fixed) + (F.col("bbox.xmin") < 0).cast("int")
