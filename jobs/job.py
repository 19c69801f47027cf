"""What a stage is given, and what it gives back."""

import itertools
import uuid
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from conf.errors import InputError
from conf.settings import Settings
from conf.spark import SIZES_SHUFFLES
from jobs.locations import qualified
from jobs.storage import File, Storage, literal
from models.folder import Model, load_model

State = dict[str, Any]  # as JSON holds it
SIDE_FILES = (".md", ".crc", ".yaml", ".yml", ".html", ".pdf", "readme", "readme.txt", "state.txt")  # left beside data
SHAPEFILE_PARTS = (".shp", ".dbf", ".prj", ".cpg")


class Table(NamedTuple):
    """Rows, and how many they are at most."""

    frame: DataFrame
    rows: int


class Stored(NamedTuple):
    """Rows, and the folders of Parquet files that hold just them."""

    frame: DataFrame
    folders: tuple[str, ...]


class Stale(NamedTuple):
    """The trips whose rows a run replaces: how many, and a time in microseconds before which none of them has a row."""

    trips: Table
    since: int


@dataclass
class Result:
    """The tables of a stage or of one of its passes, with what the summary says of them.

    If `stale` is set, the tables hold only the rows of new and stale trips, and the lake's other rows stay.
    `state` is what the stage's next run needs to know.
    """

    tables: dict[str, Table]
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    stale: Stale | None = None
    state: State = field(default_factory=dict)


class Past(NamedTuple):
    """A stage's last run. It `is_alike` if it had today's settings, models and code, and its tables can be built on.

    Of the stages that it read from, it `missed` those that ran without it. It `has_new_inputs` if any has run since.
    `read` gives the tables that it read, as they were then, and `own` those that it wrote; or None if they are gone.
    """

    state: Mapping[str, Any] = {}
    is_alike: bool = False
    missed: Collection[str] = ()
    has_new_inputs: bool = False
    read: Callable[[str], DataFrame | None] = lambda _: None
    own: Callable[[str], DataFrame | None] = lambda _: None


class Erasure(NamedTuple):
    """Trips to forget, and a time in microseconds before which every fix is forgotten."""

    trips: tuple[str, ...] = ()
    before: int = 0


@dataclass
class Memory:
    """What a stage's passes over cells kept, last time and in this run.

    By what each pass computes: the name of its kept files, and its tasks' counts by their digests.
    """

    before: Mapping[str, tuple[str, dict[str, Counter[str]]]]
    after: dict[str, tuple[str, dict[str, Counter[str]]]] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)


@dataclass
class Job:
    """One run's session, settings and inputs, a folder for what passes between its steps, and one for what lasts."""

    spark: SparkSession
    settings: Settings
    inputs: Mapping[str, str]
    scratch: str
    state_folder: str
    pasts: dict[str, Past] = field(default_factory=dict)
    memory: Memory | None = None
    erasure: Erasure | None = None
    shared: dict[Any, Any] = field(default_factory=dict)  # what several stages need, and the first of them computes
    listings: dict[str, list[File]] = field(default_factory=dict)
    digests: dict[File, str] = field(default_factory=dict)
    _folders: dict[DataFrame, tuple[str, ...]] = field(default_factory=dict)
    _numbers: Iterator[int] = field(default_factory=itertools.count)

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

    def files(self, name: str) -> list[File]:
        """The files of an input, as they were when the run first looked; none if it was not given."""
        if name not in self.inputs:
            return []
        if name not in self.listings:
            location = qualified(self.inputs[name])
            if location.lower().endswith(SHAPEFILE_PARTS[0]):
                found = [f for f in self.storage.namesakes(location) if f.name.lower().endswith(SHAPEFILE_PARTS)]
            else:
                found = self.storage.matching(location)
                found = [file for file in found if not file.name.lower().endswith(SIDE_FILES)] or found
            self.listings[name] = found
        if not any(file.size for file in self.listings[name]):
            raise InputError(f"{self.inputs[name]}: it is missing, or holds no data.")
        return self.listings[name]

    def contents(self, name: str) -> dict[str, File]:
        """An input's files by a hash of their bytes. Of several that are the same, the first."""
        files = self.files(name)
        self.digests |= self.storage.digests([file for file in files if file not in self.digests])
        first = {self.digests[file]: file for file in reversed(files)}
        return dict(sorted(first.items(), key=lambda pair: pair[1]))

    def past(self, stage: str) -> Past:
        """What a stage left in the lake."""
        return self.pasts.get(stage, Past())

    def model(self, kind: str) -> Model:
        """The model that the settings name, from any file system."""
        folder = getattr(self.settings, kind.replace("-", "_")).model
        if (kind, folder) not in self.shared:
            with self.storage.local_folder(folder) if folder else nullcontext() as copy:
                self.shared[kind, folder] = load_model(kind, str(copy) if copy else None)
        return self.shared[kind, folder]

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


Inputs = Mapping[str, Table]


def model_version(kind: str) -> Callable[[Job], dict[str, str]]:
    """`Stage.models` for a stage that has one model."""
    return lambda job: {kind: job.model(kind).version}


class Stage(NamedTuple):
    """A step of the job. `reads` names tables and inputs; `settings` names sections.

    The files of the input that it `gathers` add to those of earlier runs. Its state lists their hashes as `gathered`.
    """

    name: str
    reads: tuple[str, ...]
    settings: tuple[str, ...]
    writes: tuple[str, ...]
    run: Callable[[Job, Inputs], Result]
    models: Callable[[Job], dict[str, str]] = lambda _: {}
    gathers: str | None = None
