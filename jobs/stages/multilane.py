"""Multilane roads as whole objects, and the network with their centre lines in their place."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from jobs.columns import ramps_of
from jobs.job import Inputs, Job, Result, Stage, model_version
from jobs.multilane.members import by_brgc, by_carriageways
from jobs.multilane.mesh_classes import classify_meshes
from jobs.multilane.simplifying import assemble, simplify
from jobs.workspace import Table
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
    """Each road's segments. What is made only of an interchange's ramps is no road."""
    if job.settings.multilane.method == "brgc":
        chosen = classes.frame.where(F.col("multilane_probability") >= 0.5)
        return by_brgc(job, inputs["segments"], inputs["meshes"].frame.join(chosen, "mesh_id", "semi"))
    members = job.store(by_carriageways(job, inputs["segments"], model))
    # Inferred ramps often run on into a true carriageway, so a road that has anything else is left as it is.
    others = members.join(ramps_of(inputs["junctions"].frame), "segment_id", "anti")
    return members.join(others.select("root"), "root", "semi")


STAGE = Stage(
    "multilane", reads=("segments", "meshes", "mesh_links", "junctions"), settings=("multilane", "brgc"),
    writes=("mesh_classes", "multilane_roads", "simplified_segments"), run=run, models=model_version("multilane"),
)  # fmt: skip
