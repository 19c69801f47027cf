"""What a finding says of the trips behind it: how many, and on which days. It names none."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from udfs.arrays import column, geometry_columns
from udfs.kernel import Array

MIN_TRIPS = 5


def trips_in(rows: pa.Table, chosen: Array | slice = slice(None)) -> int:
    """The distinct trips among rows that have a column `trip`."""
    return len(np.unique(column(rows, "trip")[chosen]))


def evidence(rows: pa.Table) -> dict[str, Any]:
    """The columns of `EVIDENCE`. A time of day could single out a trip, so only dates are given."""
    days = np.unique(column(rows, "time").astype("datetime64[D]"))
    return {"trips": trips_in(rows), "days": len(days), "first_seen": days[0].item(), "last_seen": days[-1].item()}


def groups_in(rows: pa.Table, name: str, order: list[str]) -> Iterator[pa.Table]:
    """Each value of a column of lists of structs, as a sorted table."""
    for items in rows[name]:
        yield pa.Table.from_struct_array(items.values).sort_by([(key, "ascending") for key in order])


def table_of(findings: list[dict[str, Any]], schema: pa.Schema) -> pa.Table:
    """Rows whose `geometry` is a Shapely object."""
    shapes = geometry_columns(np.array([finding["geometry"] for finding in findings], object))
    others = {
        field.name: pa.array([f.get(field.name) for f in findings], field.type)
        for field in schema
        if field.name not in shapes
    }
    return pa.table(others | shapes)
