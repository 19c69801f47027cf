"""Change levels until the roads shown at any scale are one network for each piece of the source."""

import math
from functools import partial, reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from jobs.cell_tasks import by_cell
from jobs.columns import each_end
from jobs.job import Job
from jobs.workspace import Table
from models.selection.design import DROP, KEEP
from udfs.selection import connecting, connectors, repair

# Each round mends up to a level, and sees only the roads above another, which are fewer the further it must look.
ROUNDS = ((5.2, 0.0), (6.2, 4.9), (7.0, 5.7))
CHANGES = dict.fromkeys(("trimmed", "raised"), repair.CHANGED)


def repaired(job: Job, roads: DataFrame, count: int) -> DataFrame:
    """`segment_id` and `level`."""
    rows = _whole_and_locked(job, job.store(roads.select(*repair.COLUMNS, "stroke_m")))
    rows, minor = job.store(_with_connectors(job, rows)), []
    for max_level, floor in ROUNDS:
        is_seen = (F.col("level") > floor) | F.col("is_connector")
        minor.append(rows.where(~is_seen))
        rows, mend = rows.where(is_seen), partial(repair.repair, max_level=max_level)
        changes = by_cell(job, Table(rows, count), repair.halo_m(max_level), mend, CHANGES).tables
        if any(table.rows for table in changes.values()):
            rows = job.store(_whole_and_locked(job, _changed(rows, changes)))
    return _connected(job, _with_connectors(job, reduce(DataFrame.unionByName, minor, rows)), count)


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


def _whole_and_locked(job: Job, rows: DataFrame) -> DataFrame:
    """A multilane road has the highest level of its segments."""
    roads = rows.where(F.col("road_id") != 0).groupBy("road_id").agg(F.max("level").alias("road_level"))
    level = locked(job, F.coalesce("road_level", "level", F.lit(0.0)))
    return rows.join(F.broadcast(roads), "road_id", "left").withColumn("level", level).select(*rows.columns)


def _with_connectors(job: Job, rows: DataFrame) -> DataFrame:
    """Only the connectors and the roads that touch them are looked at."""
    ends = rows.withColumn("node", each_end())
    nodes = job.store(ends.where("is_connector").select("node"))
    near = job.counted(ends.join(nodes, "node", "semi").select(*rows.columns))
    changes = by_cell(job, near, connectors.HALO_M, connectors.follow_roads, CHANGES).tables
    return _changed(rows, changes).withColumn("level", locked(job, F.col("level")))


def _changed(rows: DataFrame, changes: dict[str, Table]) -> DataFrame:
    # A raise lies above its segment's trimmed level, so the greatest change is the new level.
    both = changes["trimmed"].frame.union(changes["raised"].frame)
    joined = rows.join(both.groupBy("segment_id").agg(F.max("level").alias("new")), "segment_id", "left")
    return joined.withColumn("level", F.coalesce("new", "level")).drop("new")


def _connected(job: Job, rows: DataFrame, count: int) -> DataFrame:
    worth = F.greatest(F.round(F.log10(F.col("stroke_m") * 1000 / connecting.WORTH_MM), 5), F.lit(repair.LEAST_LEVEL))
    demands = (locked(job, F.least("level", worth)).alias(f"{end}_demand") for end in connecting.ENDS)
    is_shown = F.col("level") > 0
    edges = rows.where(is_shown).select("segment_id", "from_node", "to_node", "level", *demands, "bbox", "cell")
    level = F.least("level", F.greatest("from_ceiling", "to_ceiling")).alias("level")
    levels = _with_ceilings(job, Table(edges, count)).select("segment_id", level)
    # Most segments have none of these, so the join is with a small table.
    special = rows.where((F.col("road_id") != 0) | (F.col("mark") != 0) | ~is_shown)
    special = job.store(special.select("segment_id", "road_id", "mark", is_shown.alias("is_shown")))
    hidden = special.where(~F.col("is_shown")).select("segment_id", F.lit(0.0))
    return _whole_and_locked(job, levels.union(hidden).join(special, "segment_id", "left")).select(
        "segment_id", "level"
    )


def _with_ceilings(job: Job, edges: Table, halo_m: float = 1) -> DataFrame:
    """Each segment's raised `level`, with the node and the ceiling of both its ends."""
    found = by_cell(job, edges, halo_m, connecting.settle_branches, connecting.SCHEMAS).tables
    settled, skeleton = found["settled"].frame, found["skeleton"]
    if not skeleton.rows:
        return settled
    above = job.store(_with_ceilings(job, skeleton, 1 if 2 * skeleton.rows < edges.rows else math.inf))
    anchors = job.store(
        above.select("from_node", "from_ceiling").union(above.select("to_node", "to_ceiling")).distinct()
    )
    for end in connecting.ENDS:
        settled = settled.join(anchors.toDF(f"{end}_anchor", "above"), f"{end}_anchor", "left")
        settled = settled.withColumn(f"{end}_ceiling", F.least(f"{end}_ceiling", "above")).drop("above")
    return settled.unionByName(above)
