"""Which trips must be matched again. A trip's match depends on its own fixes and on the roads in its reach."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from conf.tables import BBOX
from jobs.cells import survey
from jobs.columns import row_hash
from jobs.job import Job
from jobs.matching.archive import Archive
from jobs.tasks import Batches
from udfs.arrays import column, in_chunks
from udfs.geometry.boxes import boxes_of, grown, overlaps
from udfs.matching import graph

NEAR_M = 100  # a fix that is no key is placed within this of its keys' roads


def reach_of_piece(job: Job) -> Column:
    """How far from a piece a road can bear on its match."""
    return F.col("reach_m") + 2 * job.settings.matching.radius_m + NEAR_M


def trips_to_match(job: Job, archive: Archive, segments: DataFrame) -> DataFrame | None:
    """Those whose fixes or roads have changed since `matching` last ran. None stands for all."""
    past = job.past("matching")
    earlier = past.read("segments") if past.is_alike else None
    if earlier is None:
        return None
    footprints = job.kept(past.state["footprints"])
    trips = [footprints.select("trip_id").limit(0), *([] if archive.changed is None else [archive.changed])]
    if past.has_new_inputs:
        trips.append(_passing(job, footprints, _differing(earlier, segments)))
    return job.store(reduce(DataFrame.union, trips).distinct())


def _differing(*versions: DataFrame) -> DataFrame:
    """The places of the segments that the matcher would not read alike in both."""
    hashed = (rows.select(row_hash(rows.select(*graph.COLUMNS)).alias("hash"), "bbox.*", "cell") for rows in versions)
    place = [F.first(name).alias(name) for name in (*BBOX.names, "cell")]  # a struct would make Spark sort the rows
    once = reduce(DataFrame.union, hashed).groupBy("hash").agg(F.count("*").alias("count"), *place)
    return once.where(F.col("count") == 1).select(F.struct(*BBOX.names).alias("bbox"), "cell")


def _passing(job: Job, footprints: DataFrame, places: DataFrame) -> DataFrame:
    """The trips that may have one of the places in their reach."""
    boxes = survey(job, places).boxes

    def near(batches: Iterable[pa.RecordBatch]) -> Batches:
        for rows in in_chunks(batches):
            piece = overlaps(grown(boxes_of(rows), column(rows, "reach_m")), boxes)[0]
            yield from rows.select(["trip_id"]).take(np.unique(piece)).to_batches()

    reaches = footprints.select("trip_id", "bbox", reach_of_piece(job).alias("reach_m"))
    return reaches.mapInArrow(near, footprints.select("trip_id").schema)
