"""Order the stages, skip those that are current, and commit the rest together."""

import functools
import hashlib
import json
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from conf.settings import Settings
from conf.spark import SPLIT_BYTES
from conf.tables import PRIVATE
from jobs.committing import commit
from jobs.job import Job, Memory, Past, Result, Stage
from jobs.lake import SCRATCH, STATE, Lake
from jobs.ledger import Entry
from jobs.stage_list import STAGES, load_stage
from jobs.storage import File
from jobs.tasks import wake_workers
from jobs.workspace import Table

Say = Callable[[str], None]
SEGMENTS_PER_SHUFFLE = 100_000
BY_CONTENT = {"model", "locks", "polygon"}  # settings that name a file, whose version counts instead of its place


@contextmanager
def open_job(spark: SparkSession, settings: Settings, inputs: Mapping[str, str], folder: str) -> Iterator[Job]:
    """A job whose scratch folder, which may hold GPS, is removed however the job ends."""
    scratch = f"{folder}/{SCRATCH}/{uuid.uuid4().hex[:12]}"
    job = Job(spark, scratch, scratch, settings, inputs)
    try:
        with job.configured(SPLIT_BYTES, settings.partition.split_bytes):
            yield job
    finally:
        spark.sparkContext.cancelAllJobs()
        job.storage.delete(scratch)


def run_stages(job: Job, lake: Lake, names: Sequence[str], say: Say) -> list[Entry]:
    """Bring the named stages up to date. Nothing is committed until all have run. Returns an entry for each.

    Any other stage that they read from is taken as the lake has it.
    """
    stages = [load_stage(name) for name in names]
    writer = {
        table: name for name in STAGES if name in (*names, *lake.ledger.latest) for table in load_stage(name).writes
    }
    recipes = {stage.name: _recipe(job, stage) for stage in stages}
    pasts = {stage.name: _past(lake, stage, recipes[stage.name], writer) for stage in stages}
    job = replace(job, pasts=pasts, state_folder=f"{lake.location}/{STATE}")
    job.digests |= {File(*file): digest for past in pasts.values() for file, digest in past.state.get("digests", ())}
    entries, results = dict(lake.ledger.latest), dict[str, Result]()

    def table(name: str) -> Table:
        result = results.get(writer[name])
        if result and not result.stale:
            return result.tables[name]
        earlier = Table(lake.recorded(name), lake.ledger.latest[writer[name]]["counts"][name])
        if not result or not result.stale:
            return earlier
        fresh, others = result.tables[name], earlier.frame.join(result.stale.trips.frame, "trip_id", "anti")
        return Table(others.unionByName(fresh.frame), earlier.rows + fresh.rows)

    for number, stage in enumerate(stages, 1):
        built_on = {writer[name]: entries[writer[name]]["fingerprint"] for name in stage.reads if name in writer}
        entry, title = _describe(job, stage, recipes[stage.name], built_on), f"[{number}/{len(stages)}] {stage.name}"
        is_new = stage.name in lake.ledger.latest and built_on != lake.ledger.latest[stage.name]["built_on"]
        pasts[stage.name] = pasts[stage.name]._replace(has_new_inputs=is_new)
        if _is_current(job, lake, stage, entry):
            say(f"{title}: up to date")
            continue
        say(f"{title} ...")
        if not results:
            wake_workers(job)
        entry["started_at"], started = datetime.now(UTC), time.monotonic()
        result = results[stage.name] = _run(job, stage, {name: table(name) for name in stage.reads if name in writer})
        counts = {**result.counts, **{name: written.rows for name, written in result.tables.items()}}
        entries[stage.name] = entry | {"seconds": time.monotonic() - started, "counts": counts, "notes": result.notes}
        reused = (
            f", with {counts['tasks_reused']:,} of {counts['tasks']:,} cell tasks reused"
            if counts.get("tasks_reused")
            else ""
        )
        say(f"{title}: done in {entries[stage.name]['seconds']:.1f} s{reused}")
    if results:
        say("Writing tables ...")
        commit(job, lake, results, entries)
    return [entries[name] for name in names]


def _run(job: Job, stage: Stage, inputs: Mapping[str, Table]) -> Result:
    past = job.past(stage.name)
    may_remember = not set(PRIVATE) & {*stage.reads, *stage.writes}
    memory = Memory(past.state["passes"] if past.is_alike else {})
    if "segments" in inputs:
        job.size_shuffles(inputs["segments"].rows / SEGMENTS_PER_SHUFFLE)
    own = replace(job, memory=memory if may_remember else None, scratch=f"{job.scratch}/{stage.name}")
    result = stage.run(own, inputs)
    if may_remember:  # the GPS stages share more than their tables
        own.discard_all_but(table.frame for table in result.tables.values())
    files = [file for name in (*stage.reads, stage.gathers or "") for file in job.files(name)]
    result.state = {**result.state, "passes": memory.after, "digests": [(file, job.digests[file]) for file in files]}
    result.counts = result.counts + memory.counts
    return result


def _recipe(job: Job, stage: Stage) -> Entry:
    """How a stage computes, whatever it is given."""
    models = stage.models(job)
    settings = job.settings.model_dump(include=set(stage.settings), exclude=dict.fromkeys(stage.settings, BY_CONTENT))
    return {
        "stage": stage.name, "settings": job.settings.model_dump_json(include=set(stage.settings)), "models": models,
        "product_version": version("roadwright"), "recipe": _hash([settings, models, _code_version()]),
    }  # fmt: skip


def _describe(job: Job, stage: Stage, recipe: Entry, built_on: Mapping[str, str]) -> Entry:
    """`basis` is a hash of all that the result depends on, but for the files that it gathers."""
    given = [name for name in dict.fromkeys((*stage.reads, stage.gathers)) if name in job.inputs]
    contents = {name: sorted(job.contents(name)) for name in given if name and name != stage.gathers}
    return recipe | {
        "inputs": json.dumps({name: job.inputs[name] for name in given if name}), "built_on": built_on,
        "basis": _hash([recipe["recipe"], built_on, contents]), "fingerprint": uuid.uuid4().hex,
    }  # fmt: skip


def _past(lake: Lake, stage: Stage, recipe: Entry, writer: Mapping[str, str]) -> Past:
    ledger = lake.ledger
    if stage.name not in ledger.latest:
        return Past()

    def read(name: str) -> DataFrame | None:
        then = ledger.version_read_by(stage.name, writer[name], name)
        return None if then is None else lake.read(name, then)

    def own(name: str) -> DataFrame | None:
        return lake.recorded(name) if lake.has_recorded(name) else None

    is_alike = all(map(lake.has_recorded, stage.writes)) and ledger.latest[stage.name]["recipe"] == recipe["recipe"]
    return Past(lake.state(stage.name), is_alike, ledger.missed_by(stage.name), read=read, own=own)


def _is_current(job: Job, lake: Lake, stage: Stage, entry: Entry) -> bool:
    before = lake.ledger.latest.get(stage.name)
    has_news = stage.gathers and job.contents(stage.gathers).keys() - job.past(stage.name).state.get("gathered", ())
    if not before or has_news or job.erasure or before["basis"] != entry["basis"]:
        return False
    return all(
        lake.version(name) == lake.ledger.versions[name]
        for name in {*stage.writes, *before["table_versions"]} - {"changes"}
    )


@functools.cache
def _code_version() -> str:
    """Results of other code are never built on, even if it calls itself the same version."""
    root = Path(__file__).parents[1]
    sources = sorted(path for package in ("conf", "jobs", "models", "udfs") for path in (root / package).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
