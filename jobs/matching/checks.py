"""New GPS that was read without a fault, and still cannot be right."""

from collections import Counter

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from conf.errors import InputError
from conf.limits import TRIP_FIXES
from jobs.columns import touches
from jobs.job import Job
from udfs.geometry.frames import boxes_around
from udfs.geometry.lines import Lines
from udfs.matching.fixes import from_bytes

SUSPECT_SHARE = 0.03  # of fixes that lie off the roads
SAMPLE_PIECES = 300


def check_trip_sizes(bundles: DataFrame, fixes: int) -> None:
    """Refuse a trip that no task could hold."""
    if (
        fixes > TRIP_FIXES
        and not bundles.groupBy("trip_id")
        .agg(F.sum("count").alias("count"))
        .where(F.col("count") > TRIP_FIXES)
        .isEmpty()
    ):
        raise InputError(
            f"A trip has over {TRIP_FIXES:,} fixes. Set gps.trip_id to a column that tells trips or days apart."
        )


def check_shift(job: Job, counts: Counter[str], pieces: DataFrame, segments: DataFrame) -> None:
    """Refuse GPS that sits a steady distance off the roads, unless the user has said which system it is in."""
    astray = counts["fixes_off_road"] + counts["fixes_stray"]
    if (
        astray <= SUSPECT_SHARE * (astray + counts["fixes_matched"])
        or (job.settings.gps.crs or "").upper() == "EPSG:4326"
    ):
        return
    from udfs.matching.shift import MAX_SHIFT_M, WINDOW_M, busiest_place, steady_shift_m  # SciPy is slow to import

    fixes = from_bytes(
        pieces.orderBy(F.xxhash64("trip_id", "piece")).limit(SAMPLE_PIECES).select("fixes").toArrow()["fixes"]
    )[0]
    lonlat = np.column_stack([fixes["lon"], fixes["lat"]])[fixes["is_key"]]
    centre = busiest_place(lonlat)
    window = boxes_around(centre, centre, WINDOW_M + MAX_SHIFT_M)[0]
    roads = segments.where(touches(*window.bounds)).select("geometry").toArrow()
    if len(roads) and (shift_m := steady_shift_m(lonlat, Lines.from_table(roads), centre)):
        raise InputError(
            f"{job.inputs['gps']}: the fixes sit a steady {shift_m:.0f} m off the roads. Chinese fleets log GCJ-02 or "
            "BD-09: set gps.crs to gcj02 or bd09. To match them as they are, set it to EPSG:4326."
        )


def check_overlap(job: Job, counts: Counter[str], pieces: DataFrame, segments: DataFrame) -> None:
    """Refuse GPS of which nothing was matched."""
    if counts["fixes_matched"]:
        return
    source = job.inputs["gps"]
    if not counts["fixes_off_road"]:
        status = max(counts, key=lambda name: counts[name] * name.startswith("fixes_")).removeprefix("fixes_")
        hint = "Check the area." if status == "outside" else "Check its trip ids and times."
        raise InputError(f"{source}: cleaning left no fix to match; most are '{status}'. {hint}")

    def middle(rows: DataFrame) -> str:
        return "lon {:.1f}, lat {:.1f}".format(*rows.select(F.median("bbox.xmin"), F.median("bbox.ymin")).collect()[0])

    raise InputError(
        f"{source}: no fix lies near the roads of {job.inputs['roads']}. The fixes are around {middle(pieces)}, "
        f"and the roads around {middle(segments)}. If lon and lat are swapped, set gps.lon and gps.lat."
    )
