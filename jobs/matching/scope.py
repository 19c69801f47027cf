"""Which trips must be matched again. A trip's match depends on its own fixes and on the roads in its reach."""

from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from jobs.cells import near_any
from jobs.hashes import row_hash
from jobs.job import Job
from jobs.matching.archive import Archive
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
        both = (
            rows.select(row_hash(rows.select(*graph.COLUMNS)).alias("hash"), "bbox") for rows in (earlier, segments)
        )
        once = (
            reduce(DataFrame.union, both)
            .groupBy("hash")
            .agg(F.count("*").alias("count"), F.first("bbox").alias("bbox"))
        )
        trips.append(near_any(footprints, reach_of_piece(job), once.where(F.col("count") == 1)).select("trip_id"))
    return job.store(reduce(DataFrame.union, trips).distinct())
