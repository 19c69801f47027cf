"""Run a function of Arrow tables over partitions or cells, and get its tables back as frames."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import reduce
from threading import Thread
from typing import Any

import joblib
import pyarrow as pa
from pyspark import AccumulatorParam
from pyspark.sql import Column, DataFrame, PandasCogroupedOps
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import pandas_udf
from pyspark.sql.pandas.types import from_arrow_schema

from jobs.cells import assign_tasks, fits_one_task, neighbours
from jobs.hashes import row_hash
from jobs.job import Job, Memory, Result, Table
from udfs.arrays import Tables, column, in_chunks
from udfs.geometry.cells import stored_schema
from udfs.transport import ENDING, PACKED, in_id_order, labelled, packed, tally

Schemas = Mapping[str, pa.Schema]
Batches = Iterator[pa.RecordBatch]
CHUNK_BYTES = 64 << 20
PACKED_ROWS = from_arrow_schema(PACKED)


class _Adding(AccumulatorParam[Counter[str]]):
    def zero(self, _: Counter[str]) -> Counter[str]:
        return Counter()

    def addInPlace(self, total: Counter[str], more: Counter[str]) -> Counter[str]:  # noqa: N802
        total.update(more)
        return total


class Pass:
    """One pass over the data, whose tasks each give several tables."""

    def __init__(self, job: Job, schemas: Schemas) -> None:
        self.job, self.schemas = job, dict(schemas)
        self.totals = job.spark.sparkContext.accumulator(Counter[str](), _Adding())

    def emitter(self) -> Callable[[Tables], Batches]:
        """What a task calls with its tables."""
        schemas, totals = self.schemas, self.totals

        def emit(tables: Tables) -> Batches:
            totals.add(tally(tables))
            return packed(tables, schemas)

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

    def result_of(self, folder: str, counts: Counter[str]) -> Result:
        """The tables that were unpacked to a folder."""
        tables = {}
        for name, schema in self.schemas.items():
            rows = self.job.rows_in(
                from_arrow_schema(stored_schema(schema)), *[f"{folder}/table={name}"] * bool(counts[name])
            )
            tables[name] = Table(rows, counts.pop(name, 0))
        return Result(tables, counts)


# Parquet's defaults suit small values: it would buffer a hundred of these before it looked at their size.
LARGE_VALUES = {
    "parquet.block.size": str(16 << 20), "parquet.page.size.row.check.min": "1", "parquet.page.size.row.check.max": "1",
    "parquet.enable.dictionary": "false", "parquet.column.statistics.enabled": "false",
    "compression": "none", "parquet.page.write-checksum.enabled": "false",
}  # fmt: skip


def by_partition(job: Job, rows: DataFrame, udf: Callable[[pa.Table], Tables], schemas: Schemas) -> Result:
    """Apply a function for which it does not matter which rows come together."""
    step = Pass(job, schemas)
    emit = step.emitter()

    def task(batches: Iterable[pa.RecordBatch]) -> Batches:
        for chunk in in_chunks(batches, CHUNK_BYTES):
            yield from emit(udf(chunk))

    return step.finish(rows.mapInArrow(task, PACKED_ROWS))


def by_cell(job: Job, table: Table, halo_m: float, udf: Callable[[pa.Table], Tables], schemas: Schemas) -> Result:
    """Apply a function to the rows of each cell and to all rows within `halo_m` of them.

    The rows have an id as their first column, a `bbox` and a `cell`. The function gets them in the order of their
    ids, with a column `owned` that is true for the cell's own.
    """
    step = Pass(job, schemas)
    emit = step.emitter()

    def task(batches: Iterable[pa.RecordBatch]) -> Batches:
        if held := list(batches):
            yield from emit(udf(in_id_order(pa.Table.from_batches(held))))

    def group_task(batches: Batches) -> Batches:  # Spark reads from the annotations that it may stream the group
        return task(batches)

    if halo_m == float("inf") or fits_one_task(job, table):
        everything = table.frame.withColumn("owned", F.lit(True)).coalesce(1)
        return step.finish(everything.mapInArrow(task, PACKED_ROWS))
    if job.memory:
        return _remembering(step, job.memory, table.frame, halo_m, udf)
    owners = assign_tasks(job, table.frame, F.lit(1), job.settings.partition.task_features)
    seen = _seen_by(job, owners, halo_m)
    return step.finish(spread_out(job, seen).groupBy("task").applyInArrow(group_task, PACKED_ROWS))


def _seen_by(job: Job, owners: DataFrame, halo_m: float) -> DataFrame:
    """The rows that each task sees."""
    seen = neighbours(job, owners, F.lit(halo_m), owners.withColumnRenamed("task", "home"), halo_m)
    return seen.select(*owners.columns, (F.col("task") == F.col("home")).alias("owned"))


def _remembering(
    step: Pass, memory: Memory, rows: DataFrame, halo_m: float, udf: Callable[[pa.Table], Tables]
) -> Result:
    """Run only the tasks that see other rows than any task of the stage's last run saw, and keep all results."""
    job, schemas = step.job, step.schemas
    purpose = joblib.hash((udf, halo_m, list(schemas)))
    key, schema = (
        f"{purpose}-{sum(name.startswith(purpose) for name in memory.after)}",
        from_arrow_schema(pa.schema([*PACKED, ("seen", pa.string()), ("counts", pa.string())])),
    )

    def task(batches: Batches) -> Batches:
        seen = pa.Table.from_batches(list(batches))
        tables = udf(in_id_order(seen.drop_columns("hash")))
        yield from labelled(tables, schemas, column(seen, "hash"))

    owners = assign_tasks(job, rows.withColumn("hash", row_hash(rows)), F.lit(1), job.settings.partition.task_features)
    seen, reused = _seen_by(job, owners, halo_m).withColumn("hash", F.xxhash64("hash", "owned")), []
    if key in memory.before:
        earlier = job.kept(memory.before[key], schema=schema)
        halves = F.sum(F.shiftright("hash", 32)), F.sum(F.col("hash").bitwiseAND(0xFFFFFFFF))
        now = job.store(seen.groupBy("task").agg(F.concat_ws(" ", *halves).alias("seen")))
        changed = job.store(now.join(earlier.select("seen"), "seen", "anti").select("task"))
        seen = seen.join(changed, "task", "semi").select(*seen.columns)
        reused = [earlier.join(F.broadcast(now), "seen", "semi").withColumn("is_reused", F.lit(True))]
    fresh = spread_out(job, seen).groupBy("task").applyInArrow(task, schema).withColumn("is_reused", F.lit(False))
    memory.after[key] = job.keep(reduce(DataFrame.unionByName, reused, fresh), **LARGE_VALUES)
    stored, counts = job.kept(memory.after[key], schema=fresh.schema), Counter[str]()
    for own, is_reused in stored.where(F.isnotnull("counts")).select("counts", "is_reused").collect():
        counts.update(json.loads(own))
        memory.counts.update(tasks=1, tasks_reused=is_reused)
    return step.result_of(step.unpack(stored.where(F.isnotnull("table"))), counts)


