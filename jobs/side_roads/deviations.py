"""Pool the trips' deviations into candidates for side roads, and into map issues."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from conf.tables import DEVIATIONS
from jobs.cell_tasks import by_cell
from jobs.components import components
from jobs.job import Job
from jobs.shuffles import spread_out
from jobs.tasks import by_partition
from jobs.workspace import Table
from udfs.components import LINKS
from udfs.side_roads import groups
from udfs.side_roads.evidence import MIN_TRIPS
from udfs.side_roads.linking import HALO_M, link_deviations

EDGE = ["segment_id", "forward"]


def pool(job: Job, deviations: Table, traversals: DataFrame) -> dict[str, Table]:
    """`candidates` and `map_issues`. A group follows its evidence, across any number of segments and cells."""
    edges = job.store(deviations.frame.select(*EDGE).distinct())
    passes = traversals.join(edges, EDGE, "semi").groupBy(*EDGE).agg(F.count("*").alias("passes"))
    counted = deviations.frame.join(job.store(passes), EDGE, "left").fillna({"passes": 0})
    rows = job.store(counted.select(*DEVIATIONS.names, "cell", "passes", F.xxhash64("trip_id").alias("trip")))
    links = by_cell(job, Table(rows, deviations.rows), HALO_M, link_deviations, {"links": LINKS}).tables["links"]
    linked = rows.join(components(job, links).withColumnRenamed("member", "deviation_id"), "deviation_id", "inner")
    one = F.struct(*rows.drop("bbox", "cell").columns)
    grouped = spread_out(job, linked, "root").groupBy("root").agg(F.collect_list(one).alias("deviations"))
    return by_partition(
        job, grouped.where(F.size("deviations") >= MIN_TRIPS), groups.read_groups, groups.SCHEMAS
    ).tables
