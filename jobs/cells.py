"""Which task owns a row, and which other rows that task must see."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from jobs.job import Job, Table

RESOLUTIONS = (3, 4, 5, 6, 7)  # that a task's cell may have, unless one is set
MIN_TILE_DEG = 0.02
MIN_M_PER_DEG = 110_000  # of latitude, rounded down so that a halo is never too small


def ancestor(resolution: int) -> Column:
    """A key that the cells of one H3 ancestor share: the index without its finer digits."""
    return F.shiftright("cell", 3 * (15 - resolution))


def fits_one_task(job: Job, table: Table) -> bool:
    """Whether the rows are so few that sharing them out would cost more than it saves."""
    partition = job.settings.partition
    return partition.h3_resolution is None and table.rows <= partition.task_features


def assign_tasks(job: Job, rows: DataFrame, weight: Column, limit: int) -> DataFrame:
    """Add `task`: the largest cell whose rows weigh no more than `limit`. A crowded smallest cell is dealt out."""
    fixed = job.settings.partition.h3_resolution
    resolutions = RESOLUTIONS if fixed is None else (fixed,)
    smallest = ancestor(resolutions[-1]).alias("smallest")
    loads = rows.groupBy(smallest).agg(F.sum(weight).alias("load"), F.min("cell").alias("cell"))
    light = [
        F.when(F.sum("load").over(Window.partitionBy(ancestor(resolution))) <= limit, ancestor(resolution))
        for resolution in resolutions[:-1]
    ]
    shares = F.greatest(F.ceil(F.col("load") / limit), F.lit(1))
    # Once it is stored, Spark sees if it is small, and then does not shuffle the rows to join them to it.
    plan = job.store(loads.select("smallest", F.coalesce(*light, "smallest").alias("area"), shares.alias("shares")))
    task = F.xxhash64("area", F.pmod(F.xxhash64(rows.columns[0], "bbox"), "shares"))
    return rows.select("*", smallest).join(plan, "smallest", "inner").select(*rows.columns, task.alias("task"))


def neighbours(job: Job, owners: DataFrame, halo_m: Column, rows: DataFrame, usual_halo_m: float) -> DataFrame:
    """Each row, with every `task` that owns something within `halo_m` of it. A pair may come more than once.

    Both sides are covered with tiles of longitude and latitude, which, unlike an H3 cover, cannot miss a corner.
    """
    around = max(1, int(360 / max(MIN_TILE_DEG, usual_halo_m / MIN_M_PER_DEG)))
    wanted = job.store(_with_tiles(owners, halo_m, around).select("task", "tile_x", "tile_y").distinct())
    return _with_tiles(rows, F.lit(0), around).join(wanted, ["tile_x", "tile_y"], "inner").drop("tile_x", "tile_y")


def near_any(rows: DataFrame, halo_m: Column, others: DataFrame) -> DataFrame:
    """The rows that may have one of the others within `halo_m`. A row may come more than once."""
    around = int(360 / MIN_TILE_DEG)
    wanted = _with_tiles(others, F.lit(0), around).select("tile_x", "tile_y").distinct()
    return _with_tiles(rows, halo_m, around).join(wanted, ["tile_x", "tile_y"], "semi")


def _with_tiles(rows: DataFrame, halo_m: Column, around: int) -> DataFrame:
    halo_deg = (halo_m + 1) / MIN_M_PER_DEG
    south, north = F.col("bbox.ymin") - halo_deg, F.col("bbox.ymax") + halo_deg
    furthest = F.least(F.greatest(F.abs(south), F.abs(north)), F.lit(89.999))
    wide_deg = F.least(halo_deg / F.cos(F.radians(furthest)), F.lit(180))

    def tiles(low: Column, high: Column) -> Column:
        return F.explode(F.sequence(F.floor(low * around / 360), F.floor(high * around / 360)))

    columns = rows.withColumn("tile_x", tiles(F.col("bbox.xmin") - wide_deg, F.col("bbox.xmax") + wide_deg))
    return columns.withColumn("tile_y", tiles(south, north)).withColumn("tile_x", F.pmod("tile_x", F.lit(around)))
