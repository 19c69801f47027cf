"""Delimited text, as people and spreadsheets save it. Spark parses it; the driver only finds the header."""

import bz2
import csv
import io
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import fsspec
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from conf.errors import InputError
from conf.limits import RECORD_BYTES
from conf.settings import Gps
from jobs.job import Job
from jobs.sources.gps_columns import column_for
from jobs.storage import File

SEPARATORS = ",;\t| "
STREAMED = {".gz": "gzip", ".bz2": "bz2"}  # Spark unpacks these itself
PACKINGS = (*STREAMED, ".zip", ".xz")
HEAD_BYTES, PACKED_HEAD_BYTES, HEAD_LINES = 1 << 16, 1 << 20, 100  # the second holds a whole bzip2 block
MALFORMED, TOO_LONG = "it has more or fewer fields than the header", f"it is longer than {RECORD_BYTES >> 20} MB"


class Layout(NamedTuple):
    """The columns' names, what separates them, and the lines that are no records: the header and any title."""

    names: tuple[str, ...]
    separator: str
    others: tuple[str, ...] = ()


def plain_location(job: Job, file: File) -> str:
    """The file; or, if Spark cannot read it as it is packed or encoded, a copy in UTF-8."""
    encoding = job.settings.gps.encoding
    if not encoding and not file.name.lower().endswith(PACKINGS[len(STREAMED) :]):
        return file.location
    location = f"{job.new_location()}.txt"
    with job.storage.local_copy(file.location) as path, job.storage.uploading(location) as plain:
        try:
            with (
                path.open("rb") as packed,
                fsspec.compression.compr[fsspec.utils.infer_compression(path.name)](packed, mode="r") as stream,
                plain.open("w", encoding="utf-8") as copy,
            ):
                shutil.copyfileobj(io.TextIOWrapper(stream, encoding or "utf-8"), copy)
        except (OSError, EOFError, ValueError, LookupError, zipfile.BadZipFile, lzma.LZMAError) as error:
            raise InputError(f"{file.name}: cannot be read as text in {encoding or 'UTF-8'}: {error}") from error
    return location


def head_of(job: Job, location: str, name: str) -> list[str]:
    """A file's first lines."""
    packing = STREAMED.get(Path(location).suffix)
    with job.storage.reader(location) as read:
        for size in (PACKED_HEAD_BYTES if packing else HEAD_BYTES, RECORD_BYTES + 1):
            try:
                head = _unpacked(read(0, size), packing, size) if packing else read(0, size)
            except (OSError, zlib.error) as error:
                raise InputError(f"{name}: cannot be unpacked: {error}") from error
            if len(head.splitlines()) > 1 or len(head) < size:
                break
    if b"\0" in head:
        raise InputError(f"{name}: it is not text in UTF-8. If it is text, set gps.encoding, for example to utf-16.")
    lines = head.splitlines()[:HEAD_LINES]
    if any(len(line) > RECORD_BYTES for line in lines):
        raise InputError(f"{name}: a record cannot be read, as {TOO_LONG}.")
    return [line.decode("utf-8-sig", "replace") for line in lines]


def _unpacked(packed: bytes, packing: str, size: int) -> bytes:
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16) if packing == "gzip" else bz2.BZ2Decompressor()
    return unpacker.decompress(packed, size)


def layout_of(lines: Sequence[str], settings: Gps, name: str) -> Layout:
    """The header is the first line that names a position. With `gps.columns`, there need be none."""
    splits = [(at, separator, _fields(line, separator)) for at, line in enumerate(lines) for separator in SEPARATORS]
    for at, separator, names in splits:
        has_position = all(column_for(role, names, settings) for role in ("lon", "lat")) or column_for(
            "points", names, settings
        )
        if has_position and len(names) > 1 and (separator != " " or column_for("time", names, settings)):
            return Layout(
                settings.columns or _distinct(names), separator, tuple(line.strip() for line in lines[: at + 1])
            )
    if settings.columns:
        for _, separator, fields in splits:
            if len(fields) == len(settings.columns):
                return Layout(_distinct(settings.columns), separator)
        raise InputError(
            f"{name}: none of its first lines has the {len(settings.columns)} fields that gps.columns names."
        )
    at, separator, names = max(splits, key=lambda split: len(split[2]) * (split[1] != " "), default=(0, ",", []))
    return Layout(_distinct(names), separator, tuple(line.strip() for line in lines[: at + 1]))


def parsed(lines: DataFrame, layout: Layout, carried: Sequence[str]) -> DataFrame:
    """Lines as columns of text, with a `_fault`. A blank line is no record, nor is a header that comes again."""
    line = F.regexp_replace("value", "^\ufeff", "")
    is_other = F.make_valid_utf8(F.regexp_replace(line, r"^\s+|\s+$", "")).isin(*layout.others, "")
    records = lines.withColumn("value", F.when(F.startswith("value", F.lit("\ufeff")), line).otherwise(F.col("value")))
    # Only a line that starts as one of the others does is looked at closely.
    starts = {other[:3] for other in layout.others if other}
    is_suspect = F.left(F.btrim("value", F.lit(" \t")), F.lit(3)).isin(*starts, "") | (F.length("value") < 3)
    is_blank = F.btrim("value", F.lit(f'{SEPARATORS}"')) == ""
    records = records.where(~is_blank & ~(is_suspect & is_other))
    schema = StructType([StructField(name, StringType()) for name in (*layout.names, "_raw")])
    options = {"sep": layout.separator, "escape": '"', "columnNameOfCorruptRecord": "_raw"}
    options |= {"ignoreLeadingWhiteSpace": "true", "ignoreTrailingWhiteSpace": "true"}
    is_too_long = F.octet_length("value") > RECORD_BYTES
    fields = F.from_csv(F.when(~is_too_long, F.col("value")), F.lit(schema.toDDL()), options)
    split = records.select(*carried, is_too_long.alias("_long"), F.explode(F.array(fields)).alias("_fields"))
    fault = F.when(F.col("_long"), TOO_LONG).when(F.isnotnull("_fields._raw"), MALFORMED)
    return split.select(*(F.col("_fields")[name].alias(name) for name in layout.names), *carried, fault.alias("_fault"))


def _fields(line: str, separator: str) -> list[str]:
    return [
        field.strip() for field in next(csv.reader([line[:HEAD_BYTES]], delimiter=separator, skipinitialspace=True), [])
    ]


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    lowered = [name.lower() for name in names]
    return tuple(
        name if name and lowered.count(name.lower()) == 1 else f"{name} ({at + 1})" for at, name in enumerate(names)
    )
