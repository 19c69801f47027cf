"""Records that hold a geometry or a list of points, as one record a point."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from conf.errors import InputError
from conf.settings import Gps
from jobs.sources.gps_columns import column_for

PAIRS = "array<array<double>>"
# The taxi trips of Porto, as they are published, have these columns and do not state their interval.
PORTO_COLUMNS, PORTO_INTERVAL_S = {"CALL_TYPE", "MISSING_DATA", "POLYLINE"}, 15


def one_a_point(rows: DataFrame, settings: Gps, columns: list[str], source: str) -> DataFrame:
    """From `points` and `time` to `lon`, `lat`, `time`, and `later_s`: the seconds after `time`, or null if unknown."""
    kind, others = rows.schema["points"].dataType, [name for name in rows.columns if name not in ("points", "time")]
    if isinstance(kind, T.ArrayType) and isinstance(kind.elementType, T.StructType):
        inner = {role: column_for(role, kind.elementType.names, settings) for role in ("lon", "lat", "time")}
        if not inner["lon"] or not inner["lat"]:
            raise InputError(f"{source}: its points have no lon and lat. Set gps.lon and gps.lat.")
        listed = rows.select("*", F.posexplode_outer("points").alias("_at", "_point"))
        lon, lat = (F.col("_point")[inner[role]] for role in ("lon", "lat"))
        if inner["time"]:
            return listed.select(
                *others, lon.alias("lon"), lat.alias("lat"), F.col("_point")[inner["time"]].alias("time")
            )
    else:
        listed = rows.select("*", F.posexplode_outer(_pairs(F.col("points"), kind, source)).alias("_at", "_point"))
        lon, lat = F.get("_point", 0), F.get("_point", 1)
    position = lon.alias("lon"), lat.alias("lat")
    if isinstance(rows.schema["time"].dataType, T.ArrayType):
        return listed.select(*others, *position, F.get("time", "_at").alias("time"))
    interval_s = settings.interval_s or (PORTO_INTERVAL_S if PORTO_COLUMNS.issubset(columns) else None)
    later_s = F.when(F.coalesce("_at", F.lit(0)) == 0, 0.0).otherwise(F.col("_at") * F.lit(interval_s).cast("double"))
    return listed.select(*others, *position, "time", later_s.alias("later_s"))


def _pairs(value: Column, kind: T.DataType, source: str) -> Column:
    if isinstance(kind, T.StructType) and {"x", "y"} <= set(kind.names):
        return F.array(F.array(value["x"], value["y"]))
    if isinstance(kind, T.ArrayType):
        return (value if isinstance(kind.elementType, T.ArrayType) else F.array(value)).try_cast(PAIRS)
    if kind == T.BinaryType():
        return F.expr("transform(ST_DumpPoints(ST_GeomFromWKB(points)), p -> array(ST_X(p), ST_Y(p)))")
    if kind != T.StringType():
        raise InputError(f"{source}: its column of points holds {kind.simpleString()}. Set gps.lon and gps.lat.")
    # Sedona stops at one line of bad WKT, so its points are taken from the text.
    from_wkt = F.transform(
        F.split(F.regexp_extract(value, r"^[A-Za-z ]+\(([^()]*)\)$", 1), r"\s*,\s*"),
        lambda point: F.split(F.trim(point), r"\s+"),
    )
    return F.when(value.startswith("["), F.from_json(value, PAIRS)).otherwise(from_wkt.try_cast(PAIRS))
