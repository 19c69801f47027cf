"""A table as GeoParquet 1.1."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from conf.tables import BBOX, OTHER_GEOMETRIES
from jobs.locations import make_folder, replacing

PART_ROWS = 20_000_000
GROUP_ROWS = 131_072


def write_geoparquet(table: ds.Dataset, target: Path) -> int:
    """Write one file, or a folder of parts. Returns the rows."""
    schema = table.schema.with_metadata(_geo_metadata(table.schema) if "geometry" in table.schema.names else {})
    rows = table.count_rows()
    with replacing(target) as draft:
        parts = draft.with_name("parts")
        if rows:
            ds.write_dataset(
                pa.RecordBatchReader.from_batches(schema, table.to_batches()), parts, format="parquet",
                file_options=ds.ParquetFileFormat().make_write_options(compression="zstd"), preserve_order=True,
                max_rows_per_file=PART_ROWS, min_rows_per_group=GROUP_ROWS, max_rows_per_group=GROUP_ROWS,
            )  # fmt: skip
        else:
            pq.write_table(schema.empty_table(), make_folder(parts) / "part-0.parquet")
        (parts if rows > PART_ROWS else parts / "part-0.parquet").rename(draft)
    return rows


def _geo_metadata(schema: pa.Schema) -> dict[str, str]:
    """GeoParquet 1.1. With no `crs`, it means longitude and latitude on WGS84."""
    covering = {"bbox": {field.name: ["bbox", field.name] for field in BBOX}}
    plain: dict[str, object] = {"encoding": "WKB", "geometry_types": []}
    columns = {name: plain for name in OTHER_GEOMETRIES if name in schema.names} | {
        "geometry": plain | {"covering": covering}
    }
    return {"geo": json.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": columns})}
