"""A folder of Delta tables."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from conf.tables import RUNS
from jobs.ledger import Entry, Ledger
from jobs.locations import qualified
from jobs.storage import Storage

SIDE_BY_SIDE = 4


class Lake:
    """Reads and commits tables through Spark, so on any Hadoop file system."""

    def __init__(self, spark: SparkSession, location: str) -> None:
        self.spark, self.location, self.storage = spark, qualified(location), Storage(spark)
        has_runs = self.version("runs") is not None
        self.ledger = Ledger(location, self.read("runs").toArrow() if has_runs else RUNS.empty_table())

    def version(self, name: str) -> int | None:
        """A table's newest version, if it exists."""
        commits = (
            re.search(r"/(\d+)\.json$", f.location) for f in self.storage.files(f"{self.location}/{name}/_delta_log")
        )
        return max((int(commit[1]) for commit in commits if commit), default=None)

    def read(self, name: str) -> DataFrame:
        """A table's newest rows."""
        return self.spark.read.format("delta").load(f"{self.location}/{name}")

    def replace(self, tables: Mapping[str, DataFrame], rejecting: Sequence[str]) -> dict[str, int | None]:
        """Replace tables, each atomically; in `rejects`, only the rows of the `rejecting` stages. Returns versions."""

        def commit(name: str) -> int | None:
            rows = tables[name]
            if name == "rejects" and self.version(name) is not None:
                rows = rows.unionByName(self.read(name).where(~F.col("stage").isin(*rejecting)))
            rows.write.format("delta").mode("overwrite").option("overwriteSchema", "true").save(
                f"{self.location}/{name}"
            )
            return self.version(name)

        with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
            return dict(zip(tables, pool.map(commit, tables), strict=True))

    def record(self, entries: list[Entry]) -> None:
        """Append to `runs`, which makes the run's tables the lake's."""
        rows = self.spark.createDataFrame(pa.Table.from_pylist(entries, RUNS))
        rows.coalesce(1).write.format("delta").mode("append").save(f"{self.location}/runs")
