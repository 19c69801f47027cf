"""GPS files as bundles of fixes. Fixes are bundled before any shuffle."""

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
from jobs.job import Job
from jobs.sources.faults import blaming
from jobs.sources.gps import read_fixes, rejects_of
from jobs.sources.gps_files import read_records
from jobs.storage import File
from jobs.tasks import Batches, unmeasured_batches
from jobs.workspace import LARGE_VALUES
from udfs.arrays import in_chunks
from udfs.matching.bundles import BUNDLES, bundle


class Delivery(NamedTuple):
    """The kept bundles of some files, and their kept rejects if they have any."""

    bundles: str
    rejects: str | None


def read_bundles(job: Job, files: Mapping[int, File], screen: Callable[[DataFrame], DataFrame]) -> Delivery:
    """Read files, each with the number of its `source`. `screen` may give more records a reason for being no fix."""
    unused = job.spark.sparkContext.accumulator(0)

    def bundles(batches: Iterable[pa.RecordBatch]) -> Batches:
        for rows in in_chunks(batches):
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


def no_rejects(job: Job) -> DataFrame:
    """An empty table of them."""
    return job.rows_in(from_arrow_schema(REJECTS))


def with_trip(rows: DataFrame, schema: pa.Schema) -> pa.Schema:
    """A schema that begins with the rows' kind of `trip_id`."""
    return schema.insert(0, to_arrow_schema(rows.select("trip_id").schema).field(0))
