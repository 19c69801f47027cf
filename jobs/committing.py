"""Write a run's tables, list what changed in them, and record the run."""

from collections.abc import Mapping
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from conf.tables import CHANGES, FEATURES
from jobs.columns import row_hash
from jobs.job import Job, Result
from jobs.lake import Lake, side_by_side
from jobs.ledger import Entry

KEY = ["table", "id", "is_now"]


def commit(job: Job, lake: Lake, results: Mapping[str, Result], entries: Mapping[str, Entry]) -> None:
    """Until the last step, which is atomic, readers go on seeing the run before."""
    owners = {name: result for result in results.values() for name in result.tables if name != "rejects"}
    frames = {name: owners[name].tables[name].frame for name in sorted(owners, key=lambda n: -owners[n].tables[n].rows)}
    if rejects := _rejects(lake, results):
        frames["rejects"] = rejects
    stored = dict(side_by_side(lambda name: job.stored(frames[name]), frames))
    stored["changes"] = job.stored(
        _changes(job, lake, {name: stored[name].frame for name in FEATURES if name in stored})
    )
    versions = side_by_side(
        lambda name: lake.write(name, stored[name], owners[name].stale if name in owners else None), stored
    )
    for stage, result in results.items():
        entries[stage]["table_versions"] = {name: versions[name] for name in (*result.tables, "changes")}
        entries[stage]["state"] = lake.save_state(result.state)
        if result.stale:
            entries[stage]["counts"] |= {name: lake.read(name).count() for name in result.tables if name in owners}
    lake.record([entries[stage] for stage in results])


def _rejects(lake: Lake, results: Mapping[str, Result]) -> DataFrame | None:
    """Those of the stages that ran, and those that other stages left."""
    own = {stage: result.tables["rejects"].frame for stage, result in results.items() if "rejects" in result.tables}
    parts = [rows.withColumn("stage", F.lit(stage)) for stage, rows in own.items()]
    if parts and lake.has_recorded("rejects"):
        parts.append(lake.recorded("rejects").where(~F.col("stage").isin(*own)))
    return reduce(DataFrame.unionByName, parts) if parts else None


def _changes(job: Job, lake: Lake, tables: Mapping[str, DataFrame]) -> DataFrame:
    """The features of some tables that differ from the run before. A table that is new to the lake has none."""
    nothing = job.rows_in(from_arrow_schema(CHANGES))
    states = {
        (name, now): tables[name] if now else lake.recorded(name)
        for name in filter(lake.has_recorded, tables)
        for now in (False, True)
    }
    if not states:
        return nothing

    def keyed(name: str, is_now: bool, *more: Column | str) -> DataFrame:
        key = F.lit(name).alias("table"), F.col(FEATURES[name]).alias("id"), F.lit(is_now).alias("is_now")
        return states[name, is_now].select(*key, *more)

    hashes = reduce(DataFrame.union, (keyed(*key, row_hash(rows).alias("hash")) for key, rows in states.items()))
    was, now = (F.max(F.when(F.col("is_now") == is_now, F.col("hash"))) for is_now in (False, True))
    change = F.when(was.isNull(), "added").when(now.isNull(), "removed").when(was != now, "data_changed")
    found = job.store(
        hashes.groupBy("table", "id").agg(change.alias("change"), F.max("is_now").alias("is_now")).dropna()
    )
    # After an erasure, the shape of a removed finding is not kept.
    wanted = [] if job.erasure else found.select("table", "is_now").distinct().collect()
    shapes = [keyed(*key, "geometry", "bbox") for key in map(tuple, wanted) if "geometry" in states[key].columns]
    if shapes:
        found = found.join(reduce(DataFrame.union, shapes).join(found, KEY, "semi"), KEY, "left")
    return nothing.unionByName(found.drop("is_now"), allowMissingColumns=True)
