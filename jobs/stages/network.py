"""The road graph: `segments` and `segment_links`."""

from functools import partial

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from conf.errors import InputError
from conf.spark import SPLIT_BYTES
from conf.tables import REJECTS, SEGMENT_LINKS, SEGMENTS
from jobs.area import area_of, area_version
from jobs.cell_tasks import by_cell
from jobs.cells import ancestor
from jobs.job import Inputs, Job, Result, Stage
from jobs.sources import layer_files, osm
from jobs.sources.faults import blaming
from jobs.sources.layers import read_lines
from jobs.sources.osm_changes import gathered_edits
from jobs.storage import File
from jobs.tasks import by_buckets
from jobs.workspace import Table
from udfs.network.driving_side import ACROSS_M, VOTES, links_and_votes
from udfs.network.extract import DISPUTED, PARCELS, cut_bucket, locate_uses, sort_out
from udfs.network.layers import count_joins, cut_layer

VOTING_RESOLUTIONS = (5, 3, 1)  # a town, a province, a country
MIN_LEAD = (30, 10, 3)  # a smaller area needs more evidence to overrule a larger one
BYTES_PER_SHUFFLE = 4_000_000
BUCKET_BYTES = 6_000_000  # of PBF, which may hold three million nodes
LINK_COLUMNS = ("segment_id", "from_node", "to_node", "way_id", "class", "oneway", "roundabout", "restrictions",
                "geometry", "bbox", "cell")  # fmt: skip


def run(job: Job, _: Inputs) -> Result:
    """Cut the roads into segments, link them, and find the driving side."""
    source, files = job.inputs["roads"], job.files("roads")
    osm_files, layers = (
        [f for f in files if f.name.lower().endswith(ends)] for ends in (osm.ENDINGS, layer_files.ENDINGS)
    )
    if bool(osm_files) == bool(layers):
        endings = ", ".join(osm.ENDINGS + layer_files.ENDINGS)
        raise InputError(f"{source}: expected either OSM files or line layers, with names that end in {endings}.")
    if layers and "changes" in job.inputs:
        raise InputError(f"{source}: --changes applies to OSM files, and this is a line layer.")
    job.size_shuffles(sum(file.size for file in files) / BYTES_PER_SHUFFLE)
    cut = _from_osm(job, osm_files) if osm_files else _from_layers(job, layers)
    segments, rejects = cut.tables["segments"], cut.tables["rejects"]
    if not segments.rows and cut.counts["roads_outside"]:
        raise InputError(f"{source}: none of its roads lies in the area. A bbox is west, south, east, north.")
    if not segments.rows:
        why = rejects.frame.first()["reason"] if rejects.rows else None  # type: ignore[index]
        raise InputError(f"{source}: it holds no road" + (f" that can be used; one fails as {why}." if why else "."))

    ends = Table(segments.frame.select(*LINK_COLUMNS), segments.rows)
    linked = by_cell(job, ends, 2 * ACROSS_M, links_and_votes, {"segment_links": SEGMENT_LINKS, "votes": VOTES})
    sided = _with_driving_side(job, segments.frame, linked.tables["votes"].frame)
    cut.counts["roads_used"] = cut.counts["roads_read"] - cut.counts["roads_outside"] - rejects.rows
    tables = {
        "segments": Table(sided, segments.rows),
        "segment_links": linked.tables["segment_links"],
        "rejects": rejects,
    }
    return Result(tables, cut.counts, cut.notes, state=cut.state)


def _from_osm(job: Job, files: list[File]) -> Result:
    source = job.inputs["roads"]
    edits, state, notes = gathered_edits(job)
    # A byte of PBF is far more work than one of Parquet.
    size = sum(file.size for file in files)
    split_bytes = min(max(size // (4 * job.cores), 1 << 18), 1 << 25)
    with blaming(source, "OSM PBF"), job.configured(SPLIT_BYTES, job.settings.partition.split_bytes or split_bytes):
        steps = sort_out, locate_uses, partial(cut_bucket, source=source, area=area_of(job))
        elements, buckets = osm.read_elements(job, files, edits), job.cores * (1 + size // BUCKET_BYTES // job.cores)
        schemas = {"segments": SEGMENTS, "rejects": REJECTS, "disputed": DISPUTED}
        cut = by_buckets(job, elements, buckets, PARCELS, steps, schemas)
        if cut.tables["disputed"].rows:
            current = osm.without_ways(elements, cut.tables["disputed"].frame.where("is_outdated"))
            cut = by_buckets(job, current, buckets, PARCELS, steps, schemas)
    if cut.tables["disputed"].rows:
        way = cut.tables["disputed"].frame.select(F.min("id")).collect()[0][0]
        raise InputError(
            f"{source}: its files give way {way} different nodes in the same version. "
            "Use extracts of one date, cut with complete ways."
        )
    return Result(cut.tables, cut.counts, notes, state=state)


def _from_layers(job: Job, files: list[File]) -> Result:
    snap_m, split = job.settings.network.snap_m, job.settings.network.split_crossings
    read = read_lines(job, files)
    lines = read.tables["lines"]
    if split is None and not read.counts["overture"]:
        joins = by_cell(job, lines, snap_m, partial(count_joins, snap_m=snap_m), {}).counts
        split = joins["crossings"] > joins["junctions"]
        if split:
            read.notes.append("The layer was never split, so its lines were joined at every crossing.")
    cut = by_cell(
        job, lines, snap_m, partial(cut_layer, snap_m=snap_m, split_crossings=bool(split)), {"segments": SEGMENTS}
    )
    return Result({"segments": cut.tables["segments"], "rejects": read.tables["rejects"]}, read.counts, read.notes)


def _with_driving_side(job: Job, segments: DataFrame, votes: DataFrame) -> DataFrame:
    """Each segment takes the side that the smallest area around it votes for clearly; right, if none does."""
    if (side := job.settings.network.driving_side) != "auto":
        return segments if side == "right" else job.store(segments.withColumn("driving_side", F.lit(side)))
    town = ancestor(VOTING_RESOLUTIONS[0]).alias("town")
    towns = votes.groupBy(town).agg(
        F.min("cell").alias("cell"), F.sum("right_hand").alias("lead"), F.sum(F.abs("right_hand")).alias("votes")
    )
    verdicts = []
    for resolution, min_lead in zip(VOTING_RESOLUTIONS, MIN_LEAD, strict=True):
        lead, cast = (F.sum(name).over(Window.partitionBy(ancestor(resolution))) for name in ("lead", "votes"))
        verdicts.append(F.when(F.abs(lead) >= F.greatest(F.lit(min_lead), cast / 2), lead))
    left = towns.withColumn("lead", F.coalesce(*verdicts)).where(F.col("lead") < 0).select("town", "lead").toArrow()
    if not len(left):
        return segments
    placed = segments.select("*", town).join(job.uploaded(left), "town", "left")
    sided = placed.withColumn("driving_side", F.when(F.isnull("lead"), "right").otherwise("left"))
    return job.store(sided.select(*segments.columns))


STAGE = Stage(
    "network",
    reads=("roads",),
    settings=("network", "area"),
    models=area_version,
    writes=("segments", "segment_links"),
    run=run,
    gathers="changes",
)
