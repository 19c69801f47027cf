"""Run a function of Arrow tables over partitions or buckets, and get its tables back as frames."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from threading import Thread
from typing import Any

import pyarrow as pa
from pyspark import AccumulatorParam
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import pandas_udf
from pyspark.sql.pandas.types import from_arrow_schema

from jobs.job import Job, Result
from jobs.workspace import Table
from udfs.arrays import Tables, in_chunks
from udfs.geometry.cells import stored_schema
from udfs.transport import ENDING, PACKED, PARCEL, opened, packed, parcelled, tally

Schemas = Mapping[str, pa.Schema]
Batches = Iterator[pa.RecordBatch]
Counts = dict[str, Counter[str]]  # by label
Steps = tuple[Callable[[pa.Table], Tables], Callable[[Tables], Tables], Callable[[Tables], Iterable[Tables]]]
PACKED_ROWS = from_arrow_schema(PACKED)


class _Adding(AccumulatorParam[Counts]):
    def zero(self, _: Counts) -> Counts:
        return {}

    def addInPlace(self, total: Counts, more: Counts) -> Counts:  # noqa: N802
        for label, counts in more.items():
            total.setdefault(label, Counter()).update(counts)
        return total


class Pass:
    """One pass over the data, whose tasks each give several tables."""

    def __init__(self, job: Job, schemas: Schemas) -> None:
        self.job, self.schemas = job, dict(schemas)
        self.totals = job.spark.sparkContext.accumulator(Counts(), _Adding())

    def emitter(self) -> Callable[..., Batches]:
        """What a task calls with its tables, and with a label if they are to be told from other tasks'."""
        schemas, totals = self.schemas, self.totals

        def emit(tables: Tables, label: str = "") -> Batches:
            totals.add({label: tally(tables)})
            return packed(tables, schemas, label)

        return emit

    def finish(self, frame: DataFrame) -> Result:
        """Run the pass."""
        return self.result_of(self.unpack(frame), self.totals.value)

    def unpack(self, frame: DataFrame) -> str:
        """Write each packed row as a file, in a folder for its table.

        Spark has no writer of raw bytes, but that of text puts out a value as it is, and then a line's ending.
        """
        folder, files = self.job.new_location(), frame.select("table", F.col("file").cast("string"))
        files.write.partitionBy("table").option("maxRecordsPerFile", 1).text(folder, "none", lineSep=ENDING)
        return folder

    def result_of(self, folder: str, by_label: Counts) -> Result:
        """The tables that were unpacked to a folder."""
        tables, counts = {}, Counter[str]()
        for own in by_label.values():
            counts.update(own)
        for name, schema in self.schemas.items():
            rows = self.job.rows_in(
                from_arrow_schema(stored_schema(schema)), *[f"{folder}/table={name}"] * bool(counts[name])
            )
            tables[name] = Table(rows, counts.pop(name, 0))
        return Result(tables, counts)


def by_partition(job: Job, rows: DataFrame, udf: Callable[[pa.Table], Tables], schemas: Schemas) -> Result:
    """Apply a function for which it does not matter which rows come together."""
    step = Pass(job, schemas)
    emit = step.emitter()

    def task(batches: Iterable[pa.RecordBatch]) -> Batches:
        for chunk in in_chunks(batches):
            yield from emit(udf(chunk))

    return step.finish(rows.mapInArrow(task, PACKED_ROWS))


def by_buckets(job: Job, rows: DataFrame, buckets: int, parcels: Schemas, steps: Steps, schemas: Schemas) -> Result:
    """Send tables of `parcels` from any rows to buckets, from each bucket to buckets again, and finish them there."""
    step, (scatter, forward, finish) = Pass(job, schemas), steps
    emit = step.emitter()

    def first(batches: Iterable[pa.RecordBatch]) -> Batches:
        for chunk in in_chunks(batches):
            yield from parcelled(scatter(chunk), parcels, buckets)

    def second(batches: Iterable[pa.RecordBatch]) -> Batches:
        return parcelled(forward(opened(batches, parcels)), parcels, buckets)

    def third(batches: Iterable[pa.RecordBatch]) -> Batches:
        for tables in finish(opened(batches, parcels)):
            yield from emit(tables)

    for task in (first, second):
        rows = rows.mapInArrow(task, from_arrow_schema(PARCEL)).repartitionById(buckets, "task")
    with unmeasured_batches(job):
        return step.finish(rows.mapInArrow(third, PACKED_ROWS))


def unmeasured_batches(job: Job) -> AbstractContextManager[None]:
    """For rows that are small, or that a task holds all of. With any lower limit, Spark measures after every row."""
    return job.configured("spark.sql.execution.arrow.maxBytesPerBatch", 2**31 - 1)


def wake_workers(job: Job) -> None:
    """Let a Python worker import its libraries while the driver plans its first query."""

    def wake() -> None:
        with suppress(Exception):  # it is cancelled if the run ends first, and a real fault recurs in a real task
            job.spark.range(1, numPartitions=1).mapInArrow(iter, "id long").collect()

    Thread(target=wake, daemon=True).start()


def batched_udf(function: Callable[..., Any], returns: str) -> Callable[..., Column]:
    """A pandas UDF. Spark is told that it is not deterministic, or a filter on its result would run it twice."""
    return pandas_udf(function, returns).asNondeterministic()  # type: ignore[call-overload]