def wake_workers(job: Job) -> None:
    """Let a Python worker import its libraries while the driver plans its first query."""

    def wake() -> None:
        with suppress(Exception):  # it is cancelled if the run ends first, and a real fault recurs in a real task
            job.spark.range(1, numPartitions=1).mapInArrow(iter, "id long").collect()

    Thread(target=wake, daemon=True).start()


def batched_udf(function: Callable[..., Any], returns: str) -> Callable[..., Column]:
    """A pandas UDF. Spark is told that it is not deterministic, or a filter on its result would run it twice."""
    return pandas_udf(function, returns).asNondeterministic()  # type: ignore[call-overload]


def spread_out(job: Job, rows: DataFrame, key: str = "task") -> DataFrame:
    """Shuffle by a key into a fixed number of partitions: Spark would merge them by bytes, which say little of work."""
    return rows.repartition(_partitions(job), key)


def cogrouped(job: Job, left: DataFrame, right: DataFrame) -> PandasCogroupedOps:
    """Two frames grouped by `task`. The right one's columns are named anew, in case both stem from one frame."""
    renamed = right.select(*(F.col(name).alias(name) for name in right.columns))
    return spread_out(job, left).groupBy("task").cogroup(spread_out(job, renamed).groupBy("task"))


def even_tasks(job: Job, count: int) -> list[int]:
    """Task numbers that `spread_out` deals to the partitions in turn. Left to the hash, two tasks often share one."""
    partitions = _partitions(job)
    number = F.col("id").cast("int")
    tried = job.spark.range(0, 50 * max(count, partitions), numPartitions=1).select(
        number, F.pmod(F.hash(number), F.lit(partitions))
    )
    by_partition: dict[int, list[int]] = {}
    for task, partition in tried.collect():
        by_partition.setdefault(partition, []).append(task)
    return [task for turn in zip(*by_partition.values(), strict=False) for task in turn][:count]


def _partitions(job: Job) -> int:
    return int(job.spark.conf.get("spark.sql.shuffle.partitions") or job.cores)
