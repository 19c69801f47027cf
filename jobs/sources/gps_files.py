"""Parquet and CSV files of fixes as frames, with each record's place in its file."""

import bz2
import csv
import zlib
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from conf.errors import InputError
from jobs.job import Job
from jobs.storage import File, literal

CSV_ENDINGS = tuple(text + packing for text in (".csv", ".tsv", ".txt") for packing in ("", ".gz", ".bz2"))
SIDE_FILES = (".md", ".json", ".crc", ".yaml", ".yml")  # that tools and people leave beside data
MALFORMED = "_malformed"
HEAD_BYTES = 1 << 20  # a whole bzip2 block


class Records(NamedTuple):
    """The input's own columns, with `_file`, `_split` and `_order`; in a CSV's, also `_malformed`."""

    frame: DataFrame
    columns: list[str]
    files: list[File]
    is_text: bool

    @property
    def form(self) -> str:
        """The format's name."""
        return "CSV" if self.is_text else "Parquet"


def read_records(job: Job) -> Records:
    """The records of `--gps`. A file whose name does not say CSV is taken for Parquet."""
    files = [file for file in job.files("gps") if not file.name.lower().endswith(SIDE_FILES)] or job.files("gps")
    texts = [file for file in files if file.name.lower().endswith(CSV_ENDINGS)]
    if texts and len(texts) < len(files):
        other = min(set(files) - set(texts))
        raise InputError(f"{job.inputs['gps']}: it mixes CSV ({texts[0].name}) with other files ({other.name}).")
    for file in files:
        if not file.size:
            raise InputError(f"{file.name}: it is empty.")
    place = [F.col("_metadata.file_path").alias("_file"), F.col("_metadata.file_block_start").alias("_split")]
    if texts:
        return _read_text(job, files, place)
    frame = job.spark.read.option("mergeSchema", len(files) > 1).parquet(*(literal(file.location) for file in files))
    return Records(frame.select("*", *place, F.col("_metadata.row_index").alias("_order")), frame.columns, files, False)


def numbered(records: Records, rows: DataFrame) -> DataFrame:
    """Add `position` to some of the records: their number in their file, however it was split."""
    if not records.is_text:
        return rows.withColumn("position", F.format_string("row %d", F.col("_order") + 1))
    splits = records.frame.groupBy("_file", "_split").agg(F.count("*").alias("rows"), F.min("_order").alias("first"))
    before = F.sum("rows").over(Window.partitionBy("_file").orderBy("_split")) - F.col("rows")
    shifts = splits.select("_file", "_split", (before - F.col("first")).alias("_shift"))
    row = F.col("_order") + F.col("_shift") + 1
    return rows.join(shifts, ["_file", "_split"], "inner").withColumn("position", F.format_string("row %d", row))


def _read_text(job: Job, files: list[File], place: list[Column]) -> Records:
    header = _header(job, files[0])
    for file in files[1:]:
        if _header(job, file) != header:
            raise InputError(f"{file.name}: its header differs from that of {files[0].name}.")
    separator = max(",;\t|", key=header.count)
    names = [name.strip() for name in next(csv.reader([header], delimiter=separator))]
    names = [name if name and names.count(name) == 1 else f"{name} ({i + 1})" for i, name in enumerate(names)]
    schema = StructType([StructField(name, StringType()) for name in (*names, MALFORMED)])
    frame = job.spark.read.csv(
        [literal(file.location) for file in files], schema, sep=separator, header=True, escape='"',
        columnNameOfCorruptRecord=MALFORMED, ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True,
    )  # fmt: skip
    return Records(frame.select("*", *place, F.monotonically_increasing_id().alias("_order")), names, files, True)


def _header(job: Job, file: File) -> str:
    with job.storage.reader(file.location) as read:
        head = read(0, HEAD_BYTES if file.name.endswith(".bz2") else 1 << 16)
    try:
        if file.name.endswith(".gz"):
            head = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head)
        elif file.name.endswith(".bz2"):
            head = bz2.BZ2Decompressor().decompress(head)
        return next(iter(head.lstrip(b"\r\n").splitlines()), b"").decode("utf-8-sig")
    except (OSError, zlib.error, UnicodeError) as error:
        raise InputError(f"{file.name}: cannot be read as CSV in UTF-8: {error}") from error
