"""GPS as cleaned pieces of trips. Fixes are bundled by trip before they are shuffled, so few rows move."""

from collections.abc import Iterable

import pyarrow as pa
from pyspark import AccumulatorParam, TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from conf.errors import InputError
from conf.tables import REJECTS
from jobs.job import Job, Table
from jobs.sources.faults import blaming
from jobs.sources.gps import read_fixes, rejects_of
from jobs.sources.gps_files import read_records
from jobs.tasks import CHUNK_BYTES, LARGE_VALUES, Batches, spread_out
from udfs.arrays import in_chunks
from udfs.matching.pieces import BUNDLES, PIECES, bundle, cut_pieces, whole_trips

Counts = dict[int, tuple[int, int]]


class _BySplit(AccumulatorParam[Counts]):
    """Each split's records and fixes. A split that Spark reads again is counted once."""

    def zero(self, _: Counts) -> Counts:
        return {}

    def addInPlace(self, total: Counts, more: Counts) -> Counts:  # noqa: N802
        total.update(more)
        return total


def read_pieces(job: Job) -> tuple[DataFrame, Table, int]:
    """The pieces, the rejects and the number of records."""
    source, cleaning = job.inputs["gps"], job.settings.cleaning
    seen = job.spark.sparkContext.accumulator(Counts(), _BySplit())

    def bundles(batches: Iterable[pa.RecordBatch]) -> Batches:
        read = used = 0
        for rows in in_chunks(batches, CHUNK_BYTES):
            good = rows.filter(rows["is_fix"])
            read, used = read + len(rows), used + len(good)
            yield from bundle(good).to_batches()
        seen.add({TaskContext.get().partitionId(): (read, used)})  # type: ignore[union-attr]

    def cut(batches: Iterable[pa.RecordBatch]) -> Batches:
        for trips in whole_trips(batches):
            yield from cut_pieces(trips, cleaning).to_batches()

    with blaming(source, "Parquet"):
        records = read_records(job)
    fixes = read_fixes(job, records)
    flagged = fixes.select("trip_id", "time", "lon", "lat", "accuracy_m", F.isnull("reason").alias("is_fix"))
    bundled = flagged.mapInArrow(bundles, from_arrow_schema(with_trip(fixes, BUNDLES)))
    by_trip = spread_out(job, bundled, "trip_id").sortWithinPartitions("trip_id")
    with blaming(source, records.form):
        pieces = job.store(by_trip.mapInArrow(cut, from_arrow_schema(with_trip(fixes, PIECES))), **LARGE_VALUES)
    read, used = (sum(counts[part] for counts in seen.value.values()) for part in range(2))
    if not read:
        raise InputError(f"{source}: it holds no fixes.")
    if not used:
        why = fixes.select("reason").head(1)[0][0]
        raise InputError(f"{source}: none of its {read:,} records can be read; the first fails as {why}.")
    if read == used:
        return pieces, Table(job.spark.createDataFrame(REJECTS.empty_table()), 0), read
    return pieces, job.counted(rejects_of(records, fixes)), read


def with_trip(rows: DataFrame, schema: pa.Schema) -> pa.Schema:
    """A schema that begins with the rows' kind of `trip_id`."""
    return schema.insert(0, to_arrow_schema(rows.select("trip_id").schema).field(0))
