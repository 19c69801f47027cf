"""Run a function over cells and their halos, and reuse the last run's results where a task sees the same rows."""

from collections.abc import Callable, Iterable
from functools import reduce

import joblib
import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from jobs.cells import fits_one_task, plan_with_halos, survey, with_owner, with_viewers
from jobs.columns import row_hash
from jobs.job import Job, Memory, Result
from jobs.plans import Views
from jobs.shuffles import dealt
from jobs.tasks import PACKED_ROWS, Batches, Pass, Schemas, unmeasured_batches
from jobs.workspace import LARGE_VALUES, Table
from udfs.arrays import Tables, column
from udfs.transport import in_id_order

Udf = Callable[[pa.Table], Tables]


def by_cell(job: Job, table: Table, halo_m: float, udf: Udf, schemas: Schemas) -> Result:
    """Apply a function to the rows of each cell and to all rows within `halo_m` of them.

    The rows have an id as their first column, a `bbox` and a `cell`. The function gets them in the order of their
    ids, with a column `owned` that is true for the cell's own.
    """
    with unmeasured_batches(job):
        if halo_m == float("inf") or fits_one_task(job, table):
            return _in_one_task(Pass(job, schemas), table.frame, udf)
        return _in_many_tasks(Pass(job, schemas), table.frame, halo_m, udf)


def _in_one_task(step: Pass, rows: DataFrame, udf: Udf) -> Result:
    emit = step.emitter()

    def task(batches: Iterable[pa.RecordBatch]) -> Batches:
        if held := list(batches):
            yield from emit(udf(in_id_order(pa.Table.from_batches(held))))

    return step.finish(rows.withColumn("owned", F.lit(True)).coalesce(1).mapInArrow(task, PACKED_ROWS))


def _in_many_tasks(step: Pass, rows: DataFrame, halo_m: float, udf: Udf) -> Result:
    job, emit = step.job, step.emitter()
    surveyed = survey(job, rows, halo_m, row_hash=row_hash(rows) if job.memory else 0)
    plan, views = plan_with_halos(job, surveyed)
    digests = [f"{digest:x}" for digest in plan.digests(views)]

    def task(key: tuple[pa.Scalar, ...], batches: Batches) -> Batches:  # by these annotations, Spark streams the group
        seen = in_id_order(pa.Table.from_batches(list(batches)))
        return emit(udf(seen) if column(seen, "owned").any() else {}, digests[key[0].as_py()])

    def computed(known: Iterable[str] = ()) -> DataFrame:
        is_wanted = ~np.isin(digests, list(known))[views.task]
        wanted = Views(*(values[is_wanted] for values in views))
        seen = with_viewers(job, with_owner(job, rows, plan, "owner"), surveyed, wanted)
        marked = seen.select(*rows.columns, "task", (F.col("task") == F.col("owner")).alias("owned"))
        return dealt(job, marked, plan.tasks).applyInArrow(task, PACKED_ROWS)

    if not job.memory:
        return step.finish(computed())
    purpose = joblib.hash((udf, halo_m, [(name, schema.names) for name, schema in step.schemas.items()]))
    return _remembering(step, job.memory, purpose, digests, computed)


def _remembering(
    step: Pass, memory: Memory, purpose: str, digests: list[str], computed: Callable[[Iterable[str]], DataFrame]
) -> Result:
    """Keep the files and counts of all tasks under their digests, and compute only those that are not known."""
    job, key = step.job, f"{purpose}-{sum(name.startswith(purpose) for name in memory.after)}"
    name, earlier = memory.before.get(key, ("", {}))
    known = {digest: earlier[digest] for digest in digests if digest in earlier}
    parts = [job.kept(name, schema=PACKED_ROWS).where(F.col("label").isin(*known))] if known else []
    if len(known) < len(digests) or not known:
        parts.append(computed(known))
    if not known or earlier.keys() != set(digests):
        name = job.keep(reduce(DataFrame.union, parts), **LARGE_VALUES)
    counts = known | step.totals.value
    memory.after[key] = name, counts
    memory.counts.update(tasks=len(digests), tasks_reused=len(known))
    return step.result_of(step.unpack(job.kept(name, schema=PACKED_ROWS)), counts)
