"""What a stage is given, and what it gives back."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession

from conf.errors import InputError
from conf.settings import Settings
from jobs.locations import qualified
from jobs.storage import File, Storage, literal


class Table(NamedTuple):
    """Rows, and how many they are."""

    frame: DataFrame
    rows: int


@dataclass
class Result:
    """The tables of a stage or of one of its passes, with what the summary says of them."""

    tables: dict[str, Table]
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)


@dataclass
class Job:
    """One run's session, settings and inputs (`roads`, `gps`), and a folder for what passes between its steps."""

    spark: SparkSession
    settings: Settings
    inputs: Mapping[str, str]
    scratch: str
    shared_passes: dict[str, Result] = field(default_factory=dict)
    _numbers: Iterator[int] = field(default_factory=itertools.count)
    listings: dict[str, list[File]] = field(default_factory=dict)

    @cached_property
    def storage(self) -> Storage:
        """The file systems."""
        return Storage(self.spark)

    @property
    def cores(self) -> int:
        """How many tasks can run at once."""
        return self.spark.sparkContext.defaultParallelism

    def files(self, name: str) -> list[File]:
        """The files of an input, as they were when the run first looked."""
        if name not in self.listings:
            self.listings[name] = self.storage.files(qualified(self.inputs[name]))
        if not any(file.size for file in self.listings[name]):
            raise InputError(f"{self.inputs[name]}: it is missing, or holds no data.")
        return self.listings[name]

    def new_location(self) -> str:
        """An unused place in the scratch folder."""
        return f"{self.scratch}/{next(self._numbers)}"

    def store(self, frame: DataFrame, **options: str) -> DataFrame:
        """Compute rows now, so that each later use reads them and does not compute them again."""
        location = self.new_location()
        frame.write.options(**options).parquet(location)
        return self.spark.read.schema(frame.schema).parquet(literal(location))

    def counted(self, frame: DataFrame) -> Table:
        """Store rows, and count them. An `Observation` would be cheaper, but Sedona's reader fails after one."""
        stored = self.store(frame)
        return Table(stored, stored.count())


Inputs = Mapping[str, Table]


def _no_models(_: Settings) -> dict[str, str]:
    return {}


class Stage(NamedTuple):
    """A step of the job. `reads` names tables and inputs; `settings` names sections."""

    name: str
    reads: tuple[str, ...]
    settings: tuple[str, ...]
    writes: tuple[str, ...]
    run: Callable[[Job, Inputs], Result]
    models: Callable[[Settings], dict[str, Any]] = _no_models
