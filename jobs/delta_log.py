"""Commit finished Parquet files to a Delta table, so that no row is read and written again."""

import json
import uuid
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from pyspark.sql.types import StructType

from jobs.storage import File, Storage


def commit_files(
    spark: SparkSession, table: str, files: Iterable[File], schema: StructType, time: str | None, replaces: bool
) -> None:
    """Move files into a table, which is created if need be. The column `time` is the only one with statistics.

    Statistics lie in the log, where no trip id or position may, since they would outlast an erasure.
    """
    jvm: Any = spark.sparkContext._jvm  # noqa: SLF001
    delta, storage = jvm.org.apache.spark.sql.delta, Storage(spark)
    log = delta.DeltaLog.forTable(spark._jsparkSession, jvm.org.apache.hadoop.fs.Path(table))  # noqa: SLF001
    transaction, actions = log.startTransaction(), jvm.java.util.ArrayList()
    is_new, metadata = transaction.readVersion() < 0, json.loads(transaction.metadata().json())["metaData"]
    if is_new or StructType.fromJson(json.loads(metadata["schemaString"])) != schema:
        metadata["schemaString"] = schema.json()
        metadata["configuration"] |= {"delta.dataSkippingStatsColumns": time} if time else {}
        transaction.updateMetadata(delta.actions.Action.fromJson(json.dumps({"metaData": metadata})), False)
    if replaces and not is_new:
        for old in jvm.scala.jdk.javaapi.CollectionConverters.asJava(transaction.filterFiles()):
            actions.add(old.remove())
    storage.make_folder(table)
    for file in files:
        footer, name = storage.parquet_footer(file), f"part-{uuid.uuid4()}.parquet"
        if footer.num_rows:
            storage.move(file.location, f"{table}/{name}")
            added = {"path": name, "partitionValues": {}, "size": file.size, "modificationTime": file.modified_ms}
            added |= {"dataChange": True, "stats": json.dumps(_statistics(footer, time))}
            actions.add(delta.actions.Action.fromJson(json.dumps({"add": added})))
    mode = jvm.org.apache.spark.sql.SaveMode.valueOf("Overwrite" if replaces else "Append")
    operation = getattr(delta, "DeltaOperations$Write")(mode, *[jvm.scala.Option.empty()] * 8)
    transaction.commit(jvm.scala.jdk.javaapi.CollectionConverters.asScala(actions).toSeq(), operation)


def _statistics(footer: pq.FileMetaData, time: str | None) -> dict[str, Any]:
    if time is None:
        return {"numRecords": footer.num_rows}
    at = [footer.schema.column(i).path for i in range(footer.num_columns)].index(time)
    groups = [footer.row_group(i).column(at).statistics for i in range(footer.num_row_groups)]
    # The log keeps milliseconds, so the last time is rounded up.
    bounds = {"minValues": min(g.min for g in groups), "maxValues": max(g.max for g in groups) + timedelta(0, 0, 999)}
    return {
        "numRecords": footer.num_rows, "nullCount": {time: 0},
        **{key: {time: at.isoformat(timespec="milliseconds")} for key, at in bounds.items()},
    }  # fmt: skip
