"""GPS records as fixes, and the reason why a record is none."""

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from conf.errors import InputError, unknown_name
from jobs.job import Job
from jobs.sources.gps_files import MALFORMED, Records, numbered

USUAL_NAMES = {
    "trip_id": ("trip_id", "trip", "track_id", "trajectory_id", "traj_id", "vehicle_id", "device_id"),
    "time": ("time", "timestamp", "datetime", "date_time", "ts"),
    "lon": ("lon", "longitude", "lng", "long"),
    "lat": ("lat", "latitude"),
    "accuracy": ("accuracy", "accuracy_m", "horizontal_accuracy"),
}
# The least number that is taken for each unit of Unix time, and the unit in microseconds. The limits fall in 1973.
EPOCH_UNITS = ((1e17, 0.001), (1e14, 1), (1e11, 1000), (0, 1_000_000))
LAST_MICROSECOND = 253_402_300_799_000_000  # of the year 9999


def read_fixes(job: Job, records: Records) -> DataFrame:
    """Every record as `trip_id`, `time` in microseconds, `lon`, `lat`, `accuracy_m`, and `reason` if it is no fix."""
    names = _find_columns(job, records.columns)
    given = {role: F.col("`{}`".format(name.replace("`", "``"))) for role, name in names.items()}
    types = {role: records.frame.schema[name].dataType for role, name in names.items()}
    for role, kind in types.items():
        if not isinstance(kind, T.AtomicType) or isinstance(kind, T.DateType | T.BooleanType):
            raise InputError(
                f"{job.inputs['gps']}: the column '{names[role]}' holds {kind.simpleString()}, which is no {role}."
            )
    is_nanos = types["time"] == T.LongType() and "NANOS" in job.storage.parquet_type(
        records.files[0].location, names["time"]
    )
    time = (
        F.call_function("div", given["time"], F.lit(1000)) if is_nanos else _microseconds(given["time"], types["time"])
    )
    lon, lat, accuracy = (
        _number(given[r], types[r]) if r in given else F.lit(None) for r in ("lon", "lat", "accuracy")
    )
    fixes = records.frame.select(
        given["trip_id"].alias("trip_id"), time.alias("time"), lon.alias("lon"), lat.alias("lat"),
        F.nanvl(F.coalesce(accuracy, F.lit(0.0)), F.lit(0.0)).alias("accuracy_m"), F.col("_source").alias("source"),
        "_file", "_split", "_order",
        (F.col(MALFORMED).isNotNull() if records.is_text else F.lit(False)).alias(MALFORMED),
    )  # fmt: skip
    no_trip = F.isnull("trip_id") | (
        F.isnan("trip_id") if types["trip_id"] in (T.DoubleType(), T.FloatType()) else F.lit(False)
    )
    reason = (
        F.when(F.col(MALFORMED), "it has more or fewer fields than the header")
        .when(no_trip, "its trip id is missing")
        .when(
            ~_holds(F.col("time").between(0, LAST_MICROSECOND)),
            "its time is missing, or neither ISO 8601 nor Unix time",
        )
        .when(F.isnull("lon") | F.isnull("lat"), "its position is missing or is no number")
        .when(
            ~((F.abs("lon") <= 180) & (F.abs("lat") <= 90)), "its position is not in degrees of longitude and latitude"
        )
    )
    return fixes.withColumn("reason", reason)


def rejects_of(records: Records, fixes: DataFrame) -> DataFrame:
    """Rows of `rejects` for the records that are no fixes."""
    rows = numbered(records, fixes.where(F.col("reason").isNotNull()))
    return rows.select(F.col("_file").alias("source"), "position", "reason", F.col("source").alias("source_number"))


def _find_columns(job: Job, columns: list[str]) -> dict[str, str]:
    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name.lower())

    found, by_plain = {}, {plain(name): name for name in reversed(columns)}
    for role, usual in USUAL_NAMES.items():
        if chosen := getattr(job.settings.gps, role):
            if chosen not in columns:
                raise unknown_name(f"column in {job.inputs['gps']} named", chosen, columns)
            found[role] = chosen
        elif present := [by_plain[plain(name)] for name in usual if plain(name) in by_plain]:
            found[role] = role if role in columns else present[0]
        elif role != "accuracy":
            # A first line that is data would show a trip id.
            has = (
                "no header"
                if any(re.search(r"\d\.\d", name) for name in columns)
                else f"the columns {', '.join(columns)}"
            )
            raise InputError(f"{job.inputs['gps']}: the column '{role}' is missing; it has {has}. Set gps.{role}=NAME.")
    return found


def _holds(condition: Column) -> Column:
    return F.coalesce(condition, F.lit(False))


def _number(value: Column, kind: T.DataType) -> Column:
    return (F.replace(value, F.lit(","), F.lit(".")) if kind == T.StringType() else value).try_cast("double")


def _microseconds(value: Column, kind: T.DataType) -> Column:
    """A time with no zone is UTC. A date must start with its year, since 01/02 is not the same day everywhere."""
    if isinstance(kind, T.TimestampType | T.TimestampNTZType):
        return F.unix_micros(value.cast("timestamp"))
    number = _number(value, kind)
    epoch = F.coalesce(
        *(F.when(number >= least, F.rint(number * unit).try_cast("long")) for least, unit in EPOCH_UNITS)
    )
    if kind != T.StringType():
        return epoch
    text = F.replace(value, F.lit("/"), F.lit("-"))
    is_date = text.like("____-%:%")
    return F.when(is_date, F.unix_micros(text.try_cast("timestamp"))).otherwise(epoch)
