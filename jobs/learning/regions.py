"""A region's tables for training or scoring, made by the job's own stages and kept in no lake."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from conf.errors import InputError
from conf.settings import Settings
from jobs.job import Inputs, Job
from jobs.locations import log_file, qualified
from jobs.runner import open_job
from jobs.session import runs_locally, start_spark
from jobs.stage_list import choose_stages, load_stage
from jobs.workspace import Table
from udfs.transport import in_id_order

MAX_SEGMENTS = 2_000_000  # in one region, since the driver and every worker hold the whole training set


@contextmanager
def learning_job(options: Namespace, settings: Settings, locations: Sequence[str], input_bytes: int) -> Iterator[Job]:
    """A job with no inputs yet."""
    spark = start_spark(settings.spark, log_file(), [*locations, options.scratch or ""], input_bytes)
    if not options.scratch and not runs_locally(spark.sparkContext.getConf()):
        raise InputError("On a cluster, --scratch must name a folder that every executor reaches.")
    with (
        tempfile.TemporaryDirectory() as local,
        open_job(spark, settings, {}, qualified(options.scratch or local)) as job,
    ):
        yield job


def build_region(job: Job, inputs: Mapping[str, str], last_stage: str, built: Inputs | None = None) -> dict[str, Table]:
    """The tables of a stage and of those that it needs, of which some may be `built` already."""
    own, tables = replace(job, inputs=inputs, shared={}, listings={}), dict(built or {})
    for stage in map(load_stage, choose_stages([last_stage], inputs)):
        if not set(stage.writes) <= set(tables):
            tables |= stage.run(own, tables).tables
    return tables


def whole_segments(segments: Table, source: str) -> pa.Table:
    """A region's segments, on the driver."""
    if segments.rows > MAX_SEGMENTS:
        raise InputError(f"{source}: it has over {MAX_SEGMENTS:,} segments. Use a part of it.")
    return in_id_order(segments.frame.toArrow())
