"""Whole roads from their members, and the network with centre lines in their place."""

from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from conf.tables import SIMPLIFIED_SEGMENTS
from jobs.columns import each_end
from jobs.components import components
from jobs.job import Job
from jobs.shuffles import spread_out
from jobs.tasks import by_partition
from jobs.workspace import Table
from udfs.multilane import roads
from udfs.multilane.reconnecting import reconnect

COLUMNS = (*SIMPLIFIED_SEGMENTS.names, "cell")


def assemble(job: Job, segments: DataFrame, members: DataFrame) -> dict[str, Table]:
    """`multilane_roads`, and its centre lines' `pieces`, `joints` and `links`. A task gets each of its roads whole."""
    ends = segments.join(job.store(members), "segment_id", "left").withColumn("node", each_end())
    touched = job.store(ends.where(F.col("root").isNotNull()).select("node", F.col("root").alias("road")).distinct())
    one = F.struct(*roads.COLUMNS, "probability", F.col("root").eqNullSafe(F.col("road")).alias("is_member"))
    around = spread_out(job, ends.join(touched, "node", "inner"), "road").groupBy(F.col("road").alias("root"))
    groups = around.agg(F.collect_set(one).alias("around"))
    build = partial(roads.assemble_roads, settings=job.settings.multilane)
    return by_partition(job, groups, build, roads.SCHEMAS).tables


def simplify(job: Job, segments: DataFrame, assembled: dict[str, Table]) -> Table:
    """`simplified_segments`."""
    replaced = job.store(assembled["multilane_roads"].frame.select(F.explode("segment_ids").alias("segment_id")))
    own = {"road_id": F.lit(None).cast("long"), "source_segment_ids": F.array("segment_id")}
    others = segments.join(replaced, "segment_id", "anti").withColumns(own).select(*COLUMNS)
    lines = others.unionByName(assembled["pieces"].frame)

    roots = components(job, assembled["links"])
    middles = (
        F.floor(F.sum(F.col(axis).cast("decimal(20,0)")) / F.count(axis)).cast("long").alias(axis) for axis in "xy"
    )
    places = assembled["joints"].frame.join(roots, "member", "inner").groupBy("root").agg(*middles)
    joints = job.store(
        roots.join(places, "root", "inner").select("member", F.struct("root", "x", "y")).toDF("node", "joint")
    )
    for end in ("from", "to"):
        lines = lines.join(joints.toDF(f"{end}_node", f"{end}_joint"), f"{end}_node", "left")
    is_moved = F.col("from_joint").isNotNull() | F.col("to_joint").isNotNull()
    schemas = dict.fromkeys(("moved", "absorbed"), SIMPLIFIED_SEGMENTS)
    tables = by_partition(job, lines.where(is_moved), reconnect, schemas).tables
    moved = _with_absorbed(tables["moved"].frame, tables["absorbed"].frame)
    return job.counted(lines.where(~is_moved).select(*COLUMNS).unionByName(moved))


def _with_absorbed(moved: DataFrame, absorbed: DataFrame) -> DataFrame:
    """List the sources of what a joint absorbed under one line there, a centre line if it can be."""
    preference = F.struct(F.col("road_id").isNull(), "segment_id")
    hosts = (
        moved.withColumn("from_node", each_end())
        .groupBy("from_node")
        .agg(F.min_by("segment_id", preference).alias("host"))
    )
    placed = absorbed.join(hosts, "from_node", "left")
    gained = placed.groupBy(F.col("host").alias("segment_id")).agg(
        F.flatten(F.collect_list("source_segment_ids")).alias("gained")
    )
    sources = F.sort_array(F.array_union("source_segment_ids", F.coalesce("gained", F.array())))
    hosting = moved.join(gained, "segment_id", "left").withColumn("source_segment_ids", sources)
    return hosting.select(*COLUMNS).unionByName(placed.where(F.col("host").isNull()).select(*COLUMNS))
