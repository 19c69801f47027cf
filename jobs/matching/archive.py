"""The lake's own copy of all GPS that it was given, so that no file is read twice or needs to be kept.

Its state lists the `deliveries`, each some files that were read together; each `sources` file by its hash; and, as
salted hashes and a time, what was erased and must not come back.
"""

import copy
import secrets
from collections import Counter
from functools import partial, reduce
from typing import Any, NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from conf.errors import InputError
from jobs.job import Erasure, Job, State
from jobs.sources.gps import FATAL
from jobs.sources.trips import check_trip_types, no_rejects, read_bundles
from jobs.storage import File
from jobs.workspace import LARGE_VALUES, Table
from udfs.matching.bundles import without_older

ERASED = "it was erased"
MIN_STEP_S = 0.004


class Archive(NamedTuple):
    """All bundles and rejects; and the trips that this run added to or took from, if any."""

    bundles: DataFrame
    rejects: Table
    changed: DataFrame | None
    state: State
    counts: Counter[str]
    notes: list[str]

    def bundles_of(self, trips: DataFrame) -> DataFrame:
        """Some trips' bundles. The fixes in a file that holds none of them are never read."""
        file = F.col("_metadata.file_name")
        holding = self.bundles.select("trip_id", file).join(trips, "trip_id", "semi").select("file_name").distinct()
        return self.bundles.where(file.isin([name for (name,) in holding.collect()])).join(trips, "trip_id", "semi")


def updated_archive(job: Job) -> Archive:
    """The archive with the new files in it, and without what they revise and what is to be erased."""
    if "archive" not in job.shared:
        update = _Update(job)
        update.read_new_files()
        if job.erasure:
            update.erase(job.erasure)
        job.shared["archive"] = update.finished()
    return job.shared["archive"]


