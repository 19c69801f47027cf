"""Multilane roads as whole objects, and the network with their centre lines in their place."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from jobs.job import Inputs, Job, Result, Stage, Table, model_version
from jobs.multilane.members import by_brgc, by_carriageways
from jobs.multilane.mesh_classes import classify_meshes
from jobs.multilane.simplifying import assemble, simplify
from models.folder import Model


def run(job: Job, inputs: Inputs) -> Result:
    """Classify the meshes, find each road's segments, assemble the roads and put their centre lines in."""
    model, segments = job.model("multilane"), inputs["segments"].frame
    classes = classify_meshes(job, inputs["meshes"], inputs["mesh_links"], model)
    assembled = assemble(job, segments, find_members(job, inputs, classes, model))
    simplified = simplify(job, segments, assembled)
    return Result(
        {"mesh_classes": classes, "multilane_roads": assembled["multilane_roads"], "simplified_segments": simplified}
    )


def find_members(job: Job, inputs: Inputs, classes: Table, model: Model) -> DataFrame:
    """Each road's segments. An interchange's ramps lend a road no confidence, so a pair of them is no road."""
    if job.settings.multilane.method == "brgc":
        chosen = classes.frame.where(F.col("multilane_probability") >= 0.5)
        return by_brgc(job, inputs["segments"], inputs["meshes"].frame.join(chosen, "mesh_id", "semi"))
    ramps = inputs["junctions"].frame.select(F.explode("segment_ids").alias("segment_id"), F.lit(0.0).alias("as_ramp"))
    members = by_carriageways(job, inputs["segments"], model).join(ramps.distinct(), "segment_id", "left")
    return members.select("segment_id", "root", F.coalesce("as_ramp", "probability").alias("probability"))


STAGE = Stage(
    "multilane", reads=("segments", "meshes", "mesh_links", "junctions"), settings=("multilane", "brgc"),
    writes=("mesh_classes", "multilane_roads", "simplified_segments"), run=run, models=model_version("multilane"),
)  # fmt: skip
