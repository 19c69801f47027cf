"""Interchanges, and their patterns."""

from functools import partial

import pandas as pd
import pyarrow as pa
from pyspark.sql import functions as F

from conf.tables import ID, JUNCTIONS
from jobs.cell_tasks import by_cell
from jobs.job import Inputs, Job, Result, Stage, model_version
from jobs.tasks import batched_udf
from jobs.workspace import Table
from models.folder import Arrays, Model
from udfs.junctions import candidates, ramps
from udfs.junctions.stack import classify
from udfs.multilane.carriageways import HALO_M

MIN_REAL = 0.5


def run(job: Job, inputs: Inputs) -> Result:
    """Find the candidates, and keep those that the stack takes for interchanges."""
    model = job.model("junctions")
    return Result({"junctions": name_patterns(job, find_candidates(job, inputs["segments"], model.arrays), model)})


def find_candidates(job: Job, segments: Table, arrays: Arrays) -> Table:
    """Ramps are those tagged as links. Only if the map has no such tag are they inferred."""
    roads, is_link = (
        segments.frame.select(*candidates.COLUMNS),
        F.coalesce(F.col("class").endswith("_link"), F.lit(False)),
    )
    if roads.where(is_link).isEmpty():
        infer = partial(ramps.infer_ramps, arrays=ramps.forest_of(arrays))
        found = by_cell(job, Table(roads, segments.rows), HALO_M, infer, {"ramps": pa.schema({"segment_id": ID})})
        marked = roads.join(
            found.tables["ramps"].frame.withColumn("is_ramp", F.lit(True)), "segment_id", "left"
        ).fillna({"is_ramp": False})
    else:
        marked = roads.withColumn("is_ramp", is_link)
    schemas = {"candidates": candidates.CANDIDATES}
    return by_cell(job, Table(marked, segments.rows), candidates.HALO_M, candidates.find_candidates, schemas).tables[
        "candidates"
    ]


def name_patterns(job: Job, found: Table, model: Model) -> Table:
    """The table `junctions`."""

    def verdict(spans: pd.Series, topology: pd.Series) -> pd.DataFrame:
        return classify(spans, topology, model)

    udf = batched_udf(verdict, "pattern string, confidence double, real double")
    named = found.frame.withColumn("verdict", udf("spans", "topology")).select("*", "verdict.*")
    return job.counted(named.where(F.col("real") >= MIN_REAL).select(*JUNCTIONS.names, "cell"))


STAGE = Stage(
    "junctions", ("segments",), ("junctions",), writes=("junctions",), run=run, models=model_version("junctions")
)
