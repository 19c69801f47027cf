"""OpenStreetMap files as the elements that make roads."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from conf.errors import InputError
from jobs.job import Job
from jobs.sources.osm_changes import with_edits
from jobs.sources.pbf import check_whole
from jobs.storage import File, literal
from udfs.network.extract import NODE, RELATION, WAY
from udfs.network.tags import ACCESS_KEYS, KEYS

XML_ENDINGS = (".osm", ".osm.gz", ".osm.bz2", ".xml", ".xml.gz", ".xml.bz2")
ENDINGS = (".pbf", *XML_ENDINGS)
RESTRICTION_KEYS = ("restriction:motorcar", "restriction:motor_vehicle", "restriction")
PASSABLE = ("toll_booth", "border_control", "cattle_grid", "entrance", "height_restrictor", "sally_port", "no")
OPEN = ("yes", "permissive", "designated")


def read_elements(job: Job, files: list[File], edits: DataFrame | None = None) -> DataFrame:
    """The nodes, roads and turn restrictions, as `sort_out` takes them. No list is null, which is slow to hand over."""
    elements = job.spark.read.format("osmpbf").load([literal(_as_pbf(job, file)) for file in files])
    elements = elements if edits is None else with_edits(elements, edits)
    is_node, is_way = F.col("kind") == "node", F.col("kind") == "way"
    is_road = _tag("highway").isin(*job.settings.network.classes) & ~_tag("area").eqNullSafe("yes")
    is_barrier = ~_tag("barrier").isin(*PASSABLE) & ~F.coalesce(_tag(*ACCESS_KEYS).isin(*OPEN), F.lit(False))
    is_wanted = F.when(is_node, True).when(is_way, is_road).otherwise(_is_restriction())
    return elements.where(is_wanted).select(
        F.when(is_node, NODE).when(is_way, WAY).otherwise(RELATION).cast("byte").alias("kind"), "id",
        F.coalesce("version", F.lit(0)).alias("version"),
        F.col("location.longitude").alias("lon"), F.col("location.latitude").alias("lat"),
        F.when(is_node & F.isnotnull(_tag("barrier")), is_barrier).otherwise(False).alias("barrier"),
        F.when(is_way & F.isnotnull("refs"), F.col("refs")).otherwise(F.array()).alias("nodes"),
        F.when(is_way, F.array(*map(_tag, KEYS))).otherwise(F.array()).alias("values"),
        F.when(is_node | is_way, F.array()).otherwise(_restrictions()).alias("rules"),
    )  # fmt: skip


def without_ways(elements: DataFrame, ways: DataFrame) -> DataFrame:
    """The elements, but for the ways of some `id` and `version`."""
    unwanted = ways.select(F.lit(WAY).cast("byte").alias("kind"), "id", "version").distinct()
    return elements.join(unwanted, unwanted.columns, "anti")


def _tag(*keys: str) -> Column:
    return F.coalesce(*(F.try_element_at("tags", F.lit(key)) for key in keys))


def _members(role: str, kind: str) -> Column:
    return F.filter("refs", lambda _, i: (F.get("ref_roles", i) == role) & (F.get("ref_types", i) == kind))


def _is_restriction() -> Column:
    exempt = F.coalesce(_tag("except").rlike(r"\b(motorcar|motor_vehicle)\b"), F.lit(False))
    has_via = F.size(_members("via", "NODE")) + F.size(_members("via", "WAY")) > 0
    return _tag(*RESTRICTION_KEYS).rlike("^(no|only)_") & has_via & ~exempt


def _restrictions() -> Column:
    def between(source: Column, target: Column) -> Column:
        return F.struct(
            source.alias("way_id"),
            F.get(_members("via", "NODE"), 0).alias("via_node"),
            _members("via", "WAY").alias("via_ways"),
            target.alias("to_way"),
            _tag(*RESTRICTION_KEYS).startswith("only_").alias("only"),
        )

    targets = _members("to", "WAY")
    return F.flatten(F.transform(_members("from", "WAY"), lambda a: F.transform(targets, lambda b: between(a, b))))


def _as_pbf(job: Job, file: File) -> str:
    """A whole PBF file that Sedona can read: the file itself, or a conversion of XML, which cannot be split."""
    import osmium

    location = file.location
    if location.lower().endswith(".pbf"):
        check_whole(job.storage, file)
        return location
    converted = f"{job.new_location()}.osm.pbf"
    with job.storage.local_copy(location) as xml, job.storage.uploading(converted) as pbf:
        compression = xml.suffix.lower() if xml.suffix.lower() in (".gz", ".bz2") else ""
        try:
            with osmium.SimpleWriter(pbf) as writer:
                osmium.apply(osmium.io.Reader(osmium.io.File(xml, f"osm{compression}")), writer)
        except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
            raise InputError(f"{xml}: cannot be read as OSM XML; it may be cut short. {error}") from error
    return converted
