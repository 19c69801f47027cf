"""OpenStreetMap files as ways that list their nodes."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from conf.errors import InputError
from jobs.job import Job
from jobs.sources.osm_changes import with_edits
from jobs.sources.pbf import check_whole
from jobs.storage import File, literal
from jobs.tasks import spread_out
from udfs.network.tags import ACCESS_KEYS, KEYS

XML_ENDINGS = (".osm", ".osm.gz", ".osm.bz2", ".xml", ".xml.gz", ".xml.bz2")
ENDINGS = (".pbf", *XML_ENDINGS)
RESTRICTION_KEYS = ("restriction:motorcar", "restriction:motor_vehicle", "restriction")
PASSABLE = ("toll_booth", "border_control", "cattle_grid", "entrance", "height_restrictor", "sally_port", "no")
OPEN = ("yes", "permissive", "designated")


def read_ways(job: Job, files: list[File], edits: DataFrame | None = None) -> DataFrame:
    """The roads' `way_id`, `tags`, `restrictions` and `nodes`, from one scan of the files.

    Nodes, the uses of nodes by ways, and restrictions become rows of one shape. A window over each node gives every
    use its position, and grouping by way puts them together again.
    """
    elements = job.spark.read.format("osmpbf").load([literal(_as_pbf(job, file)) for file in files])
    elements = elements if edits is None else with_edits(elements, edits)
    at_node = Window.partitionBy("node")
    use = F.when(F.col("place").isNotNull(), F.xxhash64("way_id", "place"))  # overlapping extracts repeat a use
    located = _parts(elements, job.settings.network.classes).select(
        "way_id", "place", "node", "tags", "restriction",
        *(F.max(name).over(at_node).alias(name) for name in ("lon", "lat", "barrier")),
        (F.min(use).over(at_node) != F.max(use).over(at_node)).alias("shared"),
    )  # fmt: skip
    node = F.struct("place", "node", "lon", "lat", "shared", F.coalesce("barrier", F.lit(False)).alias("barrier"))
    ways = spread_out(job, located.where(F.col("way_id").isNotNull()), "way_id").groupBy("way_id").agg(
        F.max("tags").alias("tags"),
        F.array_sort(F.collect_set("restriction")).alias("restrictions"),
        F.sort_array(F.collect_set(F.when(F.col("place").isNotNull(), node))).alias("nodes"),
    )  # fmt: skip
    return ways.where(F.col("tags").isNotNull())


def _tag(*keys: str) -> Column:
    return F.coalesce(*(F.try_element_at("tags", F.lit(key)) for key in keys))


def _parts(elements: DataFrame, classes: Sequence[str]) -> DataFrame:
    """A row for each node, each use of a node and each restriction. A way's first row has its tags."""
    kind, place = F.col("kind"), F.col("pos")
    is_node, is_way = kind == "node", kind == "way"
    is_road = _tag("highway").isin(*classes) & ~_tag("area").eqNullSafe("yes")
    barrier = ~_tag("barrier").isin(*PASSABLE) & ~F.coalesce(_tag(*ACCESS_KEYS).isin(*OPEN), F.lit(False))
    # OSM stores seven decimals; Sedona's arithmetic leaves an error in the last bit.
    lon, lat = (F.rint(F.col(f"location.{axis}") * 1e7) / 1e7 for axis in ("longitude", "latitude"))
    described = elements.where(~is_way | is_road).select(
        "kind", "id", "refs", F.when(is_node, lon).alias("lon"), F.when(is_node, lat).alias("lat"),
        F.when(is_node, barrier).alias("barrier"),
        F.when(is_way, F.struct(*(_tag(key).alias(key) for key in KEYS))).alias("known_tags"),
        F.when((kind == "relation") & _is_restriction(), _restrictions()).alias("rules"),
    )  # fmt: skip
    each = described.select("*", F.posexplode_outer(F.when(is_way, F.col("refs")).otherwise(F.col("rules.from_way"))))
    return each.where(is_node | is_way | place.isNotNull()).select(
        F.coalesce("col", "id").alias("node"), F.when(is_way, F.col("id")).otherwise(F.col("col")).alias("way_id"),
        F.when(is_way, place).alias("place"), "lon", "lat", "barrier",
        F.when(F.coalesce(place, F.lit(0)) == 0, F.col("known_tags")).alias("tags"),
        F.get("rules", place)["restriction"].alias("restriction"),
    )  # fmt: skip


def _members(role: str, kind: str) -> Column:
    return F.filter("refs", lambda _, i: (F.get("ref_roles", i) == role) & (F.get("ref_types", i) == kind))


def _is_restriction() -> Column:
    exempt = F.coalesce(_tag("except").rlike(r"\b(motorcar|motor_vehicle)\b"), F.lit(False))
    has_via = F.size(_members("via", "NODE")) + F.size(_members("via", "WAY")) > 0
    return _tag(*RESTRICTION_KEYS).rlike("^(no|only)_") & has_via & ~exempt


def _restrictions() -> Column:
    def between(source: Column, target: Column) -> Column:
        restriction = F.struct(
            F.get(_members("via", "NODE"), 0).alias("via_node"),
            _members("via", "WAY").alias("via_ways"),
            target.alias("to_way"),
            _tag(*RESTRICTION_KEYS).startswith("only_").alias("only"),
        )
        return F.struct(source.alias("from_way"), restriction.alias("restriction"))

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
