"""Each segment's level before repair: by the model for the classes that it learned, else by its stroke."""

from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from jobs.cell_tasks import by_cell
from jobs.graphs import by_hops
from jobs.job import Job
from jobs.selection.roads import with_mesh_density
from jobs.tasks import batched_udf
from jobs.workspace import Table
from models.folder import Model
from models.selection.design import DEFAULT, HOPS, Design
from udfs.selection import describing
from udfs.selection.hierarchy import stroke_levels
from udfs.selection.scoring import score


def describe_roads(job: Job, roads: Table, meshes: DataFrame, method: str, design: Design) -> dict[str, Table]:
    """The `roads` and `links` that a method's network reads."""
    frame = roads.frame if method == DEFAULT else with_mesh_density(roads.frame, meshes)
    describe = partial(describing.describe, method=method, design=design)
    halo_m = describing.HALO_GRAINS * design.grain_m
    return by_cell(job, Table(frame, roads.rows), halo_m, describe, describing.SCHEMAS).tables


def with_levels(job: Job, roads: Table, meshes: DataFrame, model: Model | None) -> DataFrame:
    """Add `level`. With no model, every class is ranked by its strokes."""
    by_stroke = batched_udf(stroke_levels, "double")(F.struct("class", "stroke_m", "stroke_segments", "is_connector"))
    if model is None:
        return roads.frame.withColumn("level", by_stroke)
    method = job.settings.selection.method
    described = describe_roads(job, roads, meshes, method, Design(**model.card["design"]))
    udf = partial(score, method=method, model=model)
    nodes, links = described["roads"].frame, described["links"].frame
    scored = by_hops(job, roads, nodes, links, HOPS[method], udf, "segment_id long, level double")
    return roads.frame.join(scored, "segment_id", "left").withColumn("level", F.coalesce("level", by_stroke))
