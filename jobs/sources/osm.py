"""OpenStreetMap files as ways that list their nodes."""

import tempfile
from pathlib import Path

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from conf.errors import InputError
from jobs.job import Job
from jobs.sources.osm_changes import with_edits
from jobs.sources.pbf import check_whole
from jobs.storage import File, literal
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
    is_road = _tag("highway").isin(*job.settings.network.classes) & ~_tag("area").eqNullSafe("yes")
    kind = F.col("kind")
    parts = (
        F.when(kind == "node", F.array(_node()))
        .when((kind == "way") & is_road, _uses())
        .when((kind == "relation") & _is_restriction(), _restrictions())
    )
    at_node = Window.partitionBy("node")
    use = F.when(F.col("place").isNotNull(), F.xxhash64("way_id", "place"))  # overlapping extracts repeat a use
    located = elements.select(F.inline(parts)).select(
        "way_id", "place", "node", "tags", "restriction",
        *(F.max(name).over(at_node).alias(name) for name in ("lon", "lat", "barrier")),
        (F.min(use).over(at_node) != F.max(use).over(at_node)).alias("shared"),
    )  # fmt: skip
    node = F.struct("place", "node", "lon", "lat", "shared", F.coalesce("barrier", F.lit(False)).alias("barrier"))
    ways = located.where(F.col("way_id").isNotNull()).groupBy("way_id").agg(
        F.max("tags").alias("tags"),
        F.array_sort(F.collect_set("restriction")).alias("restrictions"),
        F.sort_array(F.collect_set(F.when(F.col("place").isNotNull(), node))).alias("nodes"),
    )  # fmt: skip
    return ways.where(F.col("tags").isNotNull())


def _tag(*keys: str) -> Column:
    return F.coalesce(*(F.try_element_at("tags", F.lit(key)) for key in keys))


def _part(**given: Column) -> Column:
    names = ("node", "way_id", "place", "lon", "lat", "barrier", "tags", "restriction")
    return F.struct(*(given.get(name, F.lit(None)).alias(name) for name in names))


def _node() -> Column:
    # OSM stores seven decimals; Sedona's arithmetic leaves an error in the last bit.
    lon, lat = (F.rint(F.col(f"location.{axis}") * 1e7) / 1e7 for axis in ("longitude", "latitude"))
    barrier = ~_tag("barrier").isin(*PASSABLE) & ~F.coalesce(_tag(*ACCESS_KEYS).isin(*OPEN), F.lit(False))
    return _part(node=F.col("id"), lon=lon, lat=lat, barrier=barrier)


def _uses() -> Column:
    tags = F.struct(*(_tag(key).alias(key) for key in KEYS))
    uses = F.transform("refs", lambda node, place: _part(node=node, way_id=F.col("id"), place=place))
    return F.concat(F.array(_part(node=F.col("id"), way_id=F.col("id"), tags=tags)), F.coalesce(uses, F.array()))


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
        return _part(node=source, way_id=source, restriction=restriction)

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
    with job.storage.local_copy(location) as xml, tempfile.TemporaryDirectory() as folder:
        pbf = Path(folder, "roads.osm.pbf")
        compression = xml.suffix.lower() if xml.suffix.lower() in (".gz", ".bz2") else ""
        try:
            with osmium.SimpleWriter(pbf) as writer:
                osmium.apply(osmium.io.Reader(osmium.io.File(xml, f"osm{compression}")), writer)
        except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
            raise InputError(f"{xml}: cannot be read as OSM XML; it may be cut short. {error}") from error
        job.storage.upload(pbf, converted)
    return converted
