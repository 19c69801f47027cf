"""SRDet's candidates: sections of main road that have mutation points."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from conf.classes import MAIN_RANK, RANKS
from jobs.columns import each_end
from jobs.components import components
from jobs.job import Inputs, Job
from jobs.tasks import by_partition
from jobs.workspace import Table
from udfs.side_roads.candidates import CANDIDATES
from udfs.side_roads.evidence import MIN_TRIPS
from udfs.side_roads.srdet import describe_sections

PRUNED = [name for name, rank in RANKS.items() if rank > MAIN_RANK or name.endswith("_link")]
MEASURES = ("kind", "fixes", "from_lateral_m", "to_lateral_m", "from_speed_mps", "to_speed_mps")


def section_candidates(job: Job, inputs: Inputs) -> Table:
    """Prune minor roads, ramps and roundabouts; merge what is left between its junctions; describe each section."""
    is_pruned = F.coalesce(F.col("class").isin(PRUNED), F.lit(False)) | F.col("roundabout")
    main = inputs["segments"].frame.where(~is_pruned)
    ends = main.select("segment_id", each_end().alias("node"))
    bends = ends.groupBy("node").agg(
        F.min("segment_id").alias("member"), F.max("segment_id").alias("other"), F.count("*").alias("roads")
    )
    links = bends.where(F.col("roads") == 2).select("member", "other").union(main.select("segment_id", "segment_id"))
    sections = components(job, job.counted(links)).toDF("segment_id", "section")

    described = main.join(_traffic(inputs["matched_points"].frame, main), "segment_id", "left").withColumn(
        "traffic", F.coalesce("traffic", F.array())
    )
    segments = _listed(described, sections, "segments", "class", "oneway", "geometry", "traffic")
    moves = inputs["lane_changes"].frame.withColumns({"trip": F.xxhash64("trip_id"), "time": F.col("started_at")})
    changes = _listed(moves, sections, "changes", "forward", "trip", "time", "geometry", *MEASURES)
    busy = segments.join(changes.where(F.size("changes") >= MIN_TRIPS), "section", "inner")
    return by_partition(job, busy, describe_sections, {"candidates": CANDIDATES}).tables["candidates"]


def _listed(rows: DataFrame, sections: DataFrame, name: str, *columns: str) -> DataFrame:
    listed = F.collect_list(F.struct("segment_id", *columns)).alias(name)
    return rows.join(sections, "segment_id", "inner").groupBy("section").agg(listed)


def _traffic(points: DataFrame, main: DataFrame) -> DataFrame:
    """For each segment and direction: its trips, and their speed in all of it and in its first and last third."""
    trip = Window.partitionBy("trip_id").orderBy("time")
    step_m = F.expr("ST_DistanceSphere(ST_Point(lon, lat), ST_Point(last_lon, last_lat))")
    steps = points.where(F.col("status") == "matched").select(
        "*", *(F.lag(name).over(trip).alias(f"last_{name}") for name in ("lon", "lat", "time"))
    )
    speed_cm = F.round(
        100 * F.try_divide(step_m, F.col("time").cast("double") - F.col("last_time").cast("double"))
    )  # integers add up in any order
    share = F.try_divide(
        F.when(F.col("forward"), F.col("offset_m")).otherwise(F.col("length_m") - F.col("offset_m")), F.col("length_m")
    )

    def mean_speed(chosen: Column, name: str) -> Column:
        return (F.avg(F.when(chosen, speed_cm)) / 100).alias(name)

    on_main = steps.join(main.select("segment_id", "length_m"), "segment_id", "inner")
    edges = on_main.groupBy("segment_id", "forward").agg(
        F.count_distinct("trip_id").alias("trips"), F.count("*").alias("fixes"), mean_speed(F.lit(True), "speed_mps"),
        mean_speed(share < 1 / 3, "first_speed_mps"), mean_speed(share > 2 / 3, "last_speed_mps"),
    )  # fmt: skip
    return edges.groupBy("segment_id").agg(F.collect_list(F.struct(*edges.columns[1:])).alias("traffic"))
