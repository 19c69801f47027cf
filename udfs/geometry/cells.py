"""The H3 cell that every row with a bounding box is stored with."""

import numpy as np
import pyarrow as pa
from h3.api.basic_int import latlng_to_cell

from conf.settings import CELL_RESOLUTION
from conf.tables import ID
from udfs.geometry.boxes import boxes_of
from udfs.kernel import Array


def cells_at(lon: Array, lat: Array) -> Array:
    """The cell of each position."""
    return np.frompyfunc(latlng_to_cell, 3, 1)(lat, lon, CELL_RESOLUTION).astype(np.int64)


def with_cell(rows: pa.Table) -> pa.Table:
    """Add the cell of the middle of each row's bounding box, if the table has those and no cells."""
    if "bbox" not in rows.column_names or "cell" in rows.column_names:
        return rows
    west, south, east, north = boxes_of(rows).T
    lon, lat = (west + east) / 2, (south + north) / 2
    is_null = np.isnan(lon + lat)
    return rows.append_column("cell", pa.array(cells_at(*np.nan_to_num([lon, lat])), ID, is_null))


def stored_schema(schema: pa.Schema) -> pa.Schema:
    """The schema of such rows with their cell."""
    return with_cell(schema.empty_table()).schema
