"""Parquet and CSV files of fixes as frames, with each record's place in its file."""

import bz2
import csv
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from conf.errors import InputError
from jobs.job import Job
from jobs.storage import File, literal

CSV_ENDINGS = tuple(text + packing for text in (".csv", ".tsv", ".txt") for packing in ("", ".gz", ".bz2"))
MALFORMED = "_malformed"
HEAD_BYTES = 1 << 20  # a whole bzip2 block


class Records(NamedTuple):
    """Files of one form: their columns, with `_source`, `_file`, `_split` and `_order`; in text, also `_malformed`."""

    frame: DataFrame
    columns: list[str]
    files: list[File]
    is_text: bool


def read_records(job: Job, numbered_files: Mapping[int, File]) -> list[Records]:
    """The records of some files, each with its number. One whose name does not say CSV is taken for Parquet."""
    forms: dict[str | None, list[File]] = {}
    for file in numbered_files.values():
        if not file.size:
            raise InputError(f"{file.name}: it is empty.")
        forms.setdefault(_header(job, file) if file.name.lower().endswith(CSV_ENDINGS) else None, []).append(file)
    numbers = {file.location: number for number, file in numbered_files.items()}
    return [
        _with_sources(job, _read_parquet(job, own) if header is None else _read_text(job, own, header), numbers)
        for header, own in forms.items()
    ]


def _with_sources(job: Job, records: Records, numbers: Mapping[str, int]) -> Records:
    """Spark spells a file's path in its own way, so it is asked how."""
    if len(records.files) == 1:
        [file] = records.files
        named = {"_source": F.lit(numbers[file.location]).cast("long"), "_file": F.lit(file.name)}
        return records._replace(frame=records.frame.withColumns(named))
    listed = job.spark.read.format("binaryFile").load([literal(file.location) for file in records.files])
    known = {file.location: (numbers[file.location], file.name) for file in records.files}
    spelt = [(own, *known[path]) for own, path in listed.select("_metadata.file_path", "path").collect()]
    sources = job.spark.createDataFrame(spelt, "_path string, _source long, _file string")
    return records._replace(frame=records.frame.join(F.broadcast(sources), "_path", "inner"))


def _place() -> list[Column]:
    return [F.col("_metadata.file_path").alias("_path"), F.col("_metadata.file_block_start").alias("_split")]


def _read_parquet(job: Job, files: list[File]) -> Records:
    frame = job.spark.read.option("mergeSchema", len(files) > 1).parquet(*(literal(file.location) for file in files))
    return Records(
        frame.select("*", *_place(), F.col("_metadata.row_index").alias("_order")), frame.columns, files, False
    )


def numbered(records: Records, rows: DataFrame) -> DataFrame:
    """Add `position` to some of the records: their number in their file, however it was split."""
    if not records.is_text:
        return rows.withColumn("position", F.format_string("row %d", F.col("_order") + 1))
    splits = records.frame.groupBy("_file", "_split").agg(F.count("*").alias("rows"), F.min("_order").alias("first"))
    before = F.sum("rows").over(Window.partitionBy("_file").orderBy("_split")) - F.col("rows")
    shifts = splits.select("_file", "_split", (before - F.col("first")).alias("_shift"))
    row = F.col("_order") + F.col("_shift") + 1
    return rows.join(shifts, ["_file", "_split"], "inner").withColumn("position", F.format_string("row %d", row))


def _read_text(job: Job, files: list[File], header: str) -> Records:
    separator = max(",;\t|", key=header.count)
    names = [name.strip() for name in next(csv.reader([header], delimiter=separator))]
    names = [name if name and names.count(name) == 1 else f"{name} ({i + 1})" for i, name in enumerate(names)]
    schema = StructType([StructField(name, StringType()) for name in (*names, MALFORMED)])
    frame = job.spark.read.csv(
        [literal(file.location) for file in files], schema, sep=separator, header=True, escape='"',
        columnNameOfCorruptRecord=MALFORMED, ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True,
    )  # fmt: skip
    return Records(frame.select("*", *_place(), F.monotonically_increasing_id().alias("_order")), names, files, True)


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
