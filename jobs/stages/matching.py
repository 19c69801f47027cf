"""GPS matched to the roads: `matched_points` and `traversals`. The same pass finds the lane changes."""

from collections import Counter
from dataclasses import replace

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from jobs.area import area_version
from jobs.job import Inputs, Job, Result, Stage, Stale
from jobs.matching.archive import Archive, fixes_in, updated_archive
from jobs.matching.checks import check_overlap, check_shift, check_trip_sizes
from jobs.matching.passes import match_bundles
from jobs.matching.scope import trips_to_match
from jobs.workspace import Table
from udfs.matching.outputs import COUNTS

MANY_FIXES = 1000  # if none of this many new ones can be matched, that is a mistake in them


def run(job: Job, inputs: Inputs) -> Result:
    """The shared pass's own tables."""
    matched = shared_pass(job, inputs["segments"], can_build_on=True)
    return replace(matched, tables={name: matched.tables[name] for name in (*STAGE.writes, "rejects")})


def shared_pass(job: Job, segments: Table, can_build_on: bool) -> Result:
    """Read, clean, match and stitch, once in a run: only what has changed, if the caller's tables can be built on."""
    key = ("matching", can_build_on and job.past("matching").is_alike)
    if key not in job.shared:
        archive = updated_archive(job)
        trips = trips_to_match(job, archive, segments.frame) if key[1] else None
        bundles = archive.bundles if trips is None else archive.bundles_of(trips)
        fixes = fixes_in(bundles)
        check_trip_sizes(bundles, fixes)
        job.size_shuffles(fixes / job.settings.partition.task_fixes)
        pieces, result = match_bundles(job, bundles, segments)
        if archive.counts["new_fixes"]:
            check_shift(job, result.counts, pieces, segments.frame)
        whole, parts = result.tables["traversals"], result.tables["open_traversals"]
        if parts.rows:
            stitched = job.counted(_stitched(parts.frame))
            result.tables["traversals"] = Table(
                job.stored(whole.frame, stitched.frame).frame, whole.rows + stitched.rows
            )
        job.shared[key] = _with_other_trips(job, result, archive, trips)
        is_all_astray = fixes and "gps" in job.inputs and not job.shared[key].counts["fixes_matched"]
        if is_all_astray or archive.counts["new_fixes"] >= MANY_FIXES:
            check_overlap(job, result.counts, pieces, segments.frame)
    return job.shared[key]


def _with_other_trips(job: Job, result: Result, archive: Archive, trips: DataFrame | None) -> Result:
    """Count the trips that stay as they are too, and say which of the lake's are stale."""
    footprints, stale = result.tables["footprints"].frame.drop("cell"), None
    counts = Counter({name: result.counts[name] for name in COUNTS})
    matched_now = sum(count for name, count in counts.items() if name.startswith("fixes_"))
    if trips is not None:
        earlier = job.kept(job.past("matching").state["footprints"])
        replaced, others = (earlier.join(trips, "trip_id", how) for how in ("semi", "anti"))
        stale_trips = job.counted(replaced.groupBy("trip_id").agg(F.min("since").alias("since")))
        since = stale_trips.frame.select(F.min("since")).collect()[0][0] or 0
        stale, footprints = Stale(stale_trips, since), footprints.unionByName(others)
        counts.update(
            others.select(*(F.coalesce(F.sum(name), F.lit(0)).alias(name) for name in COUNTS)).collect()[0].asDict()
        )
    counts["fixes_read"] = archive.rejects.rows + sum(
        count for name, count in counts.items() if name.startswith("fixes_")
    )
    counts.update(archive.counts, matched_in_this_run=matched_now)
    state = {"archive": archive.state, "gathered": list(archive.state["sources"]), "footprints": job.keep(footprints)}
    notes = [
        *archive.notes,
        *[f"{matched_now:,} fixes were matched in this run; the rest stayed as they were."] * bool(stale),
    ]
    return Result(result.tables | {"rejects": archive.rejects}, counts, notes, stale, state)


def _stitched(parts: DataFrame) -> DataFrame:
    """Number the traversals of each trip's pieces through, and join the two halves of one that a seam cuts."""
    trip = Window.partitionBy("trip_id").orderBy("piece", "seq")

    def previous(name: str) -> Column:
        return F.lag(name).over(trip)

    same_edge = (previous("segment_id") == F.col("segment_id")) & (previous("forward") == F.col("forward"))
    goes_on = (F.col("seq") == 0) & same_edge & (previous("left_at") == F.col("entered_at"))
    marked = parts.withColumn("is_new", F.when(goes_on, 0).otherwise(1))
    numbered = marked.withColumn("number", (F.sum("is_new").over(trip) - 1).cast("int"))
    joined = numbered.groupBy("trip_id", F.col("number").alias("seq"), "segment_id", "forward")
    return joined.agg(
        F.min_by("from_m", "piece").alias("from_m"), F.max_by("to_m", "piece").alias("to_m"),
        F.min("entered_at").alias("entered_at"), F.max("left_at").alias("left_at"),
    )  # fmt: skip


STAGE = Stage(
    "matching", reads=("segments", "gps"), settings=("area", "gps", "cleaning", "matching"),
    writes=("matched_points", "traversals"), run=run, models=area_version, gathers="gps",
)  # fmt: skip
