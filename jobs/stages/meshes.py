"""The faces of the planar network, and their dual graph."""

from functools import partial, reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from conf.tables import MESHES
from jobs.cell_tasks import by_cell
from jobs.cells import fits_one_task
from jobs.job import Inputs, Job, Result, Stage
from jobs.workspace import Table
from udfs.meshes.borders import BORDERS, find_borders
from udfs.meshes.faces import SHARED, close_faces

# Each round closes larger faces from the borders that are still open, which are ever fewer.
ROUND_SIZES_M = (2_000, 16_000, 128_000, float("inf"))
HALO_PER_SIZE = 1.1  # a face's size is measured at its middle latitude, and a halo at its edge


def run(job: Job, inputs: Inputs) -> Result:
    """Node the segments, then close faces in rounds."""
    segments = inputs["segments"]
    lines = Table(segments.frame.select("segment_id", "geometry", "bbox", "cell"), segments.rows)
    borders = by_cell(job, lines, 1, find_borders, {"borders": BORDERS}).tables["borders"]
    rounds: list[dict[str, Table]] = []
    for planned_m in ROUND_SIZES_M:
        are_few_left = len(rounds) > 0 and borders.rows <= job.settings.partition.task_features
        is_last = fits_one_task(job, borders) or are_few_left
        size_m = float("inf") if is_last else planned_m
        schemas = {"meshes": MESHES, "shared": SHARED, "borders": BORDERS}
        rounds.append(
            by_cell(job, borders, size_m * HALO_PER_SIZE, partial(close_faces, max_size_m=size_m), schemas).tables
        )
        borders = rounds[-1]["borders"]
        if is_last or not borders.rows:
            break

    def gathered(name: str) -> DataFrame:
        return reduce(DataFrame.unionByName, (tables[name].frame for tables in rounds))

    meshes = Table(gathered("meshes"), sum(tables["meshes"].rows for tables in rounds))
    links = gathered("shared").groupBy("mesh_id", "other_mesh_id").agg((F.sum("length_mm") / 1000).alias("shared_m"))
    return Result({"meshes": meshes, "mesh_links": job.counted(links)})


STAGE = Stage("meshes", reads=("segments",), settings=(), writes=("meshes", "mesh_links"), run=run)