class _Update:
    def __init__(self, job: Job) -> None:
        empty = {"deliveries": {}, "sources": {}, "salt": secrets.token_hex(8), "erased_trips": [], "erased_before": 0}
        self.job, self.state = job, copy.deepcopy(job.past("matching").state.get("archive", empty))
        self.changed: list[DataFrame] = []
        self.counts, self.notes = Counter[str](), list[str]()

    def read_new_files(self) -> None:
        """A file that was read under other `gps` settings is new again."""
        job, sources, reading = self.job, self.state["sources"], self.job.settings.gps.model_dump(mode="json")
        new = {
            d: file for d, file in job.contents("gps").items() if d not in sources or sources[d]["reading"] != reading
        }
        if not new:
            return
        earlier = list(self.state["deliveries"])
        delivery = read_bundles(job, {_number(digest): file for digest, file in new.items()}, self._screened)
        bundles, rejects = job.kept(delivery.bundles), delivery.rejects and job.kept(delivery.rejects)
        if earlier:
            check_trip_types([("the lake", job.kept(earlier[0])), (job.inputs["gps"], bundles)])
        read = self._described(new, bundles, rejects or None)
        revised = [
            digest
            for digest, old in sources.items()
            if digest in new or any(_revises(each, old) for each in read.values())
        ]
        if revised:
            self.notes.append(f"{len(revised):,} GPS files have changed, so their earlier fixes were replaced.")
            self._take_out(F.col("source").isin([_number(digest) for digest in revised]), 0, revised)
        sources |= {digest: each | {"reading": reading, "delivery": delivery.bundles} for digest, each in read.items()}
        self.state["deliveries"][delivery.bundles] = delivery.rejects
        self.changed.append(_signed(bundles, 1))
        self.counts["new_fixes"] = sum(each["count"] for each in read.values())

    def _described(self, files: dict[str, File], bundles: DataFrame, rejects: DataFrame | None) -> dict[str, Any]:
        """Each file's fixes, and their first and last time."""
        measures = F.sum("count").alias("count"), F.min("first").alias("first"), F.max("last").alias("last")
        steps = F.sum(F.col("count") - 1).alias("steps"), F.sum((F.col("last") - F.col("first")) / 1e6).alias("seconds")
        found = {row["source"]: row.asDict() for row in bundles.groupBy("source").agg(*measures, *steps).collect()}
        reasons = (
            rejects.groupBy("source_number", "reason")
            .agg(F.count("*"), F.min_by("position", F.struct(F.length("position"), "position")))
            .collect()
            if rejects
            else []
        )
        if not found and not reasons and not self.state["sources"]:
            raise InputError(f"{self.job.inputs['gps']}: it holds no fixes.")
        described = {}
        for digest, file in files.items():
            own = found.get(_number(digest), {"count": 0, "first": 0, "last": -1, "steps": 0, "seconds": 0})
            _check_file(
                file, own, [tuple(row[1:]) for row in reasons if row[0] == _number(digest) and row[1] != ERASED]
            )
            described[digest] = {"name": file.location, **{name: own[name] for name in ("count", "first", "last")}}
        return described

    def erase(self, erasure: Erasure) -> None:
        """Take out trips and old fixes, and remember to refuse them."""
        state = self.state
        given = self.job.spark.createDataFrame([(trip,) for trip in erasure.trips], "trip_id string")
        hashes = [row[0] for row in given.select(self._trip_hash()).collect()]
        state["erased_trips"] = sorted({*state["erased_trips"], *hashes})
        state["erased_before"] = max(state["erased_before"], erasure.before)
        self.counts["erased_fixes"], self.counts["erased_trips"] = self._take_out(
            self._trip_hash().isin(hashes), erasure.before, []
        )

    def _trip_hash(self) -> Column:
        return F.sha2(F.concat(F.lit(self.state["salt"]), F.col("trip_id").cast("string")), 256)

    def _screened(self, fixes: DataFrame) -> DataFrame:
        is_erased = F.col("time") < self.state["erased_before"]
        if self.state["erased_trips"]:
            is_erased |= self._trip_hash().isin(self.state["erased_trips"])
        return fixes.withColumn("reason", F.coalesce("reason", F.when(is_erased, ERASED)))

    def _take_out(self, is_gone: Column, before: int, revised: list[str]) -> tuple[int, int]:
        """Write anew each delivery that loses anything. Returns how many fixes went, and of how many trips."""
        job, deliveries, sources = self.job, self.state["deliveries"], self.state["sources"]
        is_hit, lost = is_gone | (F.col("first") < before), 0
        gone = job.kept(*deliveries).where(is_hit)
        hit = job.store(gone.select("trip_id", "source").distinct())
        numbers = {row[0] for row in hit.select("source").distinct().collect()} | {
            _number(digest) for digest in revised
        }
        for name in {source["delivery"] for digest, source in sources.items() if _number(digest) in numbers}:
            old = job.kept(name)
            cut = old.where(is_hit & ~is_gone).mapInArrow(partial(without_older, time=before), old.schema)
            new, rejects = job.keep(old.where(~is_hit).union(cut), **LARGE_VALUES), deliveries.pop(name)
            if rejects and revised:
                rejects = job.keep(job.kept(rejects).where(~F.col("source_number").isin(*numbers)))
            deliveries[new] = rejects
            lost += fixes_in(old) - fixes_in(job.kept(new))
            for source in sources.values():
                source["delivery"] = new if source["delivery"] == name else source["delivery"]
        for digest in revised:
            del sources[digest]
        # A delivery with no file left holds nothing.
        self.state["deliveries"] = {
            n: r for n, r in deliveries.items() if n in {s["delivery"] for s in sources.values()}
        }
        self.changed.append(_signed(gone, -1))
        return lost, hit.select("trip_id").distinct().count()

    def finished(self) -> Archive:
        """The archive as it now is."""
        job, deliveries = self.job, self.state["deliveries"]
        rejects = Table(no_rejects(job), 0)
        if names := list(filter(None, deliveries.values())):
            rejects = Table(job.kept(*names).drop("source_number"), job.kept(*names).count())
        changed = None
        if self.changed:  # a bundle that a revised file gives again is no change
            balance = reduce(DataFrame.union, self.changed).groupBy("trip_id", "hash").agg(F.sum("sign").alias("sign"))
            changed = balance.where(F.col("sign") != 0).select("trip_id")
        return Archive(job.kept(*deliveries), rejects, changed, self.state, self.counts, self.notes)


def _check_file(file: File, fixes: dict[str, Any], faults: list[tuple[str, int, str]]) -> None:
    """A few bad records go to `rejects`. Many show that the file is misread."""
    for reason, count, position in sorted(faults, key=lambda fault: -fault[1]):
        if reason in FATAL or (unread := sum(fault[1] for fault in faults)) > fixes["count"]:
            unread = count if reason in FATAL else unread
            raise InputError(f"{file.name}: {unread:,} of its records cannot be read. In {position}, {reason}.")
    if fixes["steps"] >= 5 and 0 < fixes["seconds"] < MIN_STEP_S * fixes["steps"]:
        raise InputError(
            f"{file.name}: its fixes are only milliseconds apart. Set gps.time_unit, to excel if they count days."
        )


def fixes_in(bundles: DataFrame) -> int:
    """How many fixes some bundles hold."""
    return bundles.select(F.sum("count")).collect()[0][0] or 0


def _signed(bundles: DataFrame, sign: int) -> DataFrame:
    return bundles.select("trip_id", F.xxhash64("fixes").alias("hash"), F.lit(sign).alias("sign"))


def _number(digest: str) -> int:
    return int(digest[:15], 16)


def _revises(new: dict[str, Any], old: dict[str, Any]) -> bool:
    """A file that is written anew each night, with the next day's fixes, adds to its earlier self."""
    return new["name"] == old["name"] and new["first"] < old["last"] and old["first"] < new["last"]
