"""What several stages ask of the same columns."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F


def each_end() -> Column:
    """A row for the node at either end of a segment."""
    return F.explode(F.array("from_node", "to_node"))


def touches(west: Column | float, south: Column | float, east: Column | float, north: Column | float) -> Column:
    """Whether a row's `bbox` touches a box."""
    box = F.col("bbox")
    return (box.xmax >= west) & (box.xmin <= east) & (box.ymax >= south) & (box.ymin <= north)


def ramps_of(junctions: DataFrame) -> DataFrame:
    """The `segment_id` of every interchange's ramps."""
    return junctions.select(F.explode("segment_ids").alias("segment_id")).distinct()


def row_hash(rows: DataFrame) -> Column:
    """A hash of all columns. Spark's passes over a null, so it would miss a value that moves to the next column."""
    return F.xxhash64(*(part for name in rows.columns for part in (F.col(name), F.isnull(name))))
