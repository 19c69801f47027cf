"""GPS records as fixes, and the reason why a record is none."""

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from conf.errors import InputError
from conf.settings import Gps
from jobs.job import Job
from jobs.sources.gps_columns import find_columns
from jobs.sources.gps_files import Records, numbered
from jobs.sources.gps_points import one_a_point
from jobs.sources.gps_text import TOO_LONG
from jobs.sources.gps_times import has_unknown_order, microseconds, number
from jobs.tasks import batched_udf
from udfs.matching.datums import check_system, to_wgs84

LAST_MICROSECOND = 253_402_300_799_000_000  # of the year 9999
CARRIED = ("_source", "_file", "_path", "_split", "_order", "_fault")
NOT_UTF8 = "its trip id is not UTF-8; set gps.encoding, for example to cp1252 or gbk"
ROUNDED = "a spreadsheet has rounded its trip id or its time, as in 1.23E+18; save those columns as text"
NO_INTERVAL = "its points have no times of their own; set gps.interval_s"
FATAL = (NOT_UTF8, ROUNDED, NO_INTERVAL, TOO_LONG)  # one such record shows that others are misread, or is past a limit
SCIENTIFIC = r"^\d([.,]\d{1,6})?E\+\d+$"


def read_fixes(job: Job, records: Records) -> DataFrame:
    """Every record as `trip_id`, `time` in microseconds, `lon`, `lat`, `accuracy_m`, and `reason` if it is no fix."""
    settings, source = job.settings.gps, records.files[0].name
    rows, is_from_geometry = _by_role(job, records)
    types = {field.name: field.dataType for field in rows.schema}
    for role in ("trip_id", "time", "lon", "lat"):
        if not isinstance(types[role], T.AtomicType) or isinstance(types[role], T.DateType | T.BooleanType):
            raise InputError(
                f"{source}: its column for {role} holds {types[role].simpleString()}. Set gps.{role}=NAME."
            )
    time = microseconds(F.col("time"), types["time"], settings)
    if "later_s" in types:
        time += F.rint(F.col("later_s") * 1e6).cast("long")
    accuracy = number(F.col("accuracy"), types["accuracy"]) if "accuracy" in types else F.lit(0.0)
    fixes = rows.select(
        F.col("trip_id"), time.alias("time"),
        *(number(F.col(axis), types[axis]).alias(axis) for axis in ("lon", "lat")),
        F.nanvl(F.coalesce(accuracy, F.lit(0.0)), F.lit(0.0)).alias("accuracy_m"), F.col("_source").alias("source"),
        *CARRIED[1:-1], _fault_in_text(types, settings).alias("_fault"), F.col("time").alias("_time"),
    )  # fmt: skip
    if crs := settings.crs or (records.crs if is_from_geometry else None):
        fixes = _in_wgs84(fixes, crs, source)
    trip, lon, lat = F.col("trip_id"), F.abs("lon"), F.abs("lat")
    no_time = ~_holds(F.col("time").between(0, LAST_MICROSECOND))
    reasons = {
        "its trip id is missing": trip.isNull()
        | (trip.isNaN() if isinstance(types["trip_id"], T.FractionalType) else False),
        "its day or its month may come first; set gps.date_order to dmy or mdy": no_time
        & has_unknown_order(F.col("_time"), settings),
        "its time is missing, or neither ISO 8601 nor Unix time": no_time,
        "its position is missing or is no number": (lon + lat).isNull() | (lon + lat).isNaN(),
        "its latitude is beyond 90; if lon and lat are swapped, set gps.lon and gps.lat": (lon <= 90)
        & (lat > 90)
        & (lat <= 180),
        "its position is not in degrees; if it is projected, set gps.crs": (lon > 180) | (lat > 90),
    }
    reason = F.coalesce("_fault", *(F.when(holds, text) for text, holds in reasons.items()))
    return fixes.withColumn("reason", reason).drop("_time")


def rejects_of(records: Records, fixes: DataFrame) -> DataFrame:
    """Rows of `rejects` for the records that are no fixes."""
    rows = numbered(records, fixes.where(F.col("reason").isNotNull()))
    return rows.select(F.col("_file").alias("source"), "position", "reason", F.col("source").alias("source_number"))


def _by_role(job: Job, records: Records) -> tuple[DataFrame, bool]:
    """One row a point, with columns named for their roles; and whether the points come from one column."""
    settings, source, schema = job.settings.gps, records.files[0].name, records.frame.schema
    nested = [name for name in records.columns if schema[name].dataType.simpleString().startswith("array<struct")]
    # Points that carry their own times need no column of them.
    has_inner_times = any("time" in schema[name].dataType.simpleString().lower() for name in nested)
    names = find_columns([*records.columns, *["time"] * has_inner_times], settings, source)
    given = {
        role: F.col("`{}`".format(name.replace("`", "``"))) if name in records.columns else F.lit(0)
        for role, name in names.items()
    }
    if "date" in given and schema[names["time"]].dataType == T.StringType():
        clock = given["time"].rlike(r"^\d\d?:")
        given["time"] = F.when(clock, F.concat_ws(" ", given["date"].cast("string"), given["time"])).otherwise(
            given["time"]
        )
    elif not records.is_text and "NANOS" in job.storage.parquet_type(records.locations[0], names["time"]):
        given["time"] = F.timestamp_micros(F.call_function("div", given["time"], F.lit(1000)))
    rows = records.frame.select(*(value.alias(role) for role, value in given.items()), *CARRIED)
    return (one_a_point(rows, settings, records.columns, source), True) if "points" in given else (rows, False)


def _fault_in_text(types: dict[str, T.DataType], settings: Gps) -> Column:
    fault = F.when(F.isnotnull("_fault"), F.col("_fault"))
    if types["trip_id"] == T.StringType():
        fault = fault.when(~F.is_valid_utf8("trip_id") | F.col("trip_id").contains("\ufffd"), NOT_UTF8)
    for name in ("trip_id", "time"):
        if types[name] == T.StringType():
            fault = fault.when(F.col(name).contains("E+") & F.col(name).rlike(SCIENTIFIC), ROUNDED)
    return fault.when(F.isnull("later_s"), NO_INTERVAL) if "later_s" in types and not settings.interval_s else fault


def _in_wgs84(fixes: DataFrame, crs: str, source: str) -> DataFrame:
    if not check_system(crs, source):
        return fixes

    def converted(x: pd.Series, y: pd.Series) -> pd.DataFrame:
        return pd.DataFrame(to_wgs84(x.to_numpy(float), y.to_numpy(float), crs), columns=["lon", "lat"])

    moved = fixes.withColumn("_moved", batched_udf(converted, "lon double, lat double")("lon", "lat"))
    return moved.withColumns({"lon": F.col("_moved.lon"), "lat": F.col("_moved.lat")}).drop("_moved")


def _holds(condition: Column) -> Column:
    return F.coalesce(condition, F.lit(False))
