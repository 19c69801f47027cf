"""Run a graph network over a table, with a halo in links, since one mesh or road may be larger than any cell."""

from collections.abc import Callable

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from jobs.cells import assign_tasks, fits_one_task
from jobs.job import Job, Table
from jobs.tasks import cogrouped

GraphUdf = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]


def by_hops(
    job: Job, places: Table, nodes: DataFrame, links: DataFrame, hops: int, udf: GraphUdf, returns: StructType | str
) -> DataFrame:
    """Apply a pandas UDF to each cell's `nodes` and to all within some hops, and to the `links` that leave any of them.

    A link's first two columns are the ids of its ends. `places` gives each id a `bbox` and a `cell`.
    """
    key, other = links.columns[:2]
    if fits_one_task(job, places):
        only = F.lit(0).cast("long")
        seen, seen_links = nodes.withColumns({"task": only, "owned": F.lit(True)}), links.withColumn("task", only)
    else:
        owners = assign_tasks(
            job, places.frame.select(key, "bbox", "cell"), F.lit(1), job.settings.partition.task_features
        )
        members = owners.select("task", key, F.lit(True).alias("owned"))
        for _ in range(hops):
            ring = members.join(links, key, "inner").select("task", other, F.lit(False))
            members = job.store(members.union(ring).groupBy("task", key).agg(F.max("owned").alias("owned")))
        seen, seen_links = members.join(nodes, key, "inner"), members.drop("owned").join(links, key, "inner")

    def task(own: pd.DataFrame, own_links: pd.DataFrame) -> pd.DataFrame:
        return udf(own, own_links)

    return job.store(cogrouped(job, seen, seen_links).applyInPandas(task, returns))
