"""Run a function of Arrow tables over partitions or cells, and get its tables back as frames."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark import AccumulatorParam
from pyspark.sql import Column, DataFrame, PandasCogroupedOps
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import pandas_udf
from pyspark.sql.pandas.types import from_arrow_schema

from jobs.cells import assign_tasks, fits_one_task, neighbours, with_cell
from jobs.job import Job, Result, Table
from udfs.arrays import Tables, in_chunks
from udfs.transport import in_id_order, packed, tally, unpacked

Schemas = Mapping[str, pa.Schema]
Batches = Iterator[pa.RecordBatch]
CHUNK_BYTES = 64 << 20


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
        self.packed_schema = ", ".join(f"{name} binary" for name in schemas)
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
        stored = self.job.store(frame, **LARGE_VALUES)
        counts, tables = self.totals.value, {}
        for name, schema in self.schemas.items():
            values = stored.select(name).where(F.col(name).isNotNull())
            rows = values.mapInArrow(partial(unpacked, schema=schema), from_arrow_schema(schema))
            rows = rows if counts[name] else rows.limit(0)
            tables[name] = Table(with_cell(rows) if "bbox" in schema.names else rows, counts.pop(name, 0))
        return Result(tables, counts)


# Parquet's defaults suit small values: it would buffer a hundred of these before it looked at their size.
LARGE_VALUES = {
    "parquet.block.size": str(16 << 20), "parquet.page.size.row.check.min": "1", "parquet.page.size.row.check.max": "1",
    "parquet.enable.dictionary": "false", "parquet.column.statistics.enabled": "false",
}  # fmt: skip


def by_partition(job: Job, rows: DataFrame, udf: Callable[[pa.Table], Tables], schemas: Schemas) -> Result:
    """Apply a function for which it does not matter which rows come together."""
    step = Pass(job, schemas)
    emit = step.emitter()

    def task(batches: Iterable[pa.RecordBatch]) -> Batches:
        for chunk in in_chunks(batches, CHUNK_BYTES):
            yield from emit(udf(chunk))

    return step.finish(rows.mapInArrow(task, step.packed_schema))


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
        return step.finish(everything.mapInArrow(task, step.packed_schema))
    owners = assign_tasks(job, table.frame, F.lit(1), job.settings.partition.task_features)
    seen = neighbours(owners, F.lit(halo_m), owners.withColumnRenamed("task", "home"), halo_m)
    seen = seen.select(*table.frame.columns, "task", (F.col("task") == F.col("home")).alias("owned"))
    return step.finish(spread_out(job, seen).groupBy("task").applyInArrow(group_task, step.packed_schema))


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
