"""Change levels until the roads shown at any scale are one network for each piece of the source."""

import math
from functools import partial

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from jobs.job import Job, Table
from jobs.selection.marks import whole_road
from jobs.tasks import by_cell
from models.selection.design import DROP, KEEP
from udfs.selection import connecting, connectors, repair

# Each round mends up to a level, and sees only the roads above another, which are fewer the further it must look.
ROUNDS = ((5.2, 0.0), (6.2, 4.9), (7.0, 5.7))
CHANGES = dict.fromkeys(("trimmed", "raised"), repair.CHANGED)


def repaired(job: Job, roads: DataFrame, count: int) -> DataFrame:
    """`segment_id` and `level`."""
    rows = job.store(roads.select(*repair.COLUMNS, "stroke_m").withColumn("level", _whole_and_locked(job)))
    rows = _with_connectors(job, rows, count)
    for max_level, floor in ROUNDS:
        seen = Table(rows.where((F.col("level") > floor) | F.col("is_connector")), count)
        mend = partial(repair.repair, max_level=max_level)
        rows = _changed(job, rows, by_cell(job, seen, repair.halo_m(max_level), mend, CHANGES).tables)
    rows = _with_connectors(job, rows, count)

    worth = F.greatest(F.round(F.log10(F.col("stroke_m") * 1000 / connecting.WORTH_MM), 5), F.lit(repair.LEAST_LEVEL))
    demand = locked(job, F.least("level", worth))
    edges = rows.where(F.col("level") > 0).select(
        "segment_id",
        "from_node",
        "to_node",
        "level",
        demand.alias("from_demand"),
        demand.alias("to_demand"),
        "bbox",
        "cell",
    )
    level = F.least("level", F.greatest("from_ceiling", "to_ceiling")).alias("level")
    connected = rows.drop("level").join(
        _with_ceilings(job, Table(edges, count)).select("segment_id", level), "segment_id", "left"
    )
    return connected.select("segment_id", _whole_and_locked(job).alias("level"))


def lock_level(job: Job) -> float:
    """The level up to which a road that is locked in is shown."""
    scale = job.settings.selection.lock_scale
    return round(math.log10(scale), 5) + 1e-5 if scale else repair.TOP_LEVEL


def locked(job: Job, level: Column) -> Column:
    """A level that keeps to the locks. Under a `lock_scale`, a road that is locked out is shown at far finer scales."""
    out = lock_level(job) - 1 if job.settings.selection.lock_scale else 0.0
    mark = F.col("mark")
    return (
        F.when(mark == KEEP, F.greatest(level, F.lit(lock_level(job))))
        .when(mark == DROP, F.least(level, F.lit(out)))
        .otherwise(level)
    )


def _whole_and_locked(job: Job) -> Column:
    return locked(job, F.max(F.coalesce("level", F.lit(0.0))).over(whole_road()))


def _with_connectors(job: Job, rows: DataFrame, count: int) -> DataFrame:
    found = by_cell(job, Table(rows, count), connectors.HALO_M, connectors.follow_roads, CHANGES)
    return _changed(job, rows, found.tables)


def _changed(job: Job, rows: DataFrame, changes: dict[str, Table]) -> DataFrame:
    if not any(table.rows for table in changes.values()):
        return rows
    # A raise lies above its segment's trimmed level, so the greatest change is the new level.
    both = (
        changes["trimmed"].frame.union(changes["raised"].frame).groupBy("segment_id").agg(F.max("level").alias("new"))
    )
    joined = rows.join(both, "segment_id", "left").withColumn("level", F.coalesce("new", "level")).drop("new")
    return job.store(joined.withColumn("level", _whole_and_locked(job)))


def _with_ceilings(job: Job, edges: Table, halo_m: float = 1) -> DataFrame:
    """Each segment's raised `level`, with the node and the ceiling of both its ends."""
    found = by_cell(job, edges, halo_m, connecting.settle_branches, connecting.SCHEMAS).tables
    settled, skeleton = found["settled"].frame, found["skeleton"]
    if not skeleton.rows:
        return settled
    above = job.store(_with_ceilings(job, skeleton, 1 if 2 * skeleton.rows < edges.rows else math.inf))
    anchors = above.select("from_node", "from_ceiling").union(above.select("to_node", "to_ceiling")).distinct()
    for end in connecting.ENDS:
        settled = settled.join(anchors.toDF(f"{end}_anchor", "above"), f"{end}_anchor", "left")
        settled = settled.withColumn(f"{end}_ceiling", F.least(f"{end}_ceiling", "above")).drop("above")
    return settled.unionByName(above)
