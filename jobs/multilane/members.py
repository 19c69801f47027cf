"""Which segments make up which multilane road: `segment_id`, the road's `root`, and a `probability`."""

from functools import partial

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from jobs.cell_tasks import by_cell
from jobs.components import components
from jobs.job import Job
from jobs.tasks import by_partition
from jobs.workspace import Table
from models.folder import Model
from udfs.multilane import brgc
from udfs.multilane.carriageways import CARRIAGEWAYS, COLUMNS, HALO_M, find_carriageways


def by_carriageways(job: Job, segments: Table, model: Model) -> DataFrame:
    """The default method."""
    is_stated = F.col("oneway") & ~F.col("roundabout") & (F.col("class") != "motorway")  # those two imply it
    has_directions = not segments.frame.where(is_stated).isEmpty()
    find = partial(find_carriageways, arrays=model.arrays, has_directions=has_directions)
    roads = Table(segments.frame.select(*COLUMNS), segments.rows)
    found = by_cell(job, roads, HALO_M, find, {"carriageways": CARRIAGEWAYS}).tables["carriageways"].frame
    ids = found.select(F.col("segment_id").alias("other"))
    links = found.select(
        F.col("segment_id").alias("member"), F.explode(F.array_append("linked", F.col("segment_id"))).alias("other")
    )
    roots = components(job, job.counted(links.join(ids, "other", "semi"))).toDF("segment_id", "root")
    return roots.join(found.select("segment_id", "probability"), "segment_id", "inner")


def by_brgc(job: Job, segments: Table, meshes: DataFrame) -> DataFrame:
    """The paper's method, given the multilane meshes: grow along the road (A), then across it (B)."""
    limits, chosen = job.settings.brgc, job.counted(meshes)
    found = by_cell(job, chosen, 1, partial(brgc.find_extensions, limits=limits), brgc.SCHEMAS).tables
    grouped = found["contacts"].frame.join(components(job, found["links"]), "member", "inner")
    in_group = F.collect_set(F.when(F.col("member") != F.col("mesh_id"), F.col("root"))).alias("groups")
    groups = grouped.groupBy("mesh_id").agg(in_group)
    groups = job.store(
        groups.withColumn("groups", F.when(F.size("groups") > 0, F.col("groups")).otherwise(F.array("mesh_id")))
    )

    pairs = (
        found["shared"]
        .frame.join(groups, "mesh_id", "inner")
        .join(groups.toDF("other_mesh_id", "others"), "other_mesh_id", "inner")
    )
    pairs = pairs.withColumn("member", F.explode(F.array_except("groups", "others")))
    pairs = pairs.withColumn("other", F.explode(F.array_except("others", "groups")))
    parallel = pairs.groupBy("member", "other").agg(F.sum("length_mm").alias("common_mm"))
    memberships = groups.select("mesh_id", F.explode("groups").alias("member"))
    links = parallel.where(F.col("common_mm") > 1000 * limits.common_m).select("member", "other")
    roads = memberships.join(
        components(job, job.counted(links.union(memberships.select("member", "member")))), "member", "inner"
    )

    listed = _with_segments_around(chosen.frame, segments.frame).join(
        roads.select("mesh_id", "root").distinct(), "mesh_id", "inner"
    )
    sides = by_partition(job, listed, brgc.along_meshes, {"sides": brgc.SIDES}).tables["sides"].frame
    shares = sides.groupBy("segment_id", "root").agg(F.sum(F.round(F.col("share") * 1000).cast("long")).alias("share"))
    best = F.row_number().over(Window.partitionBy("segment_id").orderBy(F.desc("share"), "root")) == 1
    members = shares.withColumn("is_best", best).where(F.col("is_best") & (F.col("share") >= 500))
    return members.select("segment_id", "root", F.lit(1.0).alias("probability"))


def _with_segments_around(meshes: DataFrame, segments: DataFrame) -> DataFrame:
    """The meshes that have any of these segments on their outline, each with them as `around`."""
    pairs = meshes.select("mesh_id", F.explode("segment_ids").alias("segment_id")).join(segments, "segment_id", "inner")
    around = pairs.groupBy("mesh_id").agg(F.collect_list(F.struct("segment_id", "geometry")).alias("around"))
    return meshes.select("mesh_id", "width_m", "geometry").join(around, "mesh_id", "inner")
