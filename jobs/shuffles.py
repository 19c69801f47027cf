"""Shuffles whose partitions follow the work, and not the bytes."""

from pyspark.sql import DataFrame, GroupedData, PandasCogroupedOps
from pyspark.sql import functions as F

from jobs.job import Job

TASKS_PER_SHUFFLE = 4  # more tasks than this, for each partition of a usual shuffle, share partitions


def spread_out(job: Job, rows: DataFrame, key: str) -> DataFrame:
    """Shuffle by a key into a fixed number of partitions: Spark would merge them by bytes, which say little of work."""
    return rows.repartition(_partitions(job), key)


def dealt(job: Job, rows: DataFrame, tasks: int) -> GroupedData:
    """Rows grouped by `task`, a number below `tasks`. The tasks go to the partitions in turn."""
    return rows.repartitionById(max(min(tasks, TASKS_PER_SHUFFLE * _partitions(job)), 1), "task").groupBy("task")


def cogrouped(job: Job, left: DataFrame, right: DataFrame, tasks: int) -> PandasCogroupedOps:
    """Two frames grouped by `task`. The right one's columns are named anew, in case both stem from one frame."""
    renamed = right.select(*(F.col(name).alias(name) for name in right.columns))
    return dealt(job, left, tasks).cogroup(dealt(job, renamed, tasks))


def _partitions(job: Job) -> int:
    return int(job.spark.conf.get("spark.sql.shuffle.partitions") or job.cores)
