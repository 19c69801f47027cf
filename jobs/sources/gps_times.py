"""Times, however they are written, as microseconds since 1970."""

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from conf.settings import Gps

UNITS_US = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3, "excel": 86_400e6}
LEAST = (("ns", 1e17), ("us", 1e14), ("ms", 1e11), ("s", 0))  # the least number taken for each unit; all fall in 1973
EXCEL_1970 = 25_569
DAY_AND_MONTH = r"^(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)[ ,T]+"


def number(value: Column, kind: T.DataType) -> Column:
    """A number that may be text with a decimal comma."""
    return (F.replace(value, F.lit(","), F.lit(".")) if kind == T.StringType() else value).try_cast("double")


def microseconds(value: Column, kind: T.DataType, settings: Gps) -> Column:
    """Null where the value is no time, or an ambiguous one."""
    if isinstance(kind, T.TimestampType):
        return F.unix_micros(value)
    if isinstance(kind, T.TimestampNTZType):
        return _from_local(value.cast("timestamp"), settings)
    counted = _from_number(number(value, kind), settings)
    if kind != T.StringType():
        return counted
    # The usual form is tried first, since mending the others takes several regular expressions.
    usual = F.when(value.like("____-__-_____:%"), _from_text(value, settings))
    return F.when(
        value.contains(":") | value.like("________T%"),
        F.coalesce(usual, _from_text(_as_iso(value, settings), settings)),
    ).otherwise(counted)


def has_unknown_order(value: Column, settings: Gps) -> Column:
    """Whether text starts with a day and a month in an order that nothing tells."""
    return value.cast("string").rlike(DAY_AND_MONTH) & F.lit(settings.date_order is None)


def _from_number(count: Column, settings: Gps) -> Column:
    def scaled(unit: str) -> Column:
        return F.rint(count * UNITS_US[unit]).try_cast("long")

    if settings.time_unit == "excel":  # a double holds such a time to some microseconds
        return _from_local(F.timestamp_millis(F.rint((count - EXCEL_1970) * 86_400e3).try_cast("long")), settings)
    if settings.time_unit:
        return scaled(settings.time_unit)
    digits = F.try_to_timestamp(count.cast("long").cast("string"), F.lit("yyyyMMddHHmmss"))
    as_digits = F.when(count.between(1.97e13, 2.1e13), _from_local(digits, settings))  # as Unix time, the 27th century
    return F.coalesce(as_digits, *(F.when(count >= least, scaled(unit)) for unit, least in LEAST))


def _as_iso(text: Column, settings: Gps) -> Column:
    """A date with dots has its day first everywhere."""
    text = F.regexp_replace(text, r"^(\d\d?)\.(\d\d?)\.(\d{4})[ ,]+", "$3-$2-$1 ")
    if settings.date_order:
        text = F.regexp_replace(text, DAY_AND_MONTH, "$3-$2-$1 " if settings.date_order == "dmy" else "$3-$1-$2 ")
        text = F.regexp_replace(text, r"^(\d\d-)", "20$1")
    text = F.regexp_replace(text, r"^(\d{4})[/.](\d\d?)[/.]", "$1-$2-")
    text = F.regexp_replace(text, r"^(\d{4})(\d\d)(\d\d)T(\d\d):?(\d\d):?", "$1-$2-$3 $4:$5:")
    return F.regexp_replace(F.regexp_replace(text, r"(:\d\d),(\d)", "$1.$2"), r"[\s\u00a0\u202f]+", " ")


def _from_text(text: Column, settings: Gps) -> Column:
    half = F.upper(F.right(text, F.lit(2)))
    clock = F.rtrim(F.left(text, F.length(text) - 2)).try_cast("timestamp")
    hours = F.when(half == "PM", 12).otherwise(0) - F.when(F.hour(clock) >= 12, 12).otherwise(0)
    time = F.when(half.isin("AM", "PM"), F.timestamp_add("HOUR", hours, clock)).otherwise(text.try_cast("timestamp"))
    time = F.when(text.like("____-%"), time)
    if not settings.timezone:
        return F.unix_micros(time)
    return F.when(text.rlike(r"(?i):[\d.]+( ?[AP]M)?$"), _from_local(time, settings)).otherwise(F.unix_micros(time))


def _from_local(time: Column, settings: Gps) -> Column:
    return F.unix_micros(F.to_utc_timestamp(time, settings.timezone) if settings.timezone else time)
