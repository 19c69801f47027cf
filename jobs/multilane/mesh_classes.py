"""Run the graph network over a table of meshes, with a halo as deep as the network."""

import pandas as pd
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from conf.tables import MESH_CLASSES
from jobs.cells import assign_tasks, fits_one_task
from jobs.job import Job, Table
from jobs.tasks import cogrouped
from models.folder import Model
from models.multilane.mesh_graph import Shape
from udfs.multilane.mesh_classes import classify


def classify_meshes(job: Job, meshes: Table, links: Table, model: Model) -> Table:
    """The table `mesh_classes`. The halo is counted in links, since one mesh may be larger than any cell."""
    shape = Shape(**model.card["network"])
    described = meshes.frame.select("mesh_id", *shape.descriptors)
    pairs = links.frame.select("mesh_id", "other_mesh_id")
    if fits_one_task(job, meshes):
        only = F.lit(0).cast("long")
        seen, seen_links = described.withColumns({"task": only, "owned": F.lit(True)}), pairs.withColumn("task", only)
    else:
        owners = assign_tasks(
            job, meshes.frame.select("mesh_id", "bbox", "cell"), F.lit(1), job.settings.partition.task_features
        )
        both_ways = pairs.union(pairs.select("other_mesh_id", "mesh_id"))
        members = owners.select("task", "mesh_id", F.lit(True).alias("owned"))
        for _ in range(shape.hops):
            ring = members.join(both_ways, "mesh_id", "inner").select("task", "other_mesh_id", F.lit(False))
            members = job.store(members.union(ring).groupBy("task", "mesh_id").agg(F.max("owned").alias("owned")))
        seen = members.join(described, "mesh_id", "inner")
        seen_links = members.drop("owned").join(both_ways, "mesh_id", "inner")

    def task(own: pd.DataFrame, own_links: pd.DataFrame) -> pd.DataFrame:
        return classify(own, own_links, model)

    groups = cogrouped(job, seen, seen_links)
    return Table(job.store(groups.applyInPandas(task, from_arrow_schema(MESH_CLASSES))), meshes.rows)
