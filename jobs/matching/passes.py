"""Bring trips and roads together in tasks, and match them."""

from collections.abc import Iterable

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from conf.spark import SPLIT_BYTES
from jobs.cells import fits_one_task, plan_for, survey, with_owner, with_viewers
from jobs.job import Job, Result
from jobs.matching.scope import reach_of_piece
from jobs.matching.trips import by_trip, cutter, in_pieces
from jobs.shuffles import cogrouped
from jobs.sources.trips import with_trip
from jobs.tasks import PACKED_ROWS, Batches, Pass, unmeasured_batches
from jobs.workspace import LARGE_VALUES, ROW_GROUP_BYTES, Table
from udfs.matching import graph
from udfs.matching.fixes import FIX
from udfs.matching.outputs import OUTPUTS
from udfs.matching.task import Matcher
from udfs.transport import PACKED, in_id_order


def match_bundles(job: Job, bundles: DataFrame, segments: Table) -> tuple[DataFrame, Result]:
    """The trips' pieces, and their matches."""
    trips, partition = by_trip(job, bundles), job.settings.partition
    step = Pass(job, {name: with_trip(trips, schema) for name, schema in OUTPUTS.items()})
    split_bytes = max(partition.task_fixes * FIX.itemsize, ROW_GROUP_BYTES)  # a smaller split would be empty
    with job.configured(SPLIT_BYTES, partition.split_bytes or split_bytes):
        if fits_one_task(job, segments):
            return in_pieces(job, trips), _on_all_roads(step, trips, segments.frame)
        pieces = job.store(in_pieces(job, trips), **LARGE_VALUES)
    return pieces, _on_near_roads(step, pieces, segments.frame)


def _on_all_roads(step: Pass, trips: DataFrame, segments: DataFrame) -> Result:
    """Every worker holds all roads, so trips are matched where they are read."""
    job, emit, cut = step.job, step.emitter(), cutter(step.job)
    roads = in_id_order(segments.select(*graph.COLUMNS).toArrow())
    matcher = job.spark.sparkContext.broadcast(Matcher(roads, job.settings))

    def task(batches: Iterable[pa.RecordBatch]) -> Batches:
        for tables in matcher.value.tables(cut(batches)):
            yield from emit(tables)

    result = step.finish(trips.mapInArrow(task, PACKED_ROWS))
    matcher.unpersist()
    return result


def _on_near_roads(step: Pass, pieces: DataFrame, segments: DataFrame) -> Result:
    """A task gets the pieces of its cell, and the segments that a search from them can reach."""
    job, emit, settings = step.job, step.emitter(), step.job.settings
    surveyed, road_schema = survey(job, segments), to_arrow_schema(segments.select(*graph.COLUMNS).schema)
    fixes, limits = survey(job, pieces, reach_of_piece(job), F.col("count")), settings.partition
    # One night's fixes may fit a task, and yet lie all over the country.
    plan = plan_for(job, fixes, limits.task_fixes, (surveyed, limits.task_features))
    seen = with_viewers(job, segments, surveyed, plan.views_of(surveyed)).select(*graph.COLUMNS, "task")

    def task(own: pa.Table, near: pa.Table) -> pa.Table:
        matcher = Matcher(in_id_order(near.select(graph.COLUMNS).cast(road_schema)), settings)
        return pa.Table.from_batches(
            [b for tables in matcher.tables(own.to_batches(256)) for b in emit(tables)], PACKED
        )

    with unmeasured_batches(job):
        return step.finish(
            cogrouped(job, with_owner(job, pieces, plan), seen, plan.tasks).applyInArrow(task, PACKED_ROWS)
        )
