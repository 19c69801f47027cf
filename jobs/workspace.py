"""A Spark session, and the folders in which it stores rows between steps and between runs."""

import itertools
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from conf.spark import SIZES_SHUFFLES
from jobs.storage import Storage, literal

ROW_GROUP_BYTES = 16 << 20
# Parquet's defaults suit small values: it would buffer a hundred of these before it looked at their size.
LARGE_VALUES = {
    "parquet.block.size": str(ROW_GROUP_BYTES),
    "parquet.page.size.row.check.min": "1", "parquet.page.size.row.check.max": "1",
    "parquet.enable.dictionary": "false", "parquet.column.statistics.enabled": "false",
    "compression": "none", "parquet.page.write-checksum.enabled": "false",
}  # fmt: skip


class Table(NamedTuple):
    """Rows, and how many they are at most."""

    frame: DataFrame
    rows: int


class Stored(NamedTuple):
    """Rows, and the folders of Parquet files that hold just them."""

    frame: DataFrame
    folders: tuple[str, ...]


@dataclass
class Workspace:
    """`scratch` is for what passes between a run's steps, and `state_folder` for what lasts."""

    spark: SparkSession
    scratch: str
    state_folder: str
    _folders: dict[DataFrame, tuple[str, ...]] = field(default_factory=dict, kw_only=True)
    _numbers: Iterator[int] = field(default_factory=itertools.count, kw_only=True)

    @cached_property
    def storage(self) -> Storage:
        """The file systems."""
        return Storage(self.spark)

    @property
    def cores(self) -> int:
        """How many tasks can run at once."""
        return self.spark.sparkContext.defaultParallelism

    def size_shuffles(self, tasks: float) -> None:
        """Make Spark's shuffles fit some number of full tasks, unless the user has chosen their size."""
        if self.spark.conf.get(SIZES_SHUFFLES, None):
            self.spark.conf.set("spark.sql.shuffle.partitions", self.cores * (1 + int(tasks / self.cores)))

    def new_location(self) -> str:
        """An unused place in the scratch folder."""
        return f"{self.scratch}/{next(self._numbers)}"

    def store(self, frame: DataFrame, **options: str) -> DataFrame:
        """Compute rows now, so that each later use reads them and does not compute them again."""
        location = self.new_location()
        frame.write.options(**options).parquet(location)
        return self.rows_in(frame.schema, location)

    def uploaded(self, table: pa.Table) -> DataFrame:
        """The driver's rows. Spark sees from their file whether they are few enough to broadcast."""
        with self.storage.uploading(f"{(folder := self.new_location())}/rows.parquet") as path:
            pq.write_table(table, path)
        return self.rows_in(from_arrow_schema(table.schema), folder)

    def rows_in(self, schema: StructType, *folders: str) -> DataFrame:
        """The rows of some scratch folders, or of none."""
        frame = self.spark.read.schema(schema).parquet(*map(literal, folders))
        self._folders[frame] = folders
        return frame

    def stored(self, *frames: DataFrame) -> Stored:
        """The rows of all the frames, in files. Those that are in files already are not written again."""
        parts = [frame if frame in self._folders else self.store(frame) for frame in frames]
        folders = tuple(folder for part in parts for folder in self._folders[part])
        return Stored(self.rows_in(parts[0].schema, *folders), folders)

    def discard_all_but(self, frames: Iterable[DataFrame]) -> None:
        """Remove from the scratch folder what none of the frames reads."""
        own = "/{}/{}/".format(*self.scratch.split("/")[-2:])
        in_use = {file.partition(own)[2].partition("/")[0] for frame in frames for file in frame.inputFiles()}
        for name in set(self.storage.names(self.scratch)) - in_use:
            self.storage.delete(f"{self.scratch}/{name}")

    @contextmanager
    def configured(self, option: str, value: str | int | None) -> Iterator[None]:
        """Set one of Spark's options for a while, unless the value is None."""
        usual = self.spark.conf.get(option)
        self.spark.conf.set(option, value or usual)  # type: ignore[arg-type]
        try:
            yield
        finally:
            self.spark.conf.set(option, usual)  # type: ignore[arg-type]

    def counted(self, frame: DataFrame) -> Table:
        """Store rows, and count them. An `Observation` would be cheaper, but Sedona's reader fails after one."""
        stored = self.store(frame)
        return Table(stored, stored.count())

    def keep(self, frame: DataFrame, **options: str) -> str:
        """Store rows for later runs, under a new name. They last while a stage's state holds that name."""
        name = uuid.uuid4().hex
        frame.write.options(**options).parquet(f"{self.state_folder}/{name}")
        return name

    def kept(self, *names: str, schema: Any = None) -> DataFrame:
        """Rows that a run has kept."""
        reader = self.spark.read.schema(schema) if schema else self.spark.read
        return reader.parquet(*(literal(f"{self.state_folder}/{name}") for name in names))
