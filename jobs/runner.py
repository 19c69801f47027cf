"""Order the stages, skip those that are current, and commit the rest together."""

import hashlib
import json
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import reduce
from importlib.metadata import version

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from conf.settings import Settings
from conf.tables import LAKE_FORMAT
from jobs.job import Job, Result, Stage, Table
from jobs.lake import Lake
from jobs.ledger import Entry
from jobs.stage_list import load_stage
from jobs.storage import Storage

Say = Callable[[str], None]


@contextmanager
def open_job(spark: SparkSession, settings: Settings, inputs: Mapping[str, str], folder: str) -> Iterator[Job]:
    """A job whose scratch folder, which may hold GPS, is removed however the job ends."""
    scratch, split_option = f"{folder}/_scratch-{uuid.uuid4().hex[:12]}", "spark.sql.files.maxPartitionBytes"
    usual_split = spark.conf.get(split_option)
    spark.conf.set(split_option, settings.partition.split_bytes or usual_split)  # type: ignore[arg-type]
    try:
        yield Job(spark, settings, inputs, scratch)
    finally:
        spark.sparkContext.cancelAllJobs()
        spark.conf.set(split_option, usual_split)  # type: ignore[arg-type]
        Storage(spark).delete(scratch)


def run_stages(job: Job, lake: Lake, names: Sequence[str], say: Say) -> list[Entry]:
    """Bring the named stages up to date. Nothing is committed until all have run. Returns an entry for each."""
    stages = [load_stage(name) for name in names]
    writer = {table: stage.name for stage in stages for table in stage.writes}
    entries: dict[str, Entry] = {}
    results: dict[str, Result] = {}

    def table(name: str) -> Table:
        source = writer[name]
        return (
            results[source].tables[name]
            if source in results
            else Table(lake.read(name), entries[source]["counts"][name])
        )

    for stage in stages:
        built_on = {writer[name]: entries[writer[name]]["fingerprint"] for name in stage.reads if name in writer}
        entries[stage.name] = _describe(job, stage, built_on)
    for number, stage in enumerate(stages, 1):
        entry, title = entries[stage.name], f"[{number}/{len(stages)}] {stage.name}"
        if _is_current(lake, stage, entry):
            entries[stage.name] = lake.ledger.latest[stage.name]
            say(f"{title}: up to date")
            continue
        say(f"{title} ...")
        entry["started_at"], started = datetime.now(UTC), time.monotonic()
        result = results[stage.name] = stage.run(job, {name: table(name) for name in stage.reads if name in writer})
        counts = {**result.counts, **{name: written.rows for name, written in result.tables.items()}}
        entry.update(run=lake.ledger.next_run, seconds=time.monotonic() - started, counts=counts, notes=result.notes)
        say(f"{title}: done in {entry['seconds']:.1f} s")
    if results:
        say("Writing tables ...")
        _commit(lake, results, entries)
    return list(entries.values())


def _describe(job: Job, stage: Stage, built_on: Mapping[str, str]) -> Entry:
    """All that a stage's result depends on, and the fingerprint of that."""
    inputs = {name: job.files(name) for name in stage.reads if name in job.inputs}
    entry = {
        "stage": stage.name,
        "inputs": json.dumps({name: job.inputs[name] for name in inputs}),
        "settings": job.settings.model_dump_json(include=set(stage.settings)),
        "models": stage.models(job.settings),
        "built_on": built_on,
        "product_version": version("roadwright"),
        "lake_format": LAKE_FORMAT,
    }
    return entry | {"fingerprint": hashlib.sha256(json.dumps([entry, inputs]).encode()).hexdigest()}


def _is_current(lake: Lake, stage: Stage, entry: Entry) -> bool:
    before = lake.ledger.latest.get(stage.name)
    if not before or before["fingerprint"] != entry["fingerprint"]:
        return False
    return all(lake.version(name) == lake.ledger.versions[name] for name in {*stage.writes, *before["table_versions"]})


def _commit(lake: Lake, results: Mapping[str, Result], entries: Mapping[str, Entry]) -> None:
    tables = {name: table for result in results.values() for name, table in result.tables.items()}
    frames = {name: tables[name].frame for name in sorted(tables, key=lambda name: -tables[name].rows)}
    rejects = {
        stage: result.tables["rejects"].frame.withColumn("stage", F.lit(stage))
        for stage, result in results.items()
        if "rejects" in result.tables
    }
    if rejects:
        frames["rejects"] = reduce(DataFrame.unionByName, rejects.values())
    versions = lake.replace(frames, list(rejects))
    for stage, result in results.items():
        entries[stage]["table_versions"] = {name: versions[name] for name in result.tables}
    lake.record([entries[stage] for stage in results])
