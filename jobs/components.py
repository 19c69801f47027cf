"""Connected components of any size."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from jobs.job import Job
from jobs.tasks import by_partition
from jobs.workspace import Table
from udfs.arrays import CHUNK_BYTES
from udfs.components import COMPONENTS, label_components

LINKS_PER_FEATURE = 10
LINK_BYTES = 32  # twice what Arrow needs


def components(job: Job, links: Table) -> DataFrame:
    """Each `member` that the links name, with the least id of its component as its `root`.

    Each partition contracts its own links. What ties partitions together is a smaller graph, and is solved alike.
    """
    fits = links.rows <= min(LINKS_PER_FEATURE * job.settings.partition.task_features, CHUNK_BYTES // LINK_BYTES)
    rows = links.frame.select("member", "other")
    local = by_partition(job, rows.coalesce(1) if fits else rows, label_components, {"components": COMPONENTS})
    roots = local.tables["components"].frame
    if fits:
        return roots
    least = roots.withColumn("least", F.min("root").over(Window.partitionBy("member")))
    ties = least.where(F.col("root") != F.col("least")).select(
        F.col("root").alias("member"), F.col("least").alias("other")
    )
    above = components(job, job.counted(ties.distinct())).toDF("least", "top")
    joined = least.select("member", "least").distinct().join(above, "least", "left")
    return job.store(joined.select("member", F.coalesce("top", "least").alias("root")))
