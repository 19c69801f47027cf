"""Whether rows are the same."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F


def row_hash(rows: DataFrame) -> Column:
    """A hash of all columns. Spark's passes over a null, so it would miss a value that moves to the next column."""
    return F.xxhash64(*(part for name in rows.columns for part in (F.col(name), F.isnull(name))))
