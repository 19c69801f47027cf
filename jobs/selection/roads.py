"""Segments as selection sees them: with their multilane road, their stroke, and what the user has decided."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from jobs.components import components
from jobs.job import Inputs, Job, Table
from jobs.stages.junctions import ramps_of
from jobs.tasks import by_cell
from udfs.components import LINKS
from udfs.selection.strokes import HALO_M, link_strokes

COLUMNS = ("segment_id", "from_node", "to_node", "way_id", "name", "ref", "oneway", "restrictions", "length_m",
           "geometry", "bbox", "cell")  # fmt: skip


def with_strokes(job: Job, inputs: Inputs) -> Table:
    """Every segment. A carriageway has its road's class and `road_id`, and a `share` that makes the road count once."""
    segments = inputs["segments"]
    members = inputs["multilane_roads"].frame.select(
        F.explode("segment_ids").alias("segment_id"), "road_id", "carriageways", F.col("class").alias("road_class")
    )
    ramps = ramps_of(inputs["junctions"].frame).withColumn("is_ramp", F.lit(True))
    joined = segments.frame.join(members, "segment_id", "left").join(ramps, "segment_id", "left")
    is_alone = F.isnull("road_id")
    roads = job.store(joined.select(
        *COLUMNS, F.coalesce("road_class", "class").alias("class"), F.coalesce("road_id", F.lit(0)).alias("road_id"),
        (1 / F.coalesce("carriageways", F.lit(1))).alias("share"), (is_alone & F.col("roundabout")).alias("roundabout"),
        (is_alone & (F.col("roundabout") | F.isnotnull("is_ramp"))).alias("is_connector"),
    ))  # fmt: skip
    links = by_cell(job, Table(roads, segments.rows), HALO_M, link_strokes, {"links": LINKS}).tables["links"]
    stroked = roads.join(components(job, links).toDF("segment_id", "stroke_id"), "segment_id", "left")
    stroke = Window.partitionBy(F.coalesce("stroke_id", "segment_id"))
    sizes = {
        name: F.sum(F.ceil(F.col("share") * amount * 1000)).over(stroke) / 1000  # integers add up in any order
        for name, amount in (("stroke_m", F.col("length_m") + 0.001), ("stroke_segments", F.lit(1)))
    }
    return Table(job.store(stroked.withColumns(sizes).fillna({"stroke_id": 0})), segments.rows)


def with_mesh_density(roads: DataFrame, meshes: DataFrame) -> DataFrame:
    """Add the greatest perimeter over area among the meshes beside each segment, which the paper's methods read."""
    density = F.max(F.try_divide("perimeter_m", "area_m2")).alias("mesh_density")
    beside = meshes.withColumn("segment_id", F.explode("segment_ids")).groupBy("segment_id").agg(density)
    return roads.join(beside, "segment_id", "left").fillna({"mesh_density": 0})
