"""GPS files as bundles of fixes, and bundles as cleaned pieces of trips. Fixes are bundled before any shuffle."""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from conf.errors import InputError
from conf.tables import REJECTS
from jobs.area import area_of
from jobs.job import Job
from jobs.sources.faults import blaming
from jobs.sources.gps import read_fixes, rejects_of
from jobs.sources.gps_files import read_records
from jobs.storage import File
from jobs.tasks import CHUNK_BYTES, LARGE_VALUES, Batches, unmeasured_batches
from udfs.arrays import in_chunks
from udfs.geometry.cells import stored_schema, with_cell
from udfs.matching.bundles import BUNDLES, bundle, whole_trips
from udfs.matching.pieces import PIECES, cut_pieces

Cutter = Callable[[Iterable[pa.RecordBatch]], Batches]
MAX_SPLIT_TRIPS = 100_000  # that are picked out from the others


class Delivery(NamedTuple):
    """The kept bundles of some files, and their kept rejects if they have any."""

    bundles: str
    rejects: str | None


def read_bundles(job: Job, files: Mapping[int, File], screen: Callable[[DataFrame], DataFrame]) -> Delivery:
    """Read files, each with the number of its `source`. `screen` may give more records a reason for being no fix."""
    unused = job.spark.sparkContext.accumulator(0)

    def bundles(batches: Iterable[pa.RecordBatch]) -> Batches:
        for rows in in_chunks(batches, CHUNK_BYTES):
            good = rows if pc.all(rows["is_fix"]).as_py() else rows.filter(rows["is_fix"])
            unused.add(len(rows) - len(good))
            yield from bundle(good).to_batches()

    with blaming(job.inputs["gps"], "GPS"):
        groups = [(records, screen(read_fixes(job, records))) for records in read_records(job, files)]
        check_trip_types([(records.files[0].name, fixes) for records, fixes in groups])
        columns = ("trip_id", "source", "time", "lon", "lat", "accuracy_m", F.isnull("reason").alias("is_fix"))
        flagged = reduce(DataFrame.union, (fixes.select(*columns) for _, fixes in groups))
        with unmeasured_batches(job):
            kept = job.keep(flagged.mapInArrow(bundles, from_arrow_schema(with_trip(flagged, BUNDLES))), **LARGE_VALUES)
    rejects = reduce(DataFrame.union, (rejects_of(records, fixes) for records, fixes in groups))
    return Delivery(kept, job.keep(rejects) if unused.value else None)


def check_trip_types(named: list[tuple[str, DataFrame]]) -> None:
    """Refuse to guess whether the trip 7 of one file is the trip '007' of another."""
    kinds = [(name, rows.schema["trip_id"].dataType.simpleString()) for name, rows in named]
    for name, kind in kinds:
        if kind != kinds[0][1]:
            raise InputError(
                f"{name}: its trip ids are of the type {kind}, and those in {kinds[0][0]} of the type {kinds[0][1]}. "
                "Save them alike; in a CSV file they are text."
            )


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


def pieces_of(job: Job, trips: DataFrame) -> DataFrame:
    """The pieces of bundles that are in order of trip, with their cells."""
    cut = cutter(job)

    def placed(batches: Iterable[pa.RecordBatch]) -> Batches:
        for pieces in cut(batches):
            yield from with_cell(pa.table(pieces)).to_batches()

    return trips.mapInArrow(placed, from_arrow_schema(with_trip(trips, stored_schema(PIECES))))


def no_rejects(job: Job) -> DataFrame:
    """An empty table of them."""
    return job.rows_in(from_arrow_schema(REJECTS))


def with_trip(rows: DataFrame, schema: pa.Schema) -> pa.Schema:
    """A schema that begins with the rows' kind of `trip_id`."""
    return schema.insert(0, to_arrow_schema(rows.select("trip_id").schema).field(0))
