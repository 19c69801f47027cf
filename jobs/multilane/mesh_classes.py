"""Run the graph network over a table of meshes."""

from functools import partial

from pyspark.sql.pandas.types import from_arrow_schema

from conf.tables import MESH_CLASSES
from jobs.graphs import by_hops
from jobs.job import Job
from jobs.workspace import Table
from models.folder import Model
from models.multilane.mesh_graph import Shape
from udfs.multilane.mesh_classes import classify


def classify_meshes(job: Job, meshes: Table, links: Table, model: Model) -> Table:
    """The table `mesh_classes`."""
    shape = Shape(**model.card["network"])
    described = meshes.frame.select("mesh_id", *shape.descriptors)
    both_ways = links.frame.select("mesh_id", "other_mesh_id").union(links.frame.select("other_mesh_id", "mesh_id"))
    returns = from_arrow_schema(MESH_CLASSES)
    return Table(
        by_hops(job, meshes, described, both_ways, shape.hops, partial(classify, model=model), returns), meshes.rows
    )
