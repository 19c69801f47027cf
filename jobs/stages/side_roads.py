"""Side roads that the map lacks, their access points, and other places where traffic contradicts the map."""

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from conf.tables import ACCESS_POINTS, SIDE_ROADS
from jobs.job import Inputs, Job, Result, Stage, model_version
from jobs.side_roads.deviations import pool
from jobs.side_roads.srdet import section_candidates
from jobs.side_roads.verdicts import gathered_verdicts, verdict_table, without_rejected
from jobs.tasks import batched_udf
from jobs.workspace import Table
from models.folder import Model
from udfs.forest import forest_probability
from udfs.geometry.cells import cells_at


def run(job: Job, inputs: Inputs) -> Result:
    """Pool the deviations, and keep the candidates that the forest believes and no editor has rejected."""
    settings = job.settings.side_roads
    pooled = pool(job, inputs["deviations"], inputs["traversals"].frame)
    candidates = section_candidates(job, inputs) if settings.method == "srdet" else pooled["candidates"]
    state, issues = gathered_verdicts(job), pooled["map_issues"]
    verdicts = state["verdicts"]
    found = choose(
        job, without_rejected(candidates.frame, F.lit("side_road"), verdicts), job.model("side-roads"), settings.method
    )
    issues = job.counted(without_rejected(issues.frame, F.col("kind"), verdicts)) if verdicts else issues
    return Result({**found, "map_issues": issues, "verdicts": verdict_table(job, verdicts)}, state=state)


def choose(job: Job, candidates: DataFrame, model: Model, method: str) -> dict[str, Table]:
    """`side_roads` and `access_points`. An id follows from the main road, so more GPS leaves it as it is."""
    arrays = model.arrays

    def confidence(features: pd.Series) -> pd.Series:
        return pd.Series(forest_probability(arrays, f"{method}.", np.stack(features.tolist())).round(4))

    def cell(lon: pd.Series, lat: pd.Series) -> pd.Series:
        return pd.Series(cells_at(lon.to_numpy(), lat.to_numpy()))

    judged = candidates.where(F.size("gates") > 0).withColumn(
        "confidence", batched_udf(confidence, "double")("features")
    )
    kept = judged.where(F.col("confidence") >= job.settings.side_roads.min_confidence)
    place = ("segment_id", "forward", "side")
    number = F.row_number().over(Window.partitionBy(*place).orderBy("offset_m", "geometry"))
    roads = job.store(kept.withColumn("side_road_id", F.shiftrightunsigned(F.xxhash64(*place, number), 1)))
    gates = roads.select("side_road_id", "confidence", F.posexplode("gates")).select("*", "col.*").withColumns({
        "access_point_id": F.shiftrightunsigned(F.xxhash64("side_road_id", "pos"), 1),
        "geometry": F.expr("ST_AsBinary(ST_Point(lon, lat))"),
        "bbox": F.expr("named_struct('xmin', lon, 'ymin', lat, 'xmax', lon, 'ymax', lat)"),
        "cell": batched_udf(cell, "long")("lon", "lat"),
    })  # fmt: skip
    road_count, gate_count = roads.select(F.count("*"), F.sum(F.size("gates"))).collect()[0]
    return {
        "side_roads": Table(roads.select(*SIDE_ROADS.names, "cell"), road_count),
        "access_points": Table(gates.select(*ACCESS_POINTS.names, "cell"), gate_count or 0),
    }


STAGE = Stage(
    "side-roads", reads=("segments", "matched_points", "traversals", "lane_changes", "deviations"),
    settings=("side_roads",), writes=("access_points", "side_roads", "map_issues", "verdicts"), gathers="verdicts",
    run=run,
    models=model_version("side-roads"),
)  # fmt: skip
