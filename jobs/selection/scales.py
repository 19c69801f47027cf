"""From levels to scales."""

import math
from collections.abc import Mapping

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from udfs.selection.repair import TOP_LEVEL

ZOOM_ZERO_SCALE = 559_082_264  # of web maps, at the equator
NEVER_ZOOM = 30


def by_square_root_law(roads: DataFrame, group: Column, all_shown_at: Column) -> DataFrame:
    """Levels at which each group's count of roads falls with the square root of the scale, where that is not null."""
    keyed = roads.withColumn("group", group)
    counts = keyed.groupBy("group", "level").count()
    above = F.sum("count").over(Window.partitionBy("group").orderBy(F.desc("level")))
    shares = counts.select("group", "level", (above / F.sum("count").over(Window.partitionBy("group"))).alias("shown"))
    level = F.least(F.round(F.log10(all_shown_at / F.col("shown") ** 2), 5), F.lit(TOP_LEVEL))
    changed = F.when(all_shown_at.isNotNull() & (F.col("level") > 0), level).otherwise(F.col("level"))
    return keyed.join(shares, ["group", "level"], "inner").withColumn("level", changed)


def source_scales(quotas: Mapping[str, float], scale: float) -> Column:
    """For each class with a quota, the scale from which the law leads to that quota at the given scale."""
    pairs = (F.lit(value) for name, quota in quotas.items() for value in (name, float(scale * max(quota, 1e-3) ** 2)))
    return F.try_element_at(F.create_map(*pairs), F.col("class"))


def selection_table(roads: DataFrame) -> DataFrame:
    """The table `selection`."""
    max_scale = F.when(F.col("level") > 0, F.round(F.pow(10, "level"))).otherwise(0).cast("long")
    min_zoom = F.coalesce(F.ceil(math.log2(ZOOM_ZERO_SCALE) - F.log2(max_scale)), F.lit(NEVER_ZOOM))
    return roads.select(
        "segment_id", (F.col("level") / TOP_LEVEL).alias("score"), max_scale.alias("max_scale"),
        F.greatest(min_zoom, F.lit(0)).cast("int").alias("min_zoom"),
    )  # fmt: skip
