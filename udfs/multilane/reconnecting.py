"""Move the ends of lines to the joints that replace their nodes."""

import numpy as np
import pyarrow as pa

from conf.tables import SIMPLIFIED_SEGMENTS
from udfs.arrays import Tables, column, columns, starts_of
from udfs.geometry.frames import norm, offsets_m
from udfs.geometry.ids import GRID_PER_DEG
from udfs.geometry.lines import Lines

ABSORBED_M = 120  # a shorter line from a joint back to itself is a part of the crossing


def reconnect(rows: pa.Table) -> Tables:
    """Lines with `from_joint` and `to_joint`, each null or a `root` with its `x` and `y`, as `moved` and `absorbed`."""
    lines, changed = Lines.from_table(rows), {}
    lonlat, is_kept = lines.lonlat.copy(), np.ones(len(lines.lonlat), bool)
    ends = {"from": lines.starts[:-1], "to": lines.starts[1:] - 1}
    for end, vertex in ends.items():
        root, x, y = rows[f"{end}_joint"].combine_chunks().flatten()
        is_moved = root.is_valid().to_numpy(zero_copy_only=False)
        lonlat[vertex[is_moved]] = np.column_stack([x.drop_null(), y.drop_null()]) / GRID_PER_DEG
        changed[f"{end}_node"] = np.where(is_moved, root.fill_null(0), column(rows, f"{end}_node"))
        # A vertex that the move has overtaken would fold the line back on itself.
        old, new = lines.lonlat[vertex][lines.owner], lonlat[vertex][lines.owner]
        is_near_end = np.abs(lines.along_m - lines.along_m[vertex][lines.owner]) < norm(offsets_m(old, new))
        is_kept &= ~is_near_end
    is_kept[ends["from"]] = is_kept[ends["to"]] = True
    moved = Lines(lonlat[is_kept], starts_of(np.bincount(lines.owner[is_kept])))
    changed |= {"length_m": moved.length_m, **moved.columns()}
    table = pa.table(columns(rows, SIMPLIFIED_SEGMENTS.names) | changed)
    is_absorbed = (changed["from_node"] == changed["to_node"]) & (
        np.minimum(lines.length_m, moved.length_m) <= ABSORBED_M
    )
    is_absorbed &= column(rows, "from_node") != column(rows, "to_node")
    return {"moved": table.filter(~is_absorbed), "absorbed": table.filter(is_absorbed)}
