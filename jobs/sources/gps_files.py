"""Files of fixes as frames, with each record's place in its file."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from conf.errors import InputError
from jobs.job import Job
from jobs.locations import qualified
from jobs.sources import gps_text
from jobs.storage import File, literal

TEXT, JSON_LINES = (".csv", ".tsv", ".txt", ".tab", ".dat"), (".jsonl", ".ndjson", ".json")


class Records(NamedTuple):
    """Files of one form: their columns, with `_source`, `_file`, `_split`, `_order`, and a `_fault` or null."""

    frame: DataFrame
    columns: list[str]
    files: list[File]
    locations: list[str]  # where Spark reads them, which may be copies
    is_text: bool
    crs: str | None = None


def read_records(job: Job, numbered_files: Mapping[int, File]) -> list[Records]:
    """The records of some files, each with its number. One whose name tells no other form is taken for Parquet."""
    forms: dict[Any, dict[str, tuple[int, File]]] = {}
    for number, file in numbered_files.items():
        if not file.size:
            raise InputError(f"{file.name}: it is empty.")
        form, location = _form_of(job, file)
        forms.setdefault(form, {})[location] = number, file
    return [_read(job, form, own) for form, own in forms.items()]


def _form_of(job: Job, file: File) -> tuple[Any, str]:
    """What files must have in common to be read together; and where Spark can read this one."""
    name = file.name.lower()
    inner = name.rpartition(".")[0] if name.endswith(gps_text.PACKINGS) else name
    if job.storage.is_table(file.location):
        return ("delta", file.location), file.location
    if name.endswith(".gpx"):
        return ("parquet", None), _from_gpx(job, file)
    if inner.endswith(TEXT + JSON_LINES) or inner != name:
        location = gps_text.plain_location(job, file)
        lines = gps_text.head_of(job, location, file.name)
        if inner.endswith(JSON_LINES):
            return ("json", None), location
        layout = gps_text.layout_of(lines, job.settings.gps, file.name)
        return ("text", layout), location
    if name.endswith((".xlsx", ".xls", ".ods")):
        raise InputError(f"{file.name}: it is a spreadsheet. Save it as CSV.")
    return ("parquet", job.storage.parquet_form(file)), file.location


def _read(job: Job, form: tuple[str, Any], own: Mapping[str, tuple[int, File]]) -> Records:
    (kind, detail), files, locations = form, [file for _, file in own.values()], [literal(location) for location in own]
    reader, crs, fault = job.spark.read, None, F.lit(None).cast("string")
    if kind == "parquet":
        base = qualified(job.inputs["gps"])
        if all("=" in location[len(base) :] and location.startswith(f"{base}/") for location in own):
            reader = reader.option("basePath", base)  # folders such as trip_id=7 are columns
        rows = reader.parquet(*locations)
        crs = detail and detail[1]
    elif kind == "json":
        rows = reader.json(locations, columnNameOfCorruptRecord="_raw")
        if rows.columns == ["_raw"]:
            raise InputError(f"{files[0].name}: it is not JSON Lines, which has one whole object on each line.")
        fault = F.when(F.isnotnull("_raw"), "it is not JSON") if "_raw" in rows.columns else fault
    else:
        rows = reader.text(locations) if kind == "text" else reader.format("delta").load(detail)
    place = [F.col("_metadata.file_path").alias("_path"), F.col("_metadata.file_block_start").alias("_split")]
    if kind == "text":
        frame, columns = gps_text.parsed(rows.select("value", *place), detail, ("_path", "_split")), list(detail.names)
    else:
        frame, columns = (
            rows.select(
                "*",
                *place,
                fault.alias("_fault"),
                *[F.col("_metadata.row_index").alias("_order")] * (kind == "parquet"),
            ),
            rows.columns,
        )
    if kind != "parquet":
        frame = frame.withColumn("_order", F.monotonically_increasing_id())
    return Records(_with_sources(job, frame, own), columns, files, list(own), kind != "parquet", crs)


def _with_sources(job: Job, frame: DataFrame, own: Mapping[str, tuple[int, File]]) -> DataFrame:
    """Spark spells a file's path in its own way, so it is asked how."""
    if len(own) == 1:
        [(number, file)] = own.values()
        return frame.withColumns({"_source": F.lit(number).cast("long"), "_file": F.lit(file.name)})
    listed = job.spark.read.format("binaryFile").load([literal(location) for location in own])
    paths = listed.select(F.xxhash64("_metadata.file_path"), "path").collect()  # a number is far quicker to join on
    spelt = pa.Table.from_pylist([{"_key": key, "_source": own[at][0], "_file": own[at][1].name} for key, at in paths])
    return frame.withColumn("_key", F.xxhash64("_path")).join(
        F.broadcast(job.spark.createDataFrame(spelt)), "_key", "inner"
    )


def _from_gpx(job: Job, file: File) -> str:
    """A track is a trip. Devices name their tracks alike, so in a folder of files the file's name goes in front."""
    location = f"{job.new_location()}.parquet"
    with job.storage.local_copy(file.location) as path, job.storage.uploading(location) as copy:
        try:
            points = pyogrio.read_dataframe(
                path, layer="track_points", columns=["track_fid", "time"], datetime_as_string=True
            )
            names = pyogrio.read_dataframe(path, layer="tracks", columns=["name"], read_geometry=False)["name"]
        except (DataSourceError, DataLayerError, pyogrio.errors.FeatureError) as error:
            raise InputError(f"{file.name}: cannot be read as GPX; it may be cut short.") from error
        if points.empty:
            raise InputError(f"{file.name}: it holds no track. Routes and waypoints are not GPS.")
        numbers = pd.Series(names.index + 1).astype(str)
        names = names.where(names.notna() & ~names.duplicated(keep=False), path.stem + "-" + numbers)
        prefix = "" if qualified(job.inputs["gps"]) == file.location else f"{path.stem}/"
        fixes = {"trip_id": prefix + points["track_fid"].map(names), "time": points["time"].astype("string")}
        pd.DataFrame(fixes | {"lon": points.geometry.x, "lat": points.geometry.y}).to_parquet(copy)
    return location


def numbered(records: Records, rows: DataFrame) -> DataFrame:
    """Add `position` to some of the records: their number in their file, however it was split."""
    if not records.is_text:
        return rows.withColumn("position", F.format_string("row %d", F.col("_order") + 1))
    key = ["_file", "_path", "_split"]
    splits = records.frame.groupBy(*key).agg(F.count("*").alias("rows"), F.min("_order").alias("first"))
    before = F.sum("rows").over(Window.partitionBy("_file").orderBy("_path", "_split")) - F.col("rows")
    shifts = splits.select(*key, (before - F.col("first")).alias("_shift"))
    row = F.col("_order") + F.col("_shift") + 1
    return rows.join(shifts, key, "inner").withColumn("position", F.format_string("row %d", row))
