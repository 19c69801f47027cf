"""Segments as selection sees them: with their multilane road, their stroke, and what the user has decided."""

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from conf.tables import ID
from jobs.cell_tasks import by_cell
from jobs.columns import ramps_of
from jobs.components import components
from jobs.job import Inputs, Job
from jobs.workspace import Table
from udfs.components import LINKS
from udfs.selection.strokes import HALO_M, SIZES, cut_strokes

COLUMNS = ("segment_id", "from_node", "to_node", "length_m", "bbox", "cell")
DETAILS = ("way_id", "name", "ref", "oneway", "restrictions", "geometry")  # which only models and marks read
PARTS = pa.schema(dict.fromkeys(("stroke_id", *SIZES), ID))


def with_strokes(job: Job, inputs: Inputs, has_details: bool = True) -> Table:
    """Every segment. A carriageway has its road's class and `road_id`, and a `share` that makes the road count once."""
    roads = Table(_with_roads(job, inputs), inputs["segments"].rows)
    carried = to_arrow_schema(roads.frame.drop(*() if has_details else DETAILS).schema)
    schemas = {"roads": pa.schema([*carried, *PARTS]), "parts": PARTS, "links": LINKS}
    found = by_cell(job, roads, HALO_M, cut_strokes, schemas).tables
    parts = found["parts"].frame.join(components(job, found["links"]).toDF("stroke_id", "root"), "stroke_id", "inner")
    sums = (F.sum(name).over(Window.partitionBy("root")).alias(f"whole_{name}") for name in SIZES)
    joined = found["roads"].frame.join(job.store(parts.select("stroke_id", "root", *sums)), "stroke_id", "left")
    sizes = ((F.coalesce(f"whole_{name}", name) / 1000).alias(name) for name in SIZES)
    return Table(joined.select(*carried.names, F.coalesce("root", "stroke_id").alias("stroke_id"), *sizes), roads.rows)


def _with_roads(job: Job, inputs: Inputs) -> DataFrame:
    members = inputs["multilane_roads"].frame.select(
        F.explode("segment_ids").alias("segment_id"), "road_id", "carriageways", F.col("class").alias("road_class")
    )
    ramps = ramps_of(inputs["junctions"].frame).withColumn("is_ramp", F.lit(True))
    joined = inputs["segments"].frame.join(job.store(members.join(ramps, "segment_id", "full")), "segment_id", "left")
    is_alone = F.isnull("road_id")
    return joined.select(
        *COLUMNS, *DETAILS, F.coalesce("road_class", "class").alias("class"),
        F.coalesce("road_id", F.lit(0)).alias("road_id"), (1 / F.coalesce("carriageways", F.lit(1))).alias("share"),
        (is_alone & F.col("roundabout")).alias("roundabout"),
        (is_alone & (F.col("roundabout") | F.isnotnull("is_ramp"))).alias("is_connector"),
    )  # fmt: skip


def with_mesh_density(roads: DataFrame, meshes: DataFrame) -> DataFrame:
    """Add the greatest perimeter over area among the meshes beside each segment, which the paper's methods read."""
    density = F.max(F.try_divide("perimeter_m", "area_m2")).alias("mesh_density")
    beside = meshes.withColumn("segment_id", F.explode("segment_ids")).groupBy("segment_id").agg(density)
    return roads.join(beside, "segment_id", "left").fillna({"mesh_density": 0})
