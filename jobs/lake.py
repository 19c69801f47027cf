"""A folder of Delta tables, and the state that their stages keep between runs."""

import json
import re
import uuid
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from conf.tables import RUNS, TRIP_TIMES
from jobs.delta_log import commit_files
from jobs.job import Stale, State
from jobs.ledger import Entry, Ledger
from jobs.locations import qualified
from jobs.storage import Storage
from jobs.workspace import Stored

SIDE_BY_SIDE = 4
STATE, SCRATCH = "_state", "_scratch"
DAY_US = 86_400_000_000


class Lake:
    """Reads and commits tables through Spark, so on any Hadoop file system. Its user holds the writer's lock."""

    def __init__(self, spark: SparkSession, location: str, check_lock: Callable[[], None] = lambda: None) -> None:
        self.spark, self.location, self.storage = spark, qualified(location), Storage(spark)
        self.check_lock = check_lock
        has_runs = self.version("runs") is not None
        self.ledger = Ledger(location, self.read("runs").toArrow() if has_runs else RUNS.empty_table())

    def version(self, name: str) -> int | None:
        """A table's newest version, if it exists. After a run that was cut off, it is ahead of the ledger's."""
        commits = (re.fullmatch(r"(\d+)\.json", n) for n in self.storage.names(f"{self.location}/{name}/_delta_log"))
        return max((int(commit[1]) for commit in commits if commit), default=None)

    def read(self, name: str, version: int | None = None) -> DataFrame:
        """A table's rows; by default, the newest."""
        options = {} if version is None else {"versionAsOf": str(version)}
        return self.spark.read.format("delta").options(**options).load(f"{self.location}/{name}")

    def recorded(self, name: str) -> DataFrame:
        """A table's rows after the last finished run."""
        version = self.ledger.versions[name]
        return self.read(name, None if version == self.version(name) else version)  # Delta caches only the newest

    def has_recorded(self, name: str) -> bool:
        """Whether the last finished run's version of a table is there. A user may have deleted the table."""
        newest = self.version(name)
        return name in self.ledger.versions and newest is not None and newest >= self.ledger.versions[name]

    def state(self, stage: str) -> State:
        """What a stage's last run left for its next."""
        entry = self.ledger.latest.get(stage)
        return json.loads(self.storage.read_text(f"{self.location}/{STATE}/{entry['state']}")) if entry else {}

    def save_state(self, state: State) -> str:
        """Write a stage's state under a new name."""
        name = uuid.uuid4().hex
        self.storage.write_text(f"{self.location}/{STATE}/{name}", json.dumps(state))
        return name

    def write(self, name: str, rows: Stored, stale: Stale | None = None) -> int | None:
        """Replace a table; or only the rows of stale trips, as the last finished run left it. Returns its version.

        The rows' files move into the table.
        """
        self.check_lock()
        if stale:
            self._delete(name, stale)
        files = [file for folder in rows.folders for file in self.storage.files(folder)]
        commit_files(self.spark, f"{self.location}/{name}", files, rows.frame.schema, TRIP_TIMES.get(name), not stale)
        return self.version(name)

    def _delete(self, name: str, stale: Stale) -> None:
        self.restore(name)
        if stale.trips.rows:
            self.sql(
                f"MERGE INTO {{table}} t USING {{trips}} s ON t.trip_id = s.trip_id "
                f"AND t.{TRIP_TIMES[name]} >= timestamp_micros({stale.since - DAY_US}) WHEN MATCHED THEN DELETE",
                name, trips=stale.trips.frame,
            )  # fmt: skip

    def restore(self, name: str) -> None:
        """Undo what a run that was cut off wrote to a table."""
        if self.version(name) != self.ledger.versions[name]:
            self.sql(f"RESTORE TABLE {{table}} TO VERSION AS OF {self.ledger.versions[name]}", name)

    def sql(self, statement: str, name: str, **frames: DataFrame) -> None:
        """Run a statement about `{table}` and some frames."""
        views = {key: f"view_{uuid.uuid4().hex}" for key in frames}
        for key, frame in frames.items():
            frame.createTempView(views[key])
        path = f"{self.location}/{name}".replace("`", "``")
        self.spark.sql(statement.format(table=f"delta.`{path}`", **views)).collect()
        for view in views.values():
            self.spark.catalog.dropTempView(view)

    def record(self, entries: list[Entry]) -> None:
        """Append to `runs`, which makes the run's tables the lake's."""
        self.check_lock()
        self.ledger.add(entries)
        try:
            rows = self.spark.createDataFrame(pa.Table.from_pylist(entries, RUNS))
            rows.coalesce(1).write.format("delta").mode("append").save(f"{self.location}/runs")
        except BaseException:
            self.check_lock = _in_doubt
            raise

    def tidy(self) -> None:
        """Remove the scratch folders, and all state that no stage's last run names. Either may hold GPS."""
        self.check_lock()
        self.storage.delete(f"{self.location}/{SCRATCH}")
        in_use = "".join(entry["state"] + json.dumps(self.state(stage)) for stage, entry in self.ledger.latest.items())
        for name in self.storage.names(f"{self.location}/{STATE}"):
            if name not in in_use:
                self.storage.delete(f"{self.location}/{STATE}/{name}")


def side_by_side(work: Callable[[str], Any], names: Iterable[str]) -> Mapping[str, Any]:
    """Do something to several tables at once, since much of a commit is waiting."""
    names = list(names)
    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        return dict(zip(names, pool.map(work, names), strict=True))


def _in_doubt() -> None:
    raise RuntimeError("It is unknown whether the run was recorded, so the lake is left for the next run to tidy.")
