"""Run a graph network over a table, with a halo in links, since one mesh or road may be larger than any cell."""

from collections.abc import Callable
from functools import reduce

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from jobs.cells import fits_one_task, plan_for, survey, with_owner
from jobs.job import Job
from jobs.shuffles import cogrouped
from jobs.tasks import unmeasured_batches
from jobs.workspace import Table

GraphUdf = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]


def by_hops(
    job: Job, places: Table, nodes: DataFrame, links: DataFrame, hops: int, udf: GraphUdf, returns: StructType | str
) -> DataFrame:
    """Apply a pandas UDF to each cell's `nodes` and to all within some hops, and to the `links` that leave any of them.

    A link's first two columns are the ids of its ends. `places` gives each id a `bbox` and a `cell`.
    """
    key, tasks = links.columns[0], 1
    if fits_one_task(job, places):
        seen, seen_links = (
            nodes.withColumns({"task": F.lit(0), "owned": F.lit(True)}),
            links.withColumn("task", F.lit(0)),
        )
    else:
        rows = places.frame.select(key, "bbox", "cell")
        plan = plan_for(job, survey(job, rows), job.settings.partition.task_features)
        members, seen_links = _within_hops(job, job.store(with_owner(job, rows, plan).select(key, "task")), links, hops)
        seen, tasks = members.join(nodes, key, "inner"), plan.tasks

    def task(own: pd.DataFrame, own_links: pd.DataFrame) -> pd.DataFrame:
        return udf(own, own_links)

    with unmeasured_batches(job):
        return job.store(cogrouped(job, seen, seen_links, tasks).applyInPandas(task, returns))


def _within_hops(job: Job, owners: DataFrame, links: DataFrame, hops: int) -> tuple[DataFrame, DataFrame]:
    """Each task's members, and their links. Only the ring that the last hop added is followed further."""
    key, other = links.columns[:2]
    members, leaving = owners.withColumn("owned", F.lit(True)), [job.store(owners.join(links, key, "inner"))]
    for _ in range(hops):
        reached = leaving[-1].select(F.col(other).alias(key), "task").distinct()
        ring = job.store(reached.join(members, [key, "task"], "anti"))
        members = members.unionByName(ring.withColumn("owned", F.lit(False)))
        leaving.append(job.store(ring.join(links, key, "inner")))
    return members, reduce(DataFrame.unionByName, leaving)
