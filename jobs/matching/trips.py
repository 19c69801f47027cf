"""Bundles gathered by trip, and cut into cleaned pieces."""

from collections.abc import Callable, Iterable

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from jobs.area import area_of
from jobs.job import Job
from jobs.sources.trips import with_trip
from jobs.tasks import Batches
from udfs.geometry.cells import stored_schema, with_cell
from udfs.matching.bundles import whole_trips
from udfs.matching.pieces import PIECES, cut_pieces

Cutter = Callable[[Iterable[pa.RecordBatch]], Batches]
MAX_SPLIT_TRIPS = 100_000  # that are picked out from the others


def cutter(job: Job) -> Cutter:
    """What a task calls to turn bundles, in order of trip, into pieces."""
    cleaning, area = job.settings.cleaning, area_of(job)

    def cut(batches: Iterable[pa.RecordBatch]) -> Batches:
        for trips in whole_trips(batches):
            yield from cut_pieces(trips, cleaning, area).to_batches(256)

    return cut


def by_trip(job: Job, bundles: DataFrame) -> DataFrame:
    """The bundles, with those of a trip one after another. A trip that has only one need not be shuffled."""
    rows, sizes = bundles.select("trip_id", "fixes"), bundles.groupBy("trip_id").agg(F.count("*").alias("bundles"))
    split = sizes.where(F.col("bundles") > 1).select("trip_id").limit(MAX_SPLIT_TRIPS).toArrow()

    def gathered(some: DataFrame) -> DataFrame:
        return some.repartition("trip_id").sortWithinPartitions("trip_id")

    if not len(split):
        return rows
    if len(split) == MAX_SPLIT_TRIPS:
        return gathered(rows)
    listed = F.broadcast(job.uploaded(split))
    return gathered(rows.join(listed, "trip_id", "semi")).union(rows.join(listed, "trip_id", "anti"))


def in_pieces(job: Job, trips: DataFrame) -> DataFrame:
    """The pieces of bundles that are in order of trip, with their cells."""
    cut = cutter(job)

    def placed(batches: Iterable[pa.RecordBatch]) -> Batches:
        for pieces in cut(batches):
            yield from with_cell(pa.table(pieces)).to_batches()

    return trips.mapInArrow(placed, from_arrow_schema(with_trip(trips, stored_schema(PIECES))))
