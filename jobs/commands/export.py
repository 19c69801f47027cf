"""`roadwright export`: a lake's tables as GeoParquet, with no JVM."""

import json
import shutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from conf.errors import InputError, unknown_name
from conf.tables import BBOX, OTHER_GEOMETRIES, PRIVATE
from jobs.ledger import Ledger
from jobs.locations import check_lake, local_path, make_folder

PART_ROWS = 20_000_000
GROUP_ROWS = 131_072


def main(options: Namespace) -> None:
    """Write the tables of a finished run."""
    lake = options.lake
    ledger = Ledger(lake, open_table(lake, "runs").to_table(), options.run)
    versions: dict[str, int | None] = {**ledger.versions, "runs": None}
    left_out = dict.fromkeys(
        ledger.versions.keys() - ledger.current_versions(), "it was made from earlier roads or GPS"
    )
    left_out |= {
        name: "that version has expired" for name, at in ledger.versions.items() if ledger.has_expired(name, at)
    }
    for name in options.tables:
        if name not in versions:
            raise unknown_name(f"table in {lake} named", name, versions)
        if name in left_out:
            raise InputError(f"{lake}: {name} cannot be exported: {left_out[name]}.")
    make_folder(options.to)
    for name in options.tables or sorted(versions):
        if name in left_out:
            sys.stdout.write(f"{name} is left out: {left_out[name]}.\n")
            continue
        target = options.to / f"{name}.parquet"
        rows = _write(open_table(lake, name, versions[name]), target)
        sys.stdout.write(f"{target}: {rows:,} rows{' (private)' if name in PRIVATE else ''}\n")


def open_table(lake: str, name: str, version: int | None = None) -> ds.Dataset:
    """One version of a lake's table; by default, the newest."""
    path = local_path(lake)
    check_lake(lake)
    try:
        return DeltaTable(path / name if path else f"{lake.rstrip('/')}/{name}", version).to_pyarrow_dataset()
    except (DeltaError, OSError) as error:
        raise InputError(f"{lake}: the table {name} cannot be read: {error}") from error


def _write(table: ds.Dataset, target: Path) -> int:
    """Write beside the target and then take its place, so that a failure leaves an earlier export whole."""
    schema = table.schema.with_metadata(_geo_metadata(table.schema) if "geometry" in table.schema.names else {})
    rows = table.count_rows()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".export-") as folder:
        parts = Path(folder, "parts")
        if rows:
            ds.write_dataset(
                pa.RecordBatchReader.from_batches(schema, table.to_batches()), parts, format="parquet",
                file_options=ds.ParquetFileFormat().make_write_options(compression="zstd"), preserve_order=True,
                max_rows_per_file=PART_ROWS, min_rows_per_group=GROUP_ROWS, max_rows_per_group=GROUP_ROWS,
            )  # fmt: skip
        else:
            pq.write_table(schema.empty_table(), make_folder(parts) / "part-0.parquet")
        if target.exists():
            shutil.move(target, Path(folder, "earlier"))
        (parts if rows > PART_ROWS else parts / "part-0.parquet").rename(target)
    return rows


def _geo_metadata(schema: pa.Schema) -> dict[str, str]:
    """GeoParquet 1.1. With no `crs`, it means longitude and latitude on WGS84."""
    covering = {"bbox": {field.name: ["bbox", field.name] for field in BBOX}}
    plain: dict[str, object] = {"encoding": "WKB", "geometry_types": []}
    columns = {name: plain for name in OTHER_GEOMETRIES if name in schema.names} | {
        "geometry": plain | {"covering": covering}
    }
    return {"geo": json.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": columns})}
